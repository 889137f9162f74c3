// Which of a body's media types are offered. Most are the same data in another syntax, and the caller is spared
// the choice; it is given one only between types that mean different things, as the kinds of patch do.

import type { JsonObject } from "../../../core/json.ts";
import type { Converted, Definitions } from "./definitions.ts";
import { FILE } from "./keywords.ts";
import type { Media } from "./operation.ts";

/** In the order of preference. */
const KINDS = ["json", "form", "multipart", "text", "binary"] as const;
export type Kind = (typeof KINDS)[number];

export interface Body extends Converted, Pick<Media, "type" | "encoding"> {
  kind: Kind;
}

const JSON_PATCH = {
  type: "array",
  items: {
    type: "object",
    properties: {
      op: { enum: ["add", "remove", "replace", "move", "copy", "test"] },
      path: { type: "string" },
      from: { type: "string" },
      value: {},
    },
    required: ["op", "path"],
  },
};

/** A media type without its parameters. */
export const essenceOf = (type: string) => (type.split(";", 1)[0] as string).trim().toLowerCase();

export function kindOf(type: string): Kind {
  const essence = essenceOf(type);
  if (/[/+]json$/.test(essence) || essence.startsWith("application/x-amz-json")) return "json";
  if (essence === "application/x-www-form-urlencoded") return "form";
  if (essence.startsWith("multipart/")) return "multipart";
  return /^text\/|[/+-](xml|yaml|ndjson|jsonl|javascript|graphql|sql|jwt)$/.test(essence) ? "text" : "binary";
}

export const isFile = (schema: JsonObject) => schema.properties === FILE.properties;

function bodyOf({ type, schema: written, encoding }: Media, definitions: Definitions): Body & { foreign?: true } {
  const converted = definitions.convert(written);
  const facets = [...definitions.facets(converted.schema)];
  const plain = (schema: JsonObject) => ({
    type,
    encoding,
    schema,
    uses: new Set<string>(),
    size: JSON.stringify(schema).length,
  });
  const kind = kindOf(type);
  const isText = converted.schema.type === "string";
  if (isFile(converted.schema)) return { ...converted, type, encoding, kind: "binary" };
  if (/^(\*\/\*|application\/\*(\+json)?)$/.test(essenceOf(type))) {
    return { ...converted, type: "application/json", encoding, kind: "json" };
  }
  if (
    essenceOf(type) === "application/json-patch+json" &&
    converted.schema.type === "object" &&
    !converted.schema.properties
  ) {
    return { ...plain(JSON_PATCH), kind };
  }
  if (kind === "json" || kind === "multipart" || (kind === "form" && !isText))
    return { ...converted, type, encoding, kind };
  if (isText && kind !== "binary") return { ...converted, type, encoding, kind: "text" };
  const structured = facets.some((facet) => facet.properties || facet.type === "object" || facet.type === "array");
  // JSON is valid YAML.
  if (structured && /yaml/.test(type)) return { ...converted, type, encoding, kind: "json", foreign: true };
  const raw = kind === "text" ? { type: "string", description: `The body, as ${essenceOf(type)}.` } : FILE;
  return { ...plain(raw), kind, ...(structured && { foreign: true }) };
}

function rank({ kind, type }: Body): number {
  const essence = essenceOf(type);
  const among = essence === "application/json" ? 0 : essence === "application/merge-patch+json" ? 1 : 2;
  return KINDS.indexOf(kind) * 3 + among;
}

/** The ways to send a body, the usual one first. */
export function bodiesOf(media: Media[], definitions: Definitions): Body[] {
  const all = media.map((one) => bodyOf(one, definitions)).sort((a, b) => rank(a) - rank(b));
  const native = all.filter((body) => !body.foreign);
  const seen = new Set<string>();
  return (native.length > 0 ? native : all).filter(({ kind, type, schema }) => {
    const isOwnMeaning =
      kind === "text" || kind === "binary" || (/patch\+json/.test(type) && schema.properties === undefined);
    const meaning = isOwnMeaning ? essenceOf(type) : JSON.stringify(schema);
    return seen.size < seen.add(meaning).size;
  });
}
