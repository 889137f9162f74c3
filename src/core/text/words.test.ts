import { expect, test } from "vitest";
import { placedWords, words } from "./words.ts";

const terms = (text) => words(text).map(({ term }) => term);

test.each([
  ["refunds", "Refunded"],
  ["Zürich", "zurich"],
  ["cafe\u0301", "CAFÉ"],
  ["Straße", "STRASSE"],
  ["İstanbul", "istanbul"],
  ["ＡＢＣ１２３", "abc123"],
  ["ｶﾞｲﾄﾞ", "ガイド"],
  ["한국".normalize("NFD"), "한국"],
  ["МОСКВА", "москва"],
])("%s and %s are the same words", (a, b) => {
  expect(terms(a)).toEqual(terms(b));
  expect(terms(a)).not.toEqual([]);
});

test("a compound name keeps its whole form beside its parts", () => {
  const [word] = words("getHTTPStatus2");
  expect(word.term).toBe("gethttpstatus2");
  expect(word.parts.map(({ term }) => term)).toEqual(["get", "http", "status", "2"]);
  expect(words("listIDs")[0].parts).toHaveLength(2);
});

test("scripts without spaces give one word for each character, and Hindi keeps its vowel signs", () => {
  expect(terms("東京API。")).toEqual(["東", "京", "api"]);
  expect(terms("भारत देश")).toEqual(["भारत", "देश"]);
});

test("places point into the text as it was written", () => {
  const text = "😀 Cafe\u0301s, 東京";
  expect(placedWords(text).map(({ start, end }) => text.slice(start, end))).toEqual(["Cafe\u0301s", "東", "京"]);
});
