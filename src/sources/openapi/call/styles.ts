// Values as text, by OpenAPI's `style` and `explode`.

import { Failure } from "../../../core/failure.ts";
import { isObject, stringifyJson } from "../../../core/json.ts";
import type { Style } from "../import/operation.ts";

type Escape = (text: string) => string;
export type Pair = [name: string, value: string];

/** An argument that fits its schema and still cannot be sent. */
export const unsendable = (message: string) => new Failure(message, { code: "invalid_input", delivery: "unsent" });

export const verbatim: Escape = (text) => text;

export const percentEncode: Escape = (text) => {
  try {
    return encodeURIComponent(text);
  } catch {
    throw unsendable("An argument holds half of a surrogate pair, which cannot be written in a URL.");
  }
};

/** For `allowReserved`. The characters that would end the value, or change it, are still encoded. */
const keepReserved: Escape = (text) => percentEncode(text).replace(/%(24|2C|2F|3A|3F|40|5B|5D)/g, decodeURIComponent);

export const textOf = (value: unknown): string =>
  typeof value === "object" ? (value === null ? "" : stringifyJson(value)) : String(value);

const isNested = (value: unknown) => typeof value === "object" && value !== null;
const fieldsOf = (value: object) => Object.entries(value).filter(([, field]) => field !== undefined);

function joined(value: unknown, explode: boolean, separator: string, encode: Escape): string {
  if (Array.isArray(value)) return value.map((item) => encode(textOf(item))).join(separator);
  if (!isObject(value)) return encode(textOf(value));
  const between = explode ? "=" : separator;
  return fieldsOf(value)
    .map(([key, field]) => encode(key) + between + encode(textOf(field)))
    .join(separator);
}

/** A value in a path or a header. */
export function inline(name: string, value: unknown, { style, explode, separator }: Style, encode: Escape): string {
  if (style === "json") return encode(stringifyJson(value));
  if (style === "label") return `.${joined(value, explode, explode ? "." : ",", encode)}`;
  if (style !== "matrix") return joined(value, explode, separator ? encode(separator) : ",", encode);
  const matrix = pairs(name, value, { style: "form", explode }, encode);
  return matrix.map(([key, text]) => (text === "" ? `;${key}` : `;${key}=${text}`)).join("");
}

function addBracketed(name: string, value: unknown, found: Pair[], encode: Escape): Pair[] {
  if (!isNested(value)) found.push([encode(name), encode(textOf(value))]);
  else {
    for (const [key, field] of fieldsOf(value as object)) {
      // The service would read such a key as a different field from the one that was checked.
      if (/[[\]]/.test(key)) throw unsendable(`The keys of ${name} cannot hold square brackets.`);
      addBracketed(`${name}[${key}]`, field, found, encode);
    }
  }
  return found;
}

/** A value in a query, a cookie or a form. What a style leaves undefined, such as a list of objects, is bracketed. */
export function pairs(name: string, value: unknown, how: Style, usual: Escape): Pair[] {
  const encode = how.allowReserved && usual === percentEncode ? keepReserved : usual;
  if (how.style === "json") return [[usual(name), encode(stringifyJson(value))]];
  if (!isNested(value)) return [[usual(name), encode(textOf(value))]];
  if (how.style === "deepObject" || (Array.isArray(value) && value.some(isNested)))
    return addBracketed(name, value, [], encode);
  const fields = fieldsOf(value as object);
  if (fields.length === 0) return [];
  if (!how.explode) return [[usual(name), joined(value, false, how.separator ? usual(how.separator) : ",", encode)]];
  return fields.flatMap(([key, field]) =>
    pairs(Array.isArray(value) ? name : key, field, isObject(field) ? { ...how, style: "deepObject" } : how, usual),
  );
}

export const queryOf = (all: Pair[]) => all.map(([name, value]) => `${name}=${value}`).join("&");
