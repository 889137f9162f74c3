// The same data and the same calls on both engines. Whatever is exact must be equal.

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { openDataset } from "../support/datasets.ts";
import { toyEndpoint } from "../support/embedders.ts";
import { postgresForFile } from "../support/stores.ts";

const cluster = await postgresForFile({ pgvector: true });
/** Its collation puts `a` before `B`. The sessions are also set to round numbers. */
const DATABASE = "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'";

async function onBoth(rows, settings = {}, more = {}) {
  const content = rows.map((row) => JSON.stringify(row)).join("\n");
  const store = `${await cluster.newDatabase(DATABASE)}?options=-c%20extra_float_digits%3D-3`;
  const [sqlite, postgres] = await Promise.all(
    ["state.db", store].map((store) => openDataset(content, { format: "json", ...settings }, { ...more, store })),
  );
  const answer = async ({ call }, ...given) => {
    const { status, data, error, warnings } = await call(...given);
    // A cursor is bound to its own store.
    return { status, error, warnings, ...data, nextCursor: data?.nextCursor?.split(".")[0] };
  };
  async function same(...given) {
    const [expected, found] = await Promise.all([answer(sqlite, ...given), answer(postgres, ...given)]);
    expect(found).toEqual(expected);
    return found;
  }
  return { sqlite, postgres, same };
}

const WORDS = [
  ...["refund", "Refunds", "refunding", "late", "the", "of", "café", "CAFE", "cafe\u0301", "Straße", "strasse"],
  ...["ERR-4012", "err", "4012", "JavaScript", "java", "script", "it's", "東京", "京都", "倉庫で", "배송이", "ไทย"],
  ...["ΟΔΟΣ", "οδός", "İstanbul", "ﬁn", "ͺ", "😀", "a&b", "!late", "-late", "ref*", "ref:*", "<->", "'", "\\", "\0"],
];
const TEXTS = [
  ...["a", "A", "b", "B", "ab", "a b", "a-b", "Z", "é", "e\u0301", "ß", "_", "%", "?", "$1", "\\N", "\\.", "NULL"],
  ...["a\tb", "a\nb", "a\\b", "a\0b", "'", '"', "{a,b}", "\uffff", "\ufffd", "😀", "\ud800", "x\udc00y", "10", "9"],
];
const NUMBERS = [0, -0, 1, -1, 0.1, 0.3, 0.1 + 0.2, 1 / 3, 1e-7, 5e-324, 1e21, 1.7976931348623157e308, 2 ** 53 - 1];
const INTEGERS = [0, 1, 2, -5, 2 ** 31, 2 ** 53 - 1, 2 ** 53 - 2, 1 - 2 ** 53];
const DAYS = ["0001-01-01", "1969-12-31", "2024-02-29", "2024-03-01", "9999-12-31"];
const TIMES = ["2024-02-29T00:00:00Z", "2024-02-29T23:59:59.5Z", "2024-03-01T00:30:00+01:00", "2024-03-01T12:00:00Z"];

const sentence = (most) =>
  fc.array(fc.constantFrom(...WORDS), { minLength: 1, maxLength: most }).map((w) => w.join(" "));
const VALUES = {
  text: fc.constantFrom(...TEXTS),
  team: fc.constantFrom("north", "south", "North"),
  number: fc.constantFrom(...NUMBERS),
  integer: fc.constantFrom(...INTEGERS),
  long: fc.constantFrom("12345678901234567890", "12345678901234567891", "007"),
  flag: fc.boolean(),
  day: fc.constantFrom(...DAYS),
  time: fc.constantFrom(...TIMES),
  note: sentence(12),
  blank: fc.constant(null),
};
const OPERANDS = {
  ...VALUES,
  id: fc.integer({ min: 0, max: 400 }),
  integer: fc.constantFrom(...INTEGERS, ...NUMBERS),
  time: fc.constantFrom(...TIMES, ...DAYS),
  blank: fc.constantFrom(1, "a", true),
};
const name = fc.constantFrom(...Object.keys(OPERANDS));

function rowsFrom(seed) {
  const fields = { ...VALUES, tags: fc.array(fc.constantFrom(...WORDS, ...TEXTS), { maxLength: 3 }) };
  const row = fc.record(Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, fc.option(value)])));
  // The ids run against the file's order, which is what breaks ties.
  return fc.sample(fc.noBias(row), { seed, numRuns: 400 }).map((values, at) => ({ id: 400 - at, ...values }));
}

