// The inputs that cases send: one that is valid, and variations that each differ from it in one way.

import { exampleOf } from "../../core/contract/example.ts";
import { listOf } from "../../core/contract/schema.ts";
import { validatorFor } from "../../core/contract/validate.ts";
import { isObject, type JsonObject, stringifyJson } from "../../core/json.ts";
import type { Contract } from "../../core/operator.ts";
import { type Field, hasKeyword, inputFields } from "../rules/fields.ts";

/** Accents, CJK, right-to-left script, an emoji, letters whose case is irregular, and a number written the German way. */
export const UNICODE = "Zoë 東京 مرحبا 🙂 İß 1.234,56";
const MOST_FIELDS = 8;
const LARGE = { text: 100_000, items: 200, depth: 24, bytes: 1_000_000 };

export class Inputs {
  /** The required fields, with the user's own input laid over them. */
  readonly base: JsonObject;
  /** Every field. */
  readonly full: JsonObject;
  readonly fields: Field[];
  readonly #schema: JsonObject;

  constructor(contract: Contract, base: JsonObject) {
    this.#schema = contract.input;
    this.base = base;
    this.fields = inputFields(contract).filter((field) => !field.path.includes("["));
    const full = { ...(exampleOf(contract.input, { optional: true }) as object), ...base };
    this.full = this.fits(full) ? full : base;
  }

  fits(input: JsonObject): boolean {
    return !validatorFor(this.#schema)(input).issues;
  }

  /** The base with one field set, or for undefined left out. A parent that it lacks is taken from the full input. */
  #with(field: Field, value: unknown): JsonObject {
    const set = (holder: JsonObject, full: unknown, [key = "", ...rest]: string[]): JsonObject => {
      const { [key]: old, ...others } = holder;
      if (rest.length === 0) return value === undefined ? others : { ...others, [key]: value };
      const spare = isObject(full) ? full[key] : undefined;
      return { ...others, [key]: set([old, spare].find(isObject) ?? {}, spare, rest) };
    };
    return set(this.base, this.full, field.path.split("."));
  }

  /** For each of the first few fields for which `valueFor` gives a value that fits, the base with that value. */
  fitting(valueFor: (field: Field) => unknown): { field: Field; input: JsonObject }[] {
    return this.#vary(valueFor, true);
  }

  /** The same, for values that do not fit. */
  misfitting(valueFor: (field: Field) => unknown): { field: Field; input: JsonObject }[] {
    return this.#vary(valueFor, false);
  }

  #vary(valueFor: (field: Field) => unknown, valid: boolean) {
    const found: { field: Field; input: JsonObject }[] = [];
    for (const field of this.fields) {
      const value = found.length < MOST_FIELDS ? valueFor(field) : SKIP;
      if (value === SKIP) continue;
      const input = this.#with(field, value);
      if (this.fits(input) === valid) found.push({ field, input });
    }
    return found;
  }

  /** A value for one field, with this many items in each of its arrays. */
  withItems(field: Field, items: number): unknown {
    const { $defs, definitions, $schema } = this.#schema;
    const value = exampleOf({ $schema, $defs, definitions, anyOf: field.forms }, { items });
    return listOf(value).length > 1 ? value : SKIP;
  }

  /** The largest value of its kind that is worth sending in this field. */
  large(field: Field): unknown {
    const [form = {}] = field.forms;
    if (isFreeText(field)) return "word ".repeat(LARGE.text / 5).slice(0, form.maxLength as number | undefined);
    if (field.types.includes("array")) {
      const value = this.withItems(field, LARGE.items);
      return value === SKIP || stringifyJson(value).length > LARGE.bytes ? SKIP : value;
    }
    if (form.properties || !(field.types.length === 0 || field.types.includes("object"))) return SKIP;
    return Array.from({ length: LARGE.depth }).reduce((inner) => ({ inner }), "word");
  }
}

/** Leaves a field out of a set of variations. */
export const SKIP = Symbol("skip");

export const isFreeText = (field: Field) =>
  field.types.includes("string") && !hasKeyword(field, "enum", "const", "format", "pattern");

/** A value that no lenient reader would convert to the field's type. */
export const wrongTypeFor = ({ types }: Field) => (types.includes("object") ? 7 : { not: ["this", "type"] });

/** The least that makes a valid call; undefined when none could be made up. */
export function baseInput(contract: Contract, given: JsonObject | undefined): JsonObject | undefined {
  const made = exampleOf(contract.input);
  return given ? { ...(made as object), ...given } : isObject(made) ? made : undefined;
}
