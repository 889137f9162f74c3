// A result as JSON. JSON.stringify is slow on long strings, and would be the largest cost of passing on a file or an
// image. So those are escaped here, in a half to a third of the time.

import { randomUUID } from "node:crypto";
import { type JsonObject, stringifyJson } from "../../core/json.ts";
import { rewrite } from "../../core/redaction/rewrite.ts";

/** Bytes. A string here has one character for each, and is written as latin1: it is freed sooner than a buffer. */
export type Part = Buffer | string;

const LONG = 4096;
const MARK = randomUUID();

const PIECE = 65_536;
// A word is read and written whole, so each buffer has room past its text.
const from = Buffer.allocUnsafeSlow(PIECE * 3 + 4);
const to = Buffer.allocUnsafeSlow(PIECE * 6 + 8);

/** For each byte below 128, eight bytes: how JSON writes it, and in the last of them how long that is. */
const spellings = Buffer.alloc(128 * 8);
for (let byte = 0; byte < 128; byte++) {
  spellings[byte * 8 + 7] = spellings.write(JSON.stringify(String.fromCharCode(byte)).slice(1, -1), byte * 8);
}

const wordsOf = (bytes: Buffer) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
const [fromWords, toWords, spellingWords] = [wordsOf(from), wordsOf(to), wordsOf(spellings)];

/** Escapes the first `length` bytes of `from`, four at a time, into `to`. Gives how many that makes. */
function escapePiece(length: number): number {
  from.write("    ", length);
  let at = 0;
  let written = 0;
  while (at < length) {
    const word = fromWords.getInt32(at, true);
    toWords.setInt32(written, word, true);
    // The lowest bit that is set marks the first control character, quote or backslash.
    const below = (word - 0x20202020) | ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101);
    const marks = below & ~word & 0x80808080;
    if (marks === 0) {
      at += 4;
      written += 4;
      continue;
    }
    const plain = (31 - Math.clz32(marks & -marks)) >> 3;
    const spelling = ((word >> (plain * 8)) & 127) * 8;
    const rest = spellingWords.getInt32(spelling + 4, true);
    toWords.setInt32(written + plain, spellingWords.getInt32(spelling, true), true);
    toWords.setInt32(written + plain + 4, rest, true);
    at += plain + 1;
    written += plain + (rest >> 24);
  }
  return written - (at - length);
}

/** The inside of a well-formed string's JSON. */
function escapeText(text: string): Part[] {
  const pieces: Part[] = [];
  for (let start = 0; start < text.length; ) {
    const end = start + PIECE - ((text.codePointAt(start + PIECE - 1) ?? 0) > 0xffff ? 1 : 0);
    pieces.push(to.toString("latin1", 0, escapePiece(from.write(text.slice(start, end)))));
    start = end;
  }
  return pieces;
}

const isLong = (value: unknown): value is string => typeof value === "string" && value.length >= LONG;

function hasLongBlock({ content, contents = content }: JsonObject): boolean {
  return Array.isArray(contents) && contents.some((block) => isLong(block?.text ?? block?.data ?? block?.blob));
}

/** What `stringifyJson` gives, as text or as its bytes in parts. */
export function encodeResult(result: JsonObject): string | Part[] {
  if (!hasLongBlock(result)) return stringifyJson(result);
  const texts: string[] = [];
  const lift = (depth: number) => (value: unknown) => {
    if (isLong(value) && value.isWellFormed()) {
      // Structured content often repeats the text.
      const at = texts.at(-1) === value ? texts.length : texts.push(value);
      return `${MARK}${at - 1}${MARK}`;
    }
    return typeof value === "object" && value !== null && depth > 0 ? rewrite(value, lift(depth - 1)) : value;
  };
  const parts = stringifyJson(lift(3)(result)).split(MARK);
  const escaped = texts.map(escapeText);
  return parts.flatMap<Part>((part, at) => (at % 2 === 0 ? Buffer.from(part) : (escaped[Number(part)] ?? [])));
}

export const partsOf = (body: string | Part[]): Part[] => (typeof body === "string" ? [Buffer.from(body)] : body);
