// The spellings in which a tool is likely to echo a secret.

import { type Needle, SHORTEST_ANYWHERE } from "./needles.ts";

const hexOf = (char: string, width: number) => char.charCodeAt(0).toString(16).padStart(width, "0");
const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

export const jsonEscaped = (text: string) => JSON.stringify(text).slice(1, -1);

function inJson(secret: string): string[] {
  const plain = jsonEscaped(secret);
  const unicode = (chars: RegExp) => plain.replace(chars, (char) => `\\u${hexOf(char, 4)}`);
  const ascii = unicode(/[^ -~]/g);
  // As JavaScript, Python, PHP and Go write it, and as a document within a document.
  return [plain, ascii, ascii.replaceAll("/", "\\/"), unicode(/[<>&]/g), jsonEscaped(plain)];
}

function inUrl(secret: string): string[] {
  const form = new URLSearchParams({ s: secret }).toString().slice(2);
  const whole = Buffer.from(secret).toString();
  const component = encodeURIComponent(whole);
  const strict = component.replace(/[!'()*]/g, (char) => `%${hexOf(char, 2).toUpperCase()}`);
  const spellings = [
    form,
    component,
    strict,
    strict.replaceAll("%2F", "/"),
    strict.replaceAll("%20", "+"),
    encodeURI(whole),
  ];
  return spellings.flatMap((text) => [text, text.replace(/%../g, (code) => code.toLowerCase())]);
}

function inHtml(secret: string): string[] {
  const escaped = secret.replace(/[&<>"]/g, (char) => ENTITIES[char] ?? char);
  return ["'", "&#39;", "&#x27;"].map((quote) => escaped.replaceAll("'", quote));
}

/** Wherever the secret starts in a longer base64 text, the characters that depend on it alone are one of these. */
function inBase64(bytes: Buffer): string[] {
  return [0, 1, 2].flatMap((lead) => {
    const encoded = Buffer.concat([Buffer.alloc(lead), bytes]).toString("base64");
    const own = encoded.slice(Math.ceil((lead * 4) / 3), Math.floor(((lead + bytes.length) * 4) / 3));
    return [own, own.replaceAll("+", "-").replaceAll("/", "_"), encodeURIComponent(own)];
  });
}

export function spellingsOf(secret: string): Needle[] {
  const bytes = Buffer.from(secret);
  const hex = bytes.toString("hex");
  const escaped = new Set([secret, bytes.toString("base64"), ...inJson(secret), ...inUrl(secret), ...inHtml(secret)]);
  // What is put in base64 is often a JSON document or a URL.
  const wrapped = new Set([secret, jsonEscaped(secret), encodeURIComponent(bytes.toString())]);
  const encoded = new Set([hex, hex.toUpperCase(), ...[...wrapped].flatMap((text) => inBase64(Buffer.from(text)))]);
  // A key file is logged line by line, and a credentials document field by field.
  if (/\s/.test(secret)) for (const part of secret.match(/^\S{16,}$|[\w+/=-]{32,}/gm) ?? []) escaped.add(part);
  return [
    ...Array.from(escaped, (text) => ({ text })),
    ...[...encoded].filter((text) => text.length >= SHORTEST_ANYWHERE).map((text) => ({ text, wraps: true })),
  ];
}
