// What a success holds. In some documents every reply can reach almost every schema, so the contract shows the
// definitions nearest to the reply, and the check of a reply uses them all.

import type { JsonObject } from "../../../core/json.ts";
import type { Document } from "../document/document.ts";
import { Unusable } from "../document/files.ts";
import type { Definitions } from "./definitions.ts";
import { allowNull } from "./keywords.ts";
import { kindOf } from "./media.ts";
import { type Media, readReplies } from "./operation.ts";

/** How many characters of definitions a contract's output carries, beyond those that its root names. */
const SHOWN = 24_000;

export interface Output {
  /** The Accept header. */
  accept: string;
  expectsJson: boolean;
  /** The statuses that the document describes, such as `302` or `3XX`. */
  statuses: string[];
  shown?: JsonObject;
  whole?: JsonObject;
}

const jsonOf = (media: Media[]) =>
  media.find(({ type }) => type === "application/json") ?? media.find(({ type }) => kindOf(type) === "json");

function schemasOf(successes: Media[][], definitions: Definitions): Pick<Output, "shown" | "whole"> {
  const filled = successes.filter((media) => media.length > 0);
  const written = filled.map((media) => (jsonOf(media) ?? media.find(({ type }) => type === "*/*"))?.schema);
  if (written.length === 0 || written.includes(undefined)) return {};
  const distinct = [...new Map(written.map((schema) => [JSON.stringify(schema), schema])).values()];
  const { schema, uses } = definitions.convert(distinct.length > 1 ? { anyOf: distinct } : distinct[0]);
  if (Object.keys(schema).length === 0) return {};
  const root = filled.length < successes.length ? allowNull(schema) : schema;
  if (uses.size === 0) return { shown: root, whole: root };
  const near = definitions.closure(uses, SHOWN);
  const shown = { ...root, $defs: near.defs };
  let whole = near.whole ? shown : undefined;
  return {
    shown,
    get whole() {
      whole ??= unlessUnusable(() => ({ ...root, $defs: definitions.closure(uses).defs })) ?? shown;
      return whole;
    },
  };
}

/** A reply that is described by a broken reference is only unchecked: the call itself can still be made. */
function unlessUnusable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Unusable) return undefined;
    throw error;
  }
}

export function outputOf(document: Document, method: string, path: string, definitions: Definitions): Output {
  const replies = unlessUnusable(() => readReplies(document, method, path)) ?? new Map<string, Media[]>();
  const successes = [...replies].filter(([status]) => status[0] === "2").map(([, media]) => media);
  const offered = (successes.length > 0 ? successes : [replies.get("DEFAULT") ?? []]).flat();
  const json = jsonOf(offered);
  const types = json ? [json.type] : [...new Set(offered.map(({ type }) => type))];
  const accept =
    types.length > 0 && types.every((type) => /^[ -~]+$/.test(type)) ? types.join(", ") : "application/json, */*;q=0.8";
  const schemas = method === "HEAD" ? undefined : unlessUnusable(() => schemasOf(successes, definitions));
  return Object.assign(schemas ?? {}, { accept, expectsJson: json !== undefined, statuses: [...replies.keys()] });
}