const comparison = name.chain((column) => {
  const [one, several] = [OPERANDS[column], fc.array(fc.option(OPERANDS[column]), { maxLength: 4 })];
  const tests = { eq: one, ne: one, gt: one, gte: one, lt: one, lte: one, in: several, notIn: several };
  const each = Object.entries({ ...tests, isNull: fc.boolean() }).map(([key, value]) => fc.record({ [key]: value }));
  return fc.record({ [column]: fc.oneof(...each) }, { noNullPrototype: true });
});
const { where } = fc.letrec((tie) => ({
  where: fc.oneof(
    { maxDepth: 3 },
    { arbitrary: comparison, weight: 4 },
    fc.record({ not: tie("where") }),
    fc.record({ and: fc.array(tie("where"), { maxLength: 2 }) }),
    fc.record({ or: fc.array(tie("where"), { maxLength: 3 }) }),
  ),
}));
const order = fc.record({ column: name, direction: fc.constantFrom("asc", "desc") });
const text = fc
  .array(
    fc.oneof(
      sentence(2),
      sentence(1),
      sentence(2).map((phrase) => `"${phrase}"`),
    ),
    { minLength: 1, maxLength: 3 },
  )
  .map((parts) => parts.join(" "));
const limit = fc.constantFrom(1, 7, 100);
const inputs = {
  query: fc.record({ where, orderBy: fc.array(order, { maxLength: 3 }), limit }, { requiredKeys: [] }),
  count: fc.record({ where, groupBy: fc.array(name, { maxLength: 3 }), limit }, { requiredKeys: [] }),
  search: fc.record({ text, where, limit }, { requiredKeys: ["text"] }),
};
const LIMITED = { agents: { some: { rows: { not: { team: "south" } }, hide: ["text"] } } };
const seed = Number(process.env.TOOLKERNEL_TEST_SEED ?? 1);

