// Reading a bundled document. Published documents are often a little wrong, so whatever has the wrong shape reads
// as absent; only a reference that leads nowhere is an error, and it costs just the operations that need it.

import { keyInReference } from "../../../core/contract/schema.ts";
import { isObject, type JsonObject } from "../../../core/json.ts";
import { UNREACHABLE } from "./bundle.ts";
import { Unusable } from "./files.ts";

const NOTHING: JsonObject = Object.freeze({});
const MAX_HOPS = 32;

export const objectAt = (value: unknown): JsonObject => (isObject(value) ? value : NOTHING);
export const textAt = (value: unknown): string | undefined => (typeof value === "string" && value ? value : undefined);

/** A path's operation. Documents that are written by hand have `GET` as well as `get`. */
export const operationAt = (item: JsonObject, method: string) =>
  item[method.toLowerCase()] ?? item[method.toUpperCase()];

export class Document {
  readonly root: JsonObject;
  readonly isSwagger: boolean;
  /** Whether its schemas are JSON Schema 2020-12, in which keywords beside a `$ref` count. */
  readonly isModern: boolean;
  readonly #targets = new Map<string, unknown>();

  constructor(root: JsonObject) {
    this.root = root;
    this.isSwagger = root.openapi === undefined;
    this.isModern = /^3\.[1-9]/.test(String(root.openapi));
  }

  /** What a reference points to; undefined when there is nothing there. */
  find(reference: string): unknown {
    let found = this.#targets.get(reference);
    if (found !== undefined || !reference.startsWith("#/")) return found;
    found = this.root;
    for (const step of reference.slice(2).split("/")) {
      const holder = found as JsonObject;
      const key = keyInReference(step);
      if (typeof holder !== "object" || holder === null || !Object.hasOwn(holder, key)) return undefined;
      found = holder[key];
    }
    this.#targets.set(reference, found);
    return found;
  }

  /** Like `find`, but throws `Unusable`. */
  target(reference: string): unknown {
    const found = this.find(reference);
    if (found !== undefined) return found;
    if (reference.startsWith(UNREACHABLE)) throw new Unusable(`it needs ${reference.slice(UNREACHABLE.length)}`);
    throw new Unusable(`it refers to ${reference}, which is not in the document`);
  }

  /** The paths that have this method, or may have it. */
  pathsWith(method: string): string[] {
    const paths = this.follow(this.root.paths);
    return Object.keys(paths).filter((path) => {
      const item = objectAt(paths[path]);
      const own = typeof item.$ref === "string" ? this.find(item.$ref) : item;
      return own === undefined || operationAt(objectAt(own), method) !== undefined;
    });
  }

  /** The object itself, or the one at the end of its references with the referrer's own fields laid over it. */
  follow(value: unknown): JsonObject {
    let object = objectAt(value);
    for (let hops = 0; typeof object.$ref === "string"; hops++) {
      if (hops === MAX_HOPS) throw new Unusable(`${object.$ref} refers only to itself`);
      const target = objectAt(this.target(object.$ref));
      object = Object.keys(object).length === 1 ? target : { ...target, ...object, $ref: target.$ref };
    }
    return object;
  }
}
