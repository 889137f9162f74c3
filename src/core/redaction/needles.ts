// Finds any of many strings in a text without reading most of it. Every needle is at least `stride + 3` long, so
// four of its characters must sit at some multiple of `stride`: only those places are looked up, and the cost
// hardly depends on how many needles there are.

import { Trie } from "./trie.ts";

export interface Needle {
  text: string;
  /** Base64 and hex, which tools break into lines: line breaks within a match are passed over. */
  wraps?: boolean;
}

export const REDACTED = "[redacted]";
/** Shorter needles turn up by chance inside other words, so they are only found standing alone. */
export const SHORTEST_ANYWHERE = 8;

const GRAM = 4;
/** An offset within a stride is one bit of an integer. */
const WIDEST_STRIDE = 32;
const FILTER_SHIFT = 12;
const WORD = /[A-Za-z0-9]/;

type Span = [start: number, end: number];

// A gram is the low bytes of four characters. A long text is copied into bytes first, where that is one read.
const LONG_TEXT = 512;
const chunk = Buffer.alloc(32_768);
const chunkView = new DataView(chunk.buffer, chunk.byteOffset, chunk.length);
const spread = (bytes: number) => Math.imul(bytes, 0x9e3779b1) >>> FILTER_SHIFT;
const byteAt = (text: string, at: number) => text.charCodeAt(at) & 0xff;
const gramAt = (text: string, at: number) =>
  spread(byteAt(text, at) | (byteAt(text, at + 1) << 8) | (byteAt(text, at + 2) << 16) | (byteAt(text, at + 3) << 24));
const has = (filter: Uint8Array, gram: number) => ((filter[gram >>> 3] as number) & (1 << (gram & 7))) !== 0;

/** A needle that wraps is sampled twice, since a line break can spoil one sample. */
function strideFor({ text, wraps }: Needle): number {
  return Math.max(SHORTEST_ANYWHERE - GRAM + 1, wraps ? (text.length - 1) >> 1 : text.length - GRAM + 1);
}

/** Reads `needle` from `offset` to one of its ends against `text` from `at`. Gives the last place read, or -1. */
function follow(text: string, at: number, needle: string, offset: number, step: 1 | -1): number {
  let place = at;
  for (let index = offset + step; index >= 0 && index < needle.length; index += step) {
    place += step;
    // A line break may be written out as JSON writes it, in two characters.
    for (let breaks = 0; breaks < 2; breaks++) {
      const written = step === 1 ? place : place - 1;
      if (text[place] === "\n" || text[place] === "\r") place += step;
      else if (text[written] === "\\" && (text[written + 1] === "n" || text[written + 1] === "r")) place += 2 * step;
      else break;
    }
    if (text[place] !== needle[index]) return -1;
  }
  return place;
}

function wrappedSpanAt(text: string, at: number, needle: string, offset: number): Span | undefined {
  if (text[at] !== needle[offset]) return undefined;
  const last = follow(text, at, needle, offset, 1);
  const first = last < 0 ? -1 : follow(text, at, needle, offset, -1);
  if (first >= 0) return [first, last + 1];
  const start = at - offset;
  return start >= 0 && text.startsWith(needle, start) ? [start, start + needle.length] : undefined;
}

export class Needles {
  #stride = WIDEST_STRIDE;
  #shortest = Number.POSITIVE_INFINITY;
  readonly #filter = new Uint8Array(2 ** (32 - FILTER_SHIFT - 3));
  /** Thousands of ids or addresses can share a gram, so a gram only says, as bits, how far back one may start. */
  readonly #offsets = new Map<number, number>();
  readonly #unbroken = new Trie();
  readonly #wrapped = new Map<number, { needle: string; offset: number }[]>();
  readonly #words = new Set<string>();