describe.runIf(cluster)("SQLite and PostgreSQL", () => {
  test.each(Object.keys(inputs))("give the same answers to seeded random calls of %s", async (tool) => {
    const { same, sqlite, postgres } = await onBoth(rowsFrom(seed), LIMITED);
    let telling = 0;
    const property = fc.asyncProperty(inputs[tool], fc.constantFrom("all", "some"), async (input, agent) => {
      const { total } = await same(tool, JSON.parse(JSON.stringify(input)), agent);
      if (total > 0) telling++;
    });
    await fc.assert(property, { seed, numRuns: 400, unbiased: true });
    expect(telling).toBeGreaterThan(150);
    const contractIn = ({ kernel }) => kernel.agent("some").describe(`t_${tool}`).contract;
    expect(contractIn(postgres)).toEqual(contractIn(sqlite));
  });

  test("rank alike where most rows have only the common words of a text", async () => {
    // Words as frequent as Zipf's law has it.
    const word = fc.noBias(fc.nat(1000)).map((share) => `w${"bcd"[share % 3]}${"z".repeat(30 ** (share / 1000))}`);
    const words = (most) => fc.array(word, { minLength: 1, maxLength: most }).map((all) => all.join(" "));
    const rows = fc.sample(fc.noBias(words(10)), { seed, numRuns: 3000 }).map((note, id) => ({ id, note }));
    const { same } = await onBoth(rows);
    const narrow = fc.constantFrom({ id: { lt: 30 } }, { id: { gt: 1000 } });
    const input = fc.record({ text: words(8), where: narrow, limit }, { requiredKeys: ["text"] });
    const property = fc.asyncProperty(input, async (asked) => void (await same("search", { ...asked })));
    await fc.assert(property, { seed, numRuns: 100, unbiased: true });
  });

  test("page through the same rows", async () => {
    const both = await onBoth(rowsFrom(seed));
    async function pages({ data }, cursor) {
      const page = await data("query", { orderBy: { column: "text", direction: "desc" }, limit: 100, cursor });
      return [page.total, page.results, ...(page.nextCursor ? await pages({ data }, page.nextCursor) : [])];
    }
    const found = await pages(both.postgres);
    expect(found).toEqual(await pages(both.sqlite));
    expect(found).toHaveLength(8);
  });

  test("find rows of the same similarity, under conditions and limits", async () => {
    const settings = { ...LIMITED, similar: ["note"] };
    const { sqlite, postgres } = await onBoth(rowsFrom(seed), settings, { embedder: (await toyEndpoint()).settings });
    for (const [at, condition] of fc.sample(where, { seed, numRuns: 40 }).entries()) {
      const given = [{ text: "late refund", where: JSON.parse(JSON.stringify(condition)) }, at % 2 ? "all" : "some"];
      const scores = async ({ call }) => (await call("similar", ...given)).data?.results.map(({ score }) => score);
      expect(await scores(postgres)).toEqual((await scores(sqlite))?.map((score) => expect.closeTo(score, 3)));
    }
  });

  test("hold a table of a thousand columns alike", async () => {
    const valueAt = (row, at) => (at % 2 ? (row * at) / 7 : `${"v".repeat(22)}${(row + at) % 3}`);
    const names = Array.from({ length: 999 }, (_, at) => `f${at}`);
    const rows = [1, 2, 3, 4, 5, 6].map((id) => ({
      ...Object.fromEntries(names.map((f, at) => [f, valueAt(id, at)])),
      id,
    }));
    const { same } = await onBoth(rows, { indexes: [names.slice(0, 40), ["f1", "f901"]] });
    const condition = { f3: { gt: 1 }, not: { f998: valueAt(4, 998) } };
    expect((await same("query", { where: condition, orderBy: ["f500", "f201"] })).total).toBe(3);
    expect((await same("count", { groupBy: names.filter((_, at) => at % 11 === 0) })).groups).toBe(6);
    expect((await same("search", { text: valueAt(1, 0), where: condition })).total).toBe(3);
  });

  test("hold values alike that are too long for an index entry, a lexeme or a tsvector", async () => {
    const distinct = (count) => Array.from({ length: count }, (_, at) => `w${(at * 7919).toString(36)}`).join(" ");
    const [key, word] = [distinct(2000), "ж".repeat(900)];
    const notes = [
      `${distinct(150_000)} needle thread`,
      `${"needle hay ".repeat(30_000)} needle thread`,
      `thread needle ${word} ${"x".repeat(5000)}`,
      `${word}ж`,
      "倉庫".repeat(9000),
    ];
    const rows = Array.from({ length: 400 }, (_, at) => ({
      id: at === 0 ? key : `r${at}`,
      tag: at === 1 ? key : `t${at}`,
      note: notes[at] ?? "hay",
    }));
    const { same } = await onBoth(rows, { search: ["note"], indexes: [["tag", "id"]] });
    const select = ["id"];
    expect((await same("query", { where: { or: [{ id: key }, { tag: key }] }, select })).total).toBe(2);
    await same("query", { orderBy: { column: "note", direction: "desc" }, select });
    const last = `w${(149_999 * 7919).toString(36)}`;
    for (const [text, total] of Object.entries({ '"needle thread"': 2, [word]: 1, [last]: 1, 倉庫: 1, absent: 0 })) {
      expect((await same("search", { text, select })).total).toBe(total);
    }
  });

  test("take the largest conditions and texts, and refuse the same answers as too large", async () => {
    const characters = Array.from({ length: 1000 }, (_, at) => String.fromCodePoint(0x4e00 + at)).join("");
    const note = (id) => (id === 299 ? characters : "word ".repeat(2000));
    const rows = Array.from({ length: 300 }, (_, id) => ({ id, at: TIMES[id % 4], note: note(id) }));
    const { same } = await onBoth(rows, {}, { limits: { reply: 200_000 } });
    const days = Array.from({ length: 990 }, (_, at) => new Date(1.7e12 + at * 864e5).toISOString().slice(0, 10));
    const lists = [{ at: { in: days } }, ...new Array(9).fill({ id: { in: days.map((_, at) => -1 - at) } })];
    expect((await same("count", { where: { or: lists } })).total).toBe(300);
    expect((await same("search", { text: characters, select: ["id"] })).total).toBe(1);
    expect((await same("query", { limit: 10 })).results).toHaveLength(10);
    for (const limit of [25, 300]) expect((await same("query", { limit })).error.code).toBe("too_large");
    expect((await same("search", { text: "word", limit: 100 })).error.code).toBe("too_large");
  });
});
