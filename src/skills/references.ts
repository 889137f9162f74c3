// What a builder's callbacks are given in place of data. A reference has the fields of its type, and each of them is
// the text of an expression, so a callback runs once, when the skill is defined, and yields what YAML would hold.

import { isObject } from "../core/json.ts";

declare const TYPE: unique symbol;

/** Stands for a value of this type, which is not known until the skill runs. */
export interface Value<Type> {
  readonly [TYPE]: { type: Type };
}

/** What is read from a holder that may be absent or null may be absent too. */
type Gap<Holder> = [Extract<Holder, null | undefined>] extends [never] ? never : undefined;

type Parts<Type, Absent> = [Type] extends [readonly (infer Item)[]]
  ? { readonly [index: number]: Reference<Item | Absent> } & { readonly 0: Reference<Item | Absent> }
  : [Type] extends [object]
    ? { readonly [Key in keyof Type]-?: Reference<Type[Key] | Absent> }
    : unknown;

export type Reference<Type> = Value<Type> & Parts<NonNullable<Type>, Gap<Type>>;

/** A value of this type in which any part may be a reference. */
export type Mapping<Type> =
  | Value<Type>
  | (Type extends readonly (infer Item)[]
      ? readonly Mapping<Item>[]
      : Type extends object
        ? { readonly [Key in keyof Type]: Mapping<Type[Key]> }
        : Type);

/** The type of what a mapping gives. */
export type Mapped<Given> =
  Given extends Value<infer Type>
    ? Type
    : Given extends object
      ? { -readonly [Key in keyof Given]: Mapped<Given[Key]> }
      : Given;

/** TypeScript lets a callback return fields that nobody asked for. This makes each of them an error. */
export type OnlyKnown<Given, Wanted> = unknown extends Wanted
  ? unknown
  : Given extends Value<unknown>
    ? unknown
    : Given extends readonly unknown[]
      ? { [Index in keyof Given]: OnlyKnown<Given[Index], Extract<Wanted, readonly unknown[]>[number]> }
      : Given extends object
        ? { [Key in keyof Given]: Key extends KeysOf<Wanted> ? OnlyKnown<Given[Key], FieldOf<Wanted, Key>> : never }
        : unknown;

type KeysOf<Union> = Union extends object ? keyof Union : never;
type FieldOf<Union, Key> = Union extends object ? (Key extends keyof Union ? Union[Key] : never) : never;

const SOURCE = Symbol.for("toolkernel.reference");

export const sourceOf = (value: unknown): string | undefined => (value as { [SOURCE]?: string } | undefined)?.[SOURCE];

function referenceTo(source: string): object {
  const get = (_: object, key: string | symbol): unknown => {
    if (key === SOURCE) return source;
    // Inside a template literal, a reference is its own `${{ }}`.
    if (key === Symbol.toPrimitive) return () => `\${{ ${source} }}`;
    if (typeof key === "symbol") return undefined;
    if (/^[A-Za-z_]\w*$/.test(key) && !/^(in|true|false|null)$/.test(key)) return referenceTo(`${source}.${key}`);
    return referenceTo(`${source}[${/^\d+$/.test(key) ? key : JSON.stringify(key)}]`);
  };
  return new Proxy({}, { get });
}

export const variable = <Type>(name: string) => referenceTo(name) as Reference<Type>;

/** Any CEL expression. TypeScript takes `Type` on trust; the real type is checked when the skill is loaded. */
export const expression = <Type = never>(source: string) => referenceTo(`(${source})`) as Reference<Type>;

/** The value, or `otherwise` where it is absent or null. */
export function orValue<Type>(value: Value<Type>, otherwise: NonNullable<Type> | Value<NonNullable<Type>>) {
  const source = `${sourceOf(value)}.orValue(${sourceOf(otherwise) ?? JSON.stringify(otherwise)})`;
  return referenceTo(source) as Reference<NonNullable<Type>>;
}

export function toTemplate(mapping: unknown): unknown {
  if (sourceOf(mapping)) return String(mapping);
  if (Array.isArray(mapping)) return mapping.map(toTemplate);
  if (!isObject(mapping)) return mapping;
  return Object.fromEntries(Object.entries(mapping).map(([key, value]) => [key, toTemplate(value)]));
}
