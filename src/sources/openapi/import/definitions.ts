// A document's schemas as JSON Schema, in one direction. Each named schema is converted once, when it is first
// needed, and the same object is then shared by every contract that carries it.

import { hash } from "node:crypto";
import { isValidPattern } from "../../../core/contract/pattern.ts";
import { listOf } from "../../../core/contract/schema.ts";
import { isObject, type JsonObject } from "../../../core/json.ts";
import { type Document, objectAt, textAt } from "../document/document.ts";
import { allowNull, type Direction, FILE, isBinary, plainKeywords } from "./keywords.ts";

export interface Converted {
  schema: JsonObject;
  /** The references that it makes itself. */
  uses: Set<string>;
  /** The length of its JSON. */
  size: number;
}

interface Definition extends Converted {
  name: string;
}

interface Conversion {
  uses: Set<string>;
  described: boolean;
  /** How many more schemas may be written out in place to break a loop. */
  room: number;
}

const NAMED = /^#\/(?:definitions|components\/schemas)\/([\w.-]+)$/;
const UNIONS = ["anyOf", "oneOf"];
const CONDITIONS = ["not", "if", "then", "else"];
const NESTED = ["items", "additionalProperties", "propertyNames"];
const ROOM = 500;
const DEFS = "#/$defs/";

function nameOf(reference: string): string {
  const plain = NAMED.exec(reference)?.[1];
  if (plain && plain !== "__proto__") return plain;
  const last = reference.split(/\/|~1/).pop() as string;
  return `${last.replace(/\.(json|ya?ml)$/, "").replace(/[^\w.-]+/g, "_")}_${hash("sha256", reference).slice(0, 6)}`;
}

function bareReference(written: unknown): string | undefined {
  const schema = objectAt(written);
  const reference = textAt(schema.$ref);
  return reference && Object.keys(schema).every((key) => key === "$ref" || key === "description")
    ? reference
    : undefined;
}

export class Definitions {
  readonly #document: Document;
  readonly #direction: Direction;
  readonly #known = new Map<string, Definition>();
  readonly #roots = new Map<unknown, Converted>();
  readonly #references = new Map<string, string>();

  constructor(document: Document, direction: Direction) {
    this.#document = document;
    this.#direction = direction;
  }

  /** A schema that is only a reference is written out, so that its type and fields show at its root. */
  convert(written: unknown): Converted {
    const reference = bareReference(written);
    let converted = this.#roots.get(reference ?? written);
    if (!converted) {
      const conversion = { uses: new Set<string>(), described: true, room: ROOM };
      const root = reference ? this.#document.target(reference) : written;
      const schema = this.#schema(root, conversion, reference ? [reference] : []);
      converted = { schema, uses: conversion.uses, size: JSON.stringify(schema).length };
      this.#roots.set(reference ?? written, converted);
    }
    return converted;
  }

