// How text becomes the words that are indexed and searched, for operators and datasets alike. Dataset indexes hold
// what this makes, so a change here needs a new `WORDS_VERSION`.

import { stem } from "porter2";
import { isStopWord } from "./stop-words.ts";

export const WORDS_VERSION = 1;

export interface Word {
  /** In lower case, without accents, and stemmed. It holds only letters, marks and digits. */
  readonly term: string;
  /** Too common to tell one text from another. */
  readonly stop: boolean;
  /** One character of a script that puts no spaces between words, or joins endings to them as Korean does. */
  readonly unspaced: boolean;
  /** What `getHTTPStatus` or `base64` is made of; empty for a plain word. */
  readonly parts: readonly Word[];
}

const UNSPACED_SCRIPTS = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"];
const UNSPACED = `[[${UNSPACED_SCRIPTS.map((script) => `\\p{sc=${script}}`).join("")}ーｰ]&&[\\p{L}\\p{N}]]`;
const SPACED = `[[\\p{L}\\p{N}]--${UNSPACED}]`;
// Hangul that is stored decomposed, and half-width kana, spell one character with several code points.
const WORD = new RegExp(`${UNSPACED}[\\p{M}\\u1160-\\u11ffﾞﾟ]*|${SPACED}[${SPACED}\\p{M}]*`, "gv");
const ASCII_WORD = /[A-Za-z0-9]+/g;
const NOT_ASCII = /[^ -~\s]/;
const STARTS_UNSPACED = new RegExp(`^${UNSPACED}`, "v");
const JOINT = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})|(?<=\p{L})(?=\p{N})|(?<=\p{N})(?=\p{L})/u;
/** Accents, and the vowel points of Hebrew and Arabic. The marks of other scripts are part of the spelling. */
const OPTIONAL_MARKS = /[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]/gu;
const PLAIN_LETTERS: Record<string, string> = { ß: "ss", ı: "i", ø: "o", ł: "l", đ: "d", æ: "ae", œ: "oe", ς: "σ" };
const SPECIAL_LETTERS = new RegExp(`[${Object.keys(PLAIN_LETTERS).join("")}]`, "g");
const LONGEST_STEMMED = 40;
const MOST_REMEMBERED = 100_000;

function fold(spelling: string): string {
  if (!NOT_ASCII.test(spelling)) return spelling.toLowerCase();
  return spelling
    .normalize("NFKD")
    .toLowerCase()
    .replace(OPTIONAL_MARKS, "")
    .replace(/[^\p{L}\p{M}\p{N}]/gu, "")
    .replace(SPECIAL_LETTERS, (letter) => PLAIN_LETTERS[letter] ?? letter)
    .normalize("NFC");
}

function analyse(spelling: string): Word {
  const folded = fold(spelling);
  const short = folded.length <= LONGEST_STEMMED;
  const pieces = short ? spelling.split(JOINT) : [];
  return {
    term: short && /^[a-z]+$/.test(folded) ? stem(folded) : folded,
    stop: isStopWord(folded),
    unspaced: STARTS_UNSPACED.test(spelling),
    parts: pieces.length > 1 ? pieces.map(analyse) : [],
  };
}

const remembered = new Map<string, Word>();

function wordFor(spelling: string): Word {
  let word = remembered.get(spelling);
  if (word) return word;
  word = analyse(spelling);
  if (remembered.size === MOST_REMEMBERED) remembered.clear();
  if (spelling.length <= LONGEST_STEMMED) remembered.set(spelling, word);
  return word;
}

const patternFor = (text: string) => (NOT_ASCII.test(text) ? WORD : ASCII_WORD);

export function words(text: string): Word[] {
  return text.match(patternFor(text))?.map(wordFor) ?? [];
}

/** The same words, each with its place in the text. */
export function placedWords(text: string): { word: Word; start: number; end: number }[] {
  return Array.from(text.matchAll(patternFor(text)), ({ 0: spelling, index }) => ({
    word: wordFor(spelling),
    start: index,
    end: index + spelling.length,
  }));
}
