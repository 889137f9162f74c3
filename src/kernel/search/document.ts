// What search reads of an operator. Its name says most, and its parameters least.

import { propertiesOf } from "../../core/contract/schema.ts";
import { isObject } from "../../core/json.ts";
import type { Listing } from "../../core/operator.ts";
import { words } from "../../core/text/words.ts";

export const FIELD_WEIGHTS = [2, 1, 0.5];

export interface Document {
  readonly name: string;
  /** The terms of its name, its description and its parameters. */
  readonly fields: readonly (readonly string[])[];
}

/** Schemas from large APIs run to megabytes. What lies deeper or later than this says little about the task. */
const PARAMETER_DEPTH = 4;
const LONGEST_FIELD = 4000;

/** Words without the stop words, with the parts of compound names, and with pairs of unspaced characters. */
export function termsOf(text: string): string[] {
  const terms: string[] = [];
  let previous = "";
  for (const word of words(text.slice(0, LONGEST_FIELD))) {
    if (!word.stop) terms.push(word.term);
    for (const part of word.parts) if (!part.stop) terms.push(part.term);
    if (previous && word.unspaced) terms.push(previous + word.term);
    previous = word.unspaced ? word.term : "";
  }
  return terms;
}

function parameterText(input: unknown): string {
  let text = "";
  let level = [input];
  for (let depth = 0; depth < PARAMETER_DEPTH; depth++) {
    const next: unknown[] = [];
    for (const schema of level) {
      if (text.length > LONGEST_FIELD) return text;
      if (!isObject(schema)) continue;
      const properties = propertiesOf(schema);
      const said = [schema.description, schema.enum, Object.keys(properties)].flat();
      text += ` ${said.filter((item) => typeof item === "string").join(" ")}`;
      const inside = [Object.values(properties), schema.items, schema.anyOf, schema.oneOf, schema.allOf];
      for (const inner of inside.flat()) if (inner) next.push(inner);
    }
    level = next;
  }
  return text;
}

const titleOf = ({ contract }: Listing) => (typeof contract.extras?.title === "string" ? contract.extras.title : "");

const documents = new WeakMap<object, Document>();

export function documentOf(listing: Listing): Document {
  const { name, contract } = listing;
  let document = documents.get(contract);
  if (document?.name !== name) {
    const fields = [name, `${titleOf(listing)} ${contract.description}`, parameterText(contract.input)];
    document = { name, fields: fields.map(termsOf) };
    documents.set(contract, document);
  }
  return document;
}

const spaced = (name: string) => name.replace(/[_-]+|(?<=[a-z])(?=[A-Z])/g, " ");

/** The operator as a sentence for an embedder. */
export function proseOf(listing: Listing): string {
  const { description, input } = listing.contract;
  const parameters = Object.keys(propertiesOf(input)).map(spaced);
  const prose = `${titleOf(listing) || spaced(listing.name)}: ${description} ${parameters.join(", ")}`;
  return prose.trim().slice(0, LONGEST_FIELD);
}