  /** Needles that were added under a wider stride stay right under a narrower one. */
  add(needles: readonly Needle[]): this {
    const long = needles.filter(({ text }) => text.length >= SHORTEST_ANYWHERE);
    for (const needle of long) this.#stride = Math.min(this.#stride, strideFor(needle));
    for (const { text } of needles) {
      this.#shortest = Math.min(this.#shortest, text.length);
      if (text.length < SHORTEST_ANYWHERE) this.#words.add(text);
    }
    for (const { text: needle, wraps } of long) {
      if (!wraps) this.#unbroken.add(needle);
      const offsets = Math.min(needle.length - GRAM + 1, this.#stride * (wraps ? 2 : 1));
      for (let offset = 0; offset < offsets; offset++) {
        const gram = gramAt(needle, offset);
        this.#filter[gram >>> 3] = (this.#filter[gram >>> 3] as number) | (1 << (gram & 7));
        if (wraps) this.#wrapped.get(gram)?.push({ needle, offset }) ?? this.#wrapped.set(gram, [{ needle, offset }]);
        else this.#offsets.set(gram, (this.#offsets.get(gram) ?? 0) | (1 << offset));
      }
    }
    return this;
  }

  /** The text with each match replaced; by `filler`, where it is given, for the same length. */
  replace(text: string, filler?: string): string {
    if (text.length < this.#shortest) return text;
    let spans = this.#findLong(text);
    if (this.#words.size > 0 && filler === undefined) spans = this.#findWords(text, spans ?? []);
    if (!spans?.length) return text;
    let replaced = "";
    let copied = 0;
    for (const [start, end] of spans.sort((a, b) => a[0] - b[0])) {
      if (end <= copied) continue;
      if (start >= copied) replaced += text.slice(copied, start) + (filler === undefined ? REDACTED : "");
      if (filler !== undefined) replaced += text.slice(Math.max(start, copied), end).replace(/[^\r\n]/g, filler);
      copied = end;
    }
    return replaced + text.slice(copied);
  }

  #findLong(text: string): Span[] | undefined {
    const filter = this.#filter;
    const stride = this.#stride;
    let spans: Span[] | undefined;
    let at = 0;
    while (text.length - at > LONG_TEXT) {
      const last = chunk.write(text.slice(at, at + chunk.length), "latin1") - GRAM;
      let place = 0;
      for (; place <= last; place += stride) {
        const gram = spread(chunkView.getInt32(place, true));
        if (has(filter, gram)) spans = this.#confirm(text, at + place, gram, spans);
      }
      at += place;
    }
    for (; at <= text.length - GRAM; at += stride) {
      const gram = gramAt(text, at);
      if (has(filter, gram)) spans = this.#confirm(text, at, gram, spans);
    }
    return spans;
  }

  #confirm(text: string, at: number, gram: number, earlier: Span[] | undefined): Span[] | undefined {
    let spans = earlier;
    for (let offsets = this.#offsets.get(gram) ?? 0; offsets !== 0; offsets &= offsets - 1) {
      const start = at - (31 - Math.clz32(offsets & -offsets));
      const end = start < 0 ? -1 : this.#unbroken.endOfLongest(text, start);
      if (end < 0) continue;
      spans ??= [];
      spans.push([start, end]);
    }
    for (const { needle, offset } of this.#wrapped.get(gram) ?? []) {
      const span = wrappedSpanAt(text, at, needle, offset);
      if (!span) continue;
      spans ??= [];
      spans.push(span);
    }
    return spans;
  }

  #findWords(text: string, spans: Span[]): Span[] {
    if (this.#words.size <= 64 && ![...this.#words].some((word) => text.includes(word))) return spans;
    const isEdge = (at: number) => !(WORD.test(text.charAt(at - 1)) && WORD.test(text.charAt(at)));
    // A word may follow an escape, as in `a%20word` or `a\nword`.
    const followsEscape = (at: number) => text[at - 2] === "\\" || text[at - 3] === "%";
    for (let start = 0; start < text.length; start++) {
      if (!isEdge(start) && !followsEscape(start)) continue;
      for (let end = start + this.#shortest; end < start + SHORTEST_ANYWHERE && end <= text.length; end++) {
        if (isEdge(end) && this.#words.has(text.slice(start, end))) spans.push([start, end]);
      }
    }
    return spans;
  }
}
