// The request body, in the media type that the document asks for. A file is always given by value: no argument
// names anything on this machine.

import { randomUUID } from "node:crypto";
import { listOf } from "../../../core/contract/schema.ts";
import { checkBriefly } from "../../../core/contract/validate.ts";
import {
  isExact,
  isObject,
  type JsonObject,
  keepExact,
  markExact,
  parseJson,
  stringifyJson,
} from "../../../core/json.ts";
import { objectAt, textAt } from "../document/document.ts";
import type { Definitions } from "../import/definitions.ts";
import type { Input } from "../import/input.ts";
import { LONG_INTEGER } from "../import/keywords.ts";
import { type Body, essenceOf, isFile, kindOf } from "../import/media.ts";
import { type Pair, pairs, percentEncode, queryOf, textOf, unsendable, verbatim } from "./styles.ts";

export interface Payload {
  type: string;
  content: string | Buffer;
}

const QUOTED_DIGITS = /"-?\d{16,20}"/;
const BASE64 = /^[\w+/-]*={0,2}$/;
const MEDIA_TYPE = /^[\w.+-]+\/[\w.+-]+( *;[ -~]*)?$/;
const OCTETS = "application/octet-stream";
const EXPLODED = { style: "form", explode: true };

/** The schemas of one field or item of a value that `facets` describe. */
function facetsAt(facets: JsonObject[], key: string, inList: boolean, definitions: Definitions): JsonObject[] {
  return facets.flatMap((facet) => {
    const own = inList ? listOf(facet.prefixItems)[Number(key)] : objectAt(facet.properties)[key];
    return [...definitions.facets(own ?? (inList ? facet.items : facet.additionalProperties))];
  });
}

function markLongIntegers(holder: JsonObject, key: string, facets: JsonObject[], definitions: Definitions): void {
  const value = holder[key];
  if (typeof value === "string") {
    const texts = facets.filter(({ type }) => [type].flat().includes("string"));
    const isLong = ({ pattern }: JsonObject) => pattern === LONG_INTEGER.signed || pattern === LONG_INTEGER.unsigned;
    if (texts.length > 0 && texts.every(isLong)) markExact(holder, key);
  } else if (typeof value === "object" && value !== null && facets.length > 0) {
    for (const field of Object.keys(value)) {
      markLongIntegers(
        value as JsonObject,
        field,
        facetsAt(facets, field, Array.isArray(value), definitions),
        definitions,
      );
    }
  }
}

/** `holder[key]` as JSON, in which a 64-bit integer that was given as its digits is a number again. */
function jsonOf(holder: JsonObject, key: string, facets: () => JsonObject[], definitions: Definitions): string {
  if (isExact(holder, key)) return holder[key] as string;
  const text = stringifyJson(holder[key]);
  if (!QUOTED_DIGITS.test(text)) return text;
  const copy = [parseJson(text)];
  markLongIntegers(copy as unknown as JsonObject, "0", facets(), definitions);
  return stringifyJson(copy).slice(1, -1);
}

/** `declared` is the document's media type, which may be a list or a range such as `image/*`. */
function fileOf(value: unknown, where: string, declared: string | undefined): Payload & { filename?: string } {
  const { base64, text, filename, contentType } = isObject(value) ? value : ({ text: textOf(value) } as JsonObject);
  if ((base64 === undefined) === (text === undefined)) throw unsendable(`${where} needs either base64 or text.`);
  const digits = textAt(base64)?.replace(/\s+/g, "") ?? "";
  if (!BASE64.test(digits) || digits.length % 4 === 1) throw unsendable(`${where}.base64 is not base64.`);
  const type = textAt(contentType) ?? (declared && MEDIA_TYPE.test(declared) ? declared : OCTETS);
  if (!MEDIA_TYPE.test(type)) throw unsendable(`${where}.contentType is not a media type such as image/png.`);
  return {
    type,
    content: text === undefined ? Buffer.from(digits, "base64") : String(text),
    filename: textAt(filename),
  };
}

function fieldsOf(value: unknown): [string, unknown][] {
  if (!isObject(value)) throw unsendable("body is sent as a form, so it must be an object.");
  return Object.entries(value).filter(([, field]) => field !== undefined);
}

/** A form cannot say "an empty list". Where the schema offers the empty string for that, it is sent in its place. */
function withEmptyLists(value: unknown, facets: JsonObject[], definitions: Definitions): unknown {
  if (typeof value !== "object" || value === null || facets.length === 0) return value;
  const inList = Array.isArray(value);
  if (inList && value.length === 0) return facets.some((facet) => listOf(facet.enum).includes("")) ? "" : value;
  const inner = (key: string, field: unknown) =>
    typeof field === "object" ? withEmptyLists(field, facetsAt(facets, key, inList, definitions), definitions) : field;
  if (inList) return value.map((item, at) => inner(String(at), item));
  return keepExact(value, Object.fromEntries(Object.entries(value).map(([key, field]) => [key, inner(key, field)])));
}