  /**
   * The `$defs` that these references need, nearest first. Past `budget` characters, the definitions that are a
   * step further away keep only their type.
   */
  closure(uses: Iterable<string>, budget = Infinity): { defs: JsonObject; size: number; whole: boolean } {
    const defs: JsonObject = {};
    const seen = new Set(uses);
    let size = 0;
    for (let level = [...seen]; level.length > 0; ) {
      const found = level.map((reference) => this.#definition(reference));
      const cost = found.reduce((sum, one) => sum + one.size, 0);
      if (size > 0 && size + cost > budget) {
        for (const { name, schema } of found) defs[name] = schema.type ? { type: schema.type } : {};
        return { defs, size, whole: false };
      }
      size += cost;
      level = [];
      for (const { name, schema, uses: further } of found) {
        defs[name] = schema;
        for (const reference of further) if (seen.size < seen.add(reference).size) level.push(reference);
      }
    }
    return { defs, size, whole: true };
  }

  /** A converted schema with every schema that it refers to or combines, all of which describe the same value. */
  facets(schema: unknown, found = new Set<JsonObject>()): Set<JsonObject> {
    if (!isObject(schema) || found.has(schema)) return found;
    found.add(schema);
    const reference = this.#references.get(schema.$ref as string);
    if (reference) this.facets(this.#definition(reference).schema, found);
    for (const part of [schema.allOf, schema.anyOf, schema.oneOf].flatMap(listOf)) this.facets(part, found);
    return found;
  }

  #definition(reference: string): Definition {
    let known = this.#known.get(reference);
    if (!known) {
      const conversion = { uses: new Set<string>(), described: this.#direction === "input", room: ROOM };
      const schema = this.#schema(this.#document.target(reference), conversion, [reference]);
      const name = nameOf(reference);
      known = { name, schema, uses: conversion.uses, size: name.length + 4 + JSON.stringify(schema).length };
      this.#known.set(reference, known);
    }
    return known;
  }

  /** The document's schemas that `written` is made of through `keywords` and references, itself included. */
  #parts(written: unknown, keywords: string[], found = new Set<JsonObject>()): Set<JsonObject> {
    if (!isObject(written) || found.has(written)) return found;
    found.add(written);
    if (typeof written.$ref === "string") this.#parts(this.#document.find(written.$ref), keywords, found);
    for (const keyword of keywords) for (const part of listOf(written[keyword])) this.#parts(part, keywords, found);
    return found;
  }

  /** Whether a field goes only the other way: read-only in an input, or write-only in an output. */
  #isHidden(field: unknown): boolean {
    const flag = this.#direction === "input" ? "readOnly" : "writeOnly";
    const { $ref, allOf, [flag]: own } = objectAt(field);
    if (typeof own === "boolean" || !($ref ?? allOf)) return own === true;
    return [...this.#parts(field, ["allOf"])].some((part) => part[flag] === true);
  }

  /**
   * `within` holds the references that are being applied to this same value. A parent that lists its children in
   * `oneOf`, while each child extends it with `allOf`, would send a validator round for ever; so such a loop is
   * written out once and left there.
   */
  #reference(reference: string, conversion: Conversion, within: string[]): JsonObject {
    if (within.includes(reference)) return {};
    const target = this.#document.target(reference);
    if (isBinary(objectAt(target))) return this.#schema(target, conversion, []);
    const parts = within.length > 0 ? this.#parts(target, ["allOf", ...UNIONS]) : [];
    if ([...parts].some((part) => within.includes(part.$ref as string))) {
      return conversion.room-- > 0 ? this.#schema(target, conversion, [...within, reference]) : {};
    }
    const $ref = DEFS + nameOf(reference);
    conversion.uses.add(reference);
    this.#references.set($ref, reference);
    return { $ref };
  }

