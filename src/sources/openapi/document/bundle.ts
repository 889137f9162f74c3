// Makes one JSON value of a document that may span files, in which every reference is a pointer into that value.
// Nothing is dereferenced or copied: circular references stay cheap, and the value can be cached as JSON.

import { hash } from "node:crypto";
import { posix } from "node:path";
import { messageOf } from "../../../core/failure.ts";
import { isObject, type JsonObject } from "../../../core/json.ts";
import { type Files, Unusable } from "./files.ts";

const MAX_DEPTH = 200;
const MAX_FILES = 5000;
const AT_ONCE = 16;
/** YAML aliases may repeat parts of a file, but not without bound. */
const NODES_PER_BYTE = 20;
const PARTS = "x-toolkernel-parts";

/** Where a reference that could not be followed points; the rest of it is the reason. */
export const UNREACHABLE = "unreachable:";

interface Bundle {
  root: JsonObject;
  /** Every reference in it, once. */
  references: Set<string>;
  /** By URL, a digest of each other file that it was made from; empty for one that could not be read. */
  digests: Record<string, string>;
  /** Whether `JSON.parse` of the file gives just this. */
  isVerbatim: boolean;
}

export const digestOf = (bytes: Buffer | string) => hash("sha256", bytes, "base64url");

async function parse(bytes: Buffer): Promise<unknown> {
  const text = new TextDecoder().decode(bytes);
  if (/^\s*</.test(text)) throw new Unusable("it is HTML or XML, not JSON or YAML");
  const yaml = /^\s*[{[]/.test(text) ? undefined : await import("js-yaml");
  try {
    if (!yaml) return JSON.parse(text);
    const schema = yaml.CORE_SCHEMA.withTags(yaml.mergeTag);
    return yaml.load(text, { schema, json: true, maxDepth: MAX_DEPTH, maxTotalMergeKeys: bytes.length + 10_000 });
  } catch (error) {
    throw new Unusable(`it is not valid ${yaml ? "YAML" : "JSON"}: ${messageOf(error).split("\n")[0]}`);
  }
}

type Holder = JsonObject & { $ref: string };

/** The objects that hold a reference, and the schemas that can be referred to by `$id` or `$anchor`. */
function scan(value: unknown, bytes: number) {
  const holders: Holder[] = [];
  const named = new Map<string, JsonObject>();
  let room = bytes * NODES_PER_BYTE;
  const visit = (node: JsonObject | unknown[], depth: number): void => {
    if (depth > MAX_DEPTH) throw new Unusable(`it nests more than ${MAX_DEPTH} deep`);
    if (room-- < 0) throw new Unusable("its aliases make it far larger than its text");
    if (Array.isArray(node)) {
      for (let at = 0; at < node.length; at++) {
        const item = node[at];
        if (typeof item === "object" && item !== null) visit(item as JsonObject, depth + 1);
      }
      return;
    }
    for (const key in node) {
      const item = node[key];
      if (typeof item === "object") {
        if (item !== null) visit(item as JsonObject, depth + 1);
      } else if (key === "$ref") {
        if (typeof item === "string") holders.push(node as Holder);
      } else if (key === "$anchor") named.set(`#${item}`, node);
      else if (key === "$id") named.set(String(item), node);
    }
  };
  if (typeof value === "object" && value !== null) visit(value as JsonObject, 0);
  return { holders, named };
}

function checkVersion(root: unknown): asserts root is JsonObject {
  const version = isObject(root) ? (root.openapi ?? root.swagger ?? root.swaggerVersion) : undefined;
  if (version === undefined)
    throw new Unusable("it has no `openapi` or `swagger` field, so it is not an OpenAPI document");
  if (!/^[23](\.|$)/.test(String(version)))
    throw new Unusable(`its version is ${version}, not Swagger 2.0 or OpenAPI 3`);
}

export async function bundle(files: Files): Promise<Bundle> {
  const root = await parse(files.bytes);
  checkVersion(root);
  const parts: JsonObject = Object.create(null);
  const references = new Set<string>();
  const digests: Record<string, string> = {};
  /** By URL, the pointer to each file, or why it cannot be had. */
  const places = new Map([[files.url.href, "#"]]);
  const asked = new Set([files.url.href]);
  const waiting: URL[] = [];
  const moved = new Map<Holder, { to: string } | { file: string; fragment: string }>();
  const keep = (name: string, value: unknown) => {
    parts[name] = value;
    root[PARTS] = parts;
    return `#/${PARTS}/${name.replaceAll("~", "~0").replaceAll("/", "~1").replaceAll("%", "%25")}`;
  };

  const link = (value: unknown, bytes: number, url: URL, place: string) => {
    const { holders, named } = scan(value, bytes);
    for (const holder of holders) {
      const reference = holder.$ref;
      const schema = named.size > 0 && named.get(reference);
      if (schema) moved.set(holder, { to: keep(`${place.slice(1)}/${reference.replace("#", "")}`, schema) });
      else if (reference[0] === "#" && place === "#") references.add(reference);
      else if (!URL.canParse(reference, url.href)) moved.set(holder, { to: `${UNREACHABLE}${reference} is not a URL` });
      else {
        const target = new URL(reference, url);
        const fragment = target.hash.slice(1);
        target.hash = "";
        moved.set(holder, { file: target.href, fragment });
        if (!asked.has(target.href)) waiting.push(target);
        asked.add(target.href);
      }
    }
  };

  const take = async (url: URL) => {
    const near = url.protocol === files.url.protocol && url.host === files.url.host;
    const name = near ? posix.relative(posix.dirname(files.url.pathname), url.pathname) + url.search : url.href;
    digests[url.href] = "";
    try {
      const bytes = await files.read(url);
      digests[url.href] = digestOf(bytes);
      const value = await parse(bytes);
      const place = keep(name, value);
      link(value, bytes.length, url, place);
      places.set(url.href, place);
    } catch (error) {
      if (!(error instanceof Unusable)) throw error;
      delete parts[name];
      places.set(url.href, `${UNREACHABLE}${name}: ${error.message}`);
    }
  };

  link(root, files.bytes.length, files.url, "#");
  while (waiting.length > 0) {
    if (asked.size > MAX_FILES) throw new Unusable(`it refers to more than ${MAX_FILES} files`);
    await Promise.all(waiting.splice(0, AT_ONCE).map(take));
  }
  for (const [holder, move] of moved) {
    const place = "to" in move ? move.to : (places.get(move.file) as string);
    holder.$ref = "to" in move || place.startsWith(UNREACHABLE) ? place : place + move.fragment;
    references.add(holder.$ref);
  }
  return { root, references, digests, isVerbatim: moved.size === 0 && files.bytes.toString("latin1", 0, 1) === "{" };
}