function formOf(value: unknown, { encoding, schema }: Body, definitions: Definitions): string {
  const found = fieldsOf(withEmptyLists(value, [...definitions.facets(schema)], definitions)).flatMap(
    ([name, field]): Pair[] => {
      const { style, contentType = "" } = encoding.get(name) ?? {};
      if (style) return pairs(name, field, style, percentEncode);
      if (kindOf(contentType) === "json") return pairs(name, field, { ...EXPLODED, style: "json" }, percentEncode);
      return [field].flat().map((item) => [percentEncode(name), percentEncode(textOf(item))]);
    },
  );
  return queryOf(found);
}

function multipartOf(value: unknown, body: Body, definitions: Definitions): Payload {
  const boundary = randomUUID();
  const chunks: Buffer[] = [];
  const quoted = (text: string) => `"${text.replace(/["\r\n\\]/g, percentEncode)}"`;
  const add = (name: string, content: string | Buffer, type?: string, filename?: string) => {
    const disposition = `form-data; name=${quoted(name)}${filename ? `; filename=${quoted(filename)}` : ""}`;
    const head = `--${boundary}\r\nContent-Disposition: ${disposition}\r\n${type ? `Content-Type: ${type}\r\n` : ""}\r\n`;
    chunks.push(Buffer.from(head), Buffer.from(content), Buffer.from("\r\n"));
  };
  const whole = [...definitions.facets(body.schema)];
  for (const [name, field] of fieldsOf(value)) {
    if (field === null) continue;
    const { style, contentType } = body.encoding.get(name) ?? {};
    const own = facetsAt(whole, name, false, definitions);
    const each = Array.isArray(field) ? facetsAt(own, "0", true, definitions) : own;
    const items = [field].flat();
    if (each.some(isFile)) {
      for (const item of items) {
        const file = fileOf(item, `body.${name}`, contentType);
        add(name, file.content, file.type, file.filename ?? name);
      }
    } else if (style) for (const [key, text] of pairs(name, field, style, verbatim)) add(key, text);
    else if (contentType ? kindOf(contentType) === "json" && typeof field !== "string" : items.some(isObject)) {
      add(
        name,
        jsonOf(value as JsonObject, name, () => own, definitions),
        "application/json",
      );
    } else
      for (const item of items)
        add(name, textOf(item), contentType && MEDIA_TYPE.test(contentType) ? contentType : undefined);
  }
  chunks.push(Buffer.from(`--${boundary}--\r\n`));
  return { type: `${essenceOf(body.type)}; boundary=${boundary}`, content: Buffer.concat(chunks) };
}

/** Of several ways to send a body: the first that it fits, trying the one that the caller named, then one for its files. */
function chooser({ bodies, schema }: Input, usual: Body, definitions: Definitions): (input: JsonObject) => Body {
  const ways = bodies.map((body) => ({
    body,
    facets: [...definitions.facets(body.schema)],
    schema: { properties: { body: body.schema }, $defs: schema.$defs ?? {} },
  }));
  return (input) => {
    const holdsFile = ({ body, facets }: (typeof ways)[number]) =>
      body.kind === "multipart" &&
      Object.keys(objectAt(input.body)).some((name) => {
        const own = facetsAt(facets, name, false, definitions);
        return [...own, ...facetsAt(own, "0", true, definitions)].some(isFile);
      });
    const named = ways.filter(({ body }) => body.type === input.contentType);
    const preferred = [...new Set([...named, ...ways.filter(holdsFile), ...ways])];
    // The body has passed its contract, so it fits the last way if it fits no other.
    const fitting = preferred.find((way, at) => at === ways.length - 1 || !checkBriefly(way.schema, input)?.issues);
    return fitting?.body ?? usual;
  };
}

export function bodyWriter(shape: Input, definitions: Definitions): (input: JsonObject) => Payload | undefined {
  const [usual] = shape.bodies;
  if (!usual) return () => undefined;
  const choose = shape.bodies.length > 1 ? chooser(shape, usual, definitions) : () => usual;
  return (input) => {
    if (input.body === undefined) return undefined;
    const body = choose(input);
    const { type } = body;
    switch (body.kind) {
      case "json":
        return { type, content: jsonOf(input, "body", () => [...definitions.facets(body.schema)], definitions) };
      case "form":
        return { type, content: formOf(input.body, body, definitions) };
      case "multipart":
        return multipartOf(input.body, body, definitions);
      case "text":
        return { type: type.replace("/*", "/plain"), content: textOf(input.body) };
      case "binary": {
        const file = fileOf(input.body, "body", type);
        return MEDIA_TYPE.test(type) && type !== OCTETS ? { type, content: file.content } : file;
      }
    }
  };
}