  #schema(written: unknown, conversion: Conversion, within: string[], whole = written): JsonObject {
    if (written === false) return { not: {} };
    const from = objectAt(written);
    const isInput = this.#direction === "input";
    const description = conversion.described ? textAt(from.description) : undefined;
    if (isBinary(from))
      return isInput ? { ...FILE, description: `${description ?? ""} ${FILE.description}`.trim() } : {};
    const refers = typeof from.$ref === "string";
    let to = refers && !this.#document.isModern ? {} : this.#keywords(from, conversion, within, whole);
    if (refers) {
      const target = this.#reference(from.$ref as string, conversion, within);
      to = target.$ref || Object.keys(to).length === 0 ? { ...target, ...to } : { allOf: [target, to] };
    }
    if (description && !to.description) to.description = description;
    return from.nullable === true || from["x-nullable"] === true ? allowNull(to) : to;
  }

  /** The values of a discriminator that lead to this choice, where the choice does not list them itself. */
  #tag(discriminator: unknown, choice: JsonObject): JsonObject | undefined {
    const name = textAt(objectAt(discriminator).propertyName);
    const last = (reference: unknown) => String(reference).split(/\/|~1/).pop();
    const mapping = Object.entries(objectAt(objectAt(discriminator).mapping));
    const values = mapping.filter(([, target]) => last(target) === last(choice.$ref)).map(([value]) => value);
    if (!name || values.length === 0) return undefined;
    const fields = [...this.#parts(choice, ["allOf"])].flatMap((part) => [
      ...this.#parts(objectAt(part.properties)[name], ["allOf"]),
    ]);
    const isOpenText = (field: JsonObject) =>
      (field.type ?? "string") === "string" && !field.enum && !("const" in field) && !field.readOnly;
    return fields.length > 0 && fields.every(isOpenText)
      ? { properties: { [name]: { enum: values } }, required: [name] }
      : undefined;
  }

  /** `whole` is the schema that `from` is an `allOf` part of, whose other parts may describe the same fields. */
  #keywords(from: JsonObject, conversion: Conversion, within: string[], whole: unknown): JsonObject {
    const to = plainKeywords(from, this.#direction);
    const isInput = this.#direction === "input";
    const nested = (schema: unknown) => (typeof schema === "boolean" ? schema : this.#schema(schema, conversion, []));
    const mapped = (fields: [string, unknown][]) => Object.fromEntries(fields.map(([key, one]) => [key, nested(one)]));
    if (isObject(from.properties))
      to.properties = mapped(Object.entries(from.properties).filter(([, field]) => !this.#isHidden(field)));
    // `required: true` on a field is how early drafts said it, and how many people still do.
    const marked = Object.entries(objectAt(from.properties)).filter(([, field]) => objectAt(field).required === true);
    if (Array.isArray(from.required) || marked.length > 0) {
      const parts = [...this.#parts(whole, ["allOf"])];
      const isAsked = (name: string) => !parts.some((part) => this.#isHidden(objectAt(part.properties)[name]));
      const required = [...new Set([...listOf(from.required).map(String), ...marked.map(([name]) => name)])].filter(
        isAsked,
      );
      if (required.length > 0) to.required = required;
    }
    for (const keyword of NESTED) {
      if (isObject(from[keyword]) || from[keyword] === false) to[keyword] = nested(from[keyword]);
    }
    if (isObject(from.patternProperties)) {
      const patterns = Object.entries(from.patternProperties);
      if (patterns.every(([pattern]) => isValidPattern(pattern))) to.patternProperties = mapped(patterns);
      else delete to.additionalProperties;
    }
    const tuple = listOf(from.prefixItems ?? from.items);
    if (tuple.length > 0) to.prefixItems = tuple.map(nested);
    if (listOf(from.allOf).length > 0)
      to.allOf = listOf(from.allOf).map((part) => this.#schema(part, conversion, within, whole));
    for (const keyword of UNIONS) {
      const choices = listOf(from[keyword]);
      if (choices.length === 0 || choices.some((choice) => within.includes(objectAt(choice).$ref as string))) continue;
      // Few documents keep the choices of a `oneOf` apart, and no service refuses a value for fitting two.
      const union = choices.map((choice) => {
        const schema = this.#schema(choice, conversion, within);
        const tag = isInput && this.#tag(from.discriminator, objectAt(choice));
        return tag ? { allOf: [schema], ...tag } : schema;
      });
      const exclusive =
        keyword === "oneOf" &&
        isInput &&
        choices.every((choice) => Object.keys(objectAt(choice)).join() === "required");
      if (exclusive) to.oneOf = union;
      else if (to.anyOf) to.allOf = [...listOf(to.allOf), { anyOf: union }];
      else to.anyOf = union;
    }
    // An output's far definitions are loosened, and a looser condition would make the whole stricter.
    if (!isInput) return to;
    for (const keyword of CONDITIONS)
      if (isObject(from[keyword])) to[keyword] = this.#schema(from[keyword], conversion, within);
    const dependent = Object.entries(objectAt(from.dependentRequired));
    if (dependent.length > 0)
      to.dependentRequired = Object.fromEntries(dependent.map(([key, names]) => [key, listOf(names).map(String)]));
    return to;
  }
}
