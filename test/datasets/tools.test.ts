import { expect, test } from "vitest";
import { validatorFor } from "../../src/core/contract/validate.ts";
import { openDataset, TICKETS } from "../support/datasets.ts";
import { toyEndpoint } from "../support/embedders.ts";

test("query gives typed rows with their exact total, and pages through a cut list", async () => {
  const { data, call } = await openDataset(TICKETS);
  expect(await data("query", { where: { state: "open", amount: { gte: 100 } }, select: ["opened", "urgent"] })).toEqual(
    {
      results: [{ id: 1, opened: "2024-01-15T09:00:00Z", urgent: true }],
      total: 1,
    },
  );
  const input = { orderBy: [{ column: "amount", direction: "desc" }], limit: 4 };
  const first = await data("query", input);
  const second = await data("query", { ...input, cursor: first.nextCursor });
  expect([first.total, first.truncated, second.total, second.truncated]).toEqual([6, true, 6, undefined]);
  expect([...first.results, ...second.results].map(({ id }) => id)).toEqual([5, 4, 1, 2, 6, 3]);
  expect((await call("query", { cursor: first.nextCursor })).error.code).toBe("invalid_input");
});

test("a date stands for its whole day among times, and an offset is honoured", async () => {
  const { ids } = await openDataset(TICKETS);
  expect(await ids("query", { where: { opened: "2024-01-15" } })).toEqual([1, 2]);
  expect(await ids("query", { where: { opened: { gt: "2024-01-15", lte: "2024-03-09" } } })).toEqual([3, 4]);
  expect(await ids("query", { where: { opened: "2024-01-16T00:30:00+01:00" } })).toEqual([2]);
});

test("count gives exact totals and groups, and is empty only at zero", async () => {
  const { call, data } = await openDataset(TICKETS);
  expect(await call("count", { where: { urgent: true } })).toMatchObject({ data: { total: 3 }, empty: false });
  expect(await data("count", { groupBy: "team", limit: 1 })).toEqual({
    results: [{ team: "north", count: 4 }],
    total: 6,
    groups: 2,
    truncated: true,
  });
  for (const tool of ["count", "query"]) {
    expect(await call(tool, { where: { id: 99 } })).toMatchObject({ status: "ok", empty: true, data: { total: 0 } });
  }
});

test.each([
  [{ where: { stat: "open" } }, /no column is named "stat". Did you mean state\?.*"amount" \(number\)/],
  [{ where: { or: [{ amount: { gte: "100" } }] } }, /where\.or\[0\]\.amount\.gte.*expected a number/],
  [{ where: { state: "Open" } }, /values are "closed", "escalated", "open"/],
  [{ where: { amount: { above: 1 } } }, /eq, ne, in, notIn, gt, gte, lt, lte, isNull/],
  [{ where: { opened: { gte: "2024-02-30" } } }, /expected a date/],
  [{ where: { or: new Array(150).fill({ id: 1, amount: 1 }) } }, /more than 200 conditions/],
  [{ state: "open" }, /goes inside `where`/],
  [{ select: ["rowid; DROP TABLE rows"] }, /no column is named/],
  [{ limit: 0 }, /from 1 to 1000/],
])("wrong input %# is refused with what would be right", async (input, message) => {
  const outcome = await (await openDataset(TICKETS)).call("query", input);
  expect(outcome).toMatchObject({ status: "refused", error: { code: "invalid_input" } });
  expect(outcome.error.message).toMatch(message);
});

test("search ranks by words, requires phrases, marks snippets and reads Japanese and Korean", async () => {
  const { data, ids } = await openDataset(TICKETS);
  expect(await data("search", { text: "printers jamming", select: ["state"] })).toEqual({
    results: [{ id: 1, state: "open", snippet: "**Printer** **jams** on every second page" }],
    total: 1,
  });
  expect(await data("search", { text: "late package", limit: 1 })).toMatchObject({
    results: [{ id: 2 }],
    total: 2,
    truncated: true,
  });
  expect(await ids("search", { text: '"late refund" package' })).toEqual([5]);
  expect(await ids("search", { text: "refund", where: { team: "north" } })).toEqual([2]);
  for (const text of ["err-4012", "javascript", "java script"]) expect(await ids("search", { text })).toEqual([3]);
  expect((await data("search", { text: "倉庫" })).results[0].snippet).toContain("東京の**倉庫**で");
  expect(await ids("search", { text: "배송" })).toEqual([6]);
  expect(await ids("search", { text: '"alpha printer"' })).toEqual([]);
});

test("a caller's text is never query syntax or SQL", async () => {
  const { ids } = await openDataset(TICKETS);
  for (const text of ['"', "*", "prin*", "terms:", "NEAR(", "^", "'; DROP TABLE rows; --", "\0", "¦", "\ud800"]) {
    expect(await ids("search", { text })).toEqual([]);
  }
  expect((await ids("search", { text: "refund NOT merger" })).sort()).toEqual([2, 5]);
  expect(await ids("query", { where: { note: "' OR 1=1 --" } })).toEqual([]);
});

test("a column that is text only because of a stray value warns whoever sorts by it", async () => {
  const { call, logged } = await openDataset("id,n\n1,9\n2,10\n3,about 5\n");
  expect((await call("query", { orderBy: "n" })).warnings.join()).toMatch(/"n" mixes number values.*sorted as text/);
  expect(logged.join()).toMatch(/Row 4 holds "about 5"/);
});

test("without an embedder, similar is neither offered nor pointed to, and the source says how to get it", async () => {
  const { kernel } = await openDataset(TICKETS, { description: "One row for each support request." });
  const listed = kernel
    .agent("all")
    .list()
    .filter(({ source }) => source === "t");
  expect(listed.map(({ name, effect }) => `${name} ${effect}`)).toEqual([
    "t_count read",
    "t_query read",
    "t_search read",
  ]);
  expect(listed[1].contract.description).toMatch(/^One row for each support request\..*t_count.*t_search/);
  expect(JSON.stringify(listed)).not.toContain("t_similar");
  expect(kernel.sources().find(({ name }) => name === "t").withheld).toMatchObject([
    { reason: expect.stringContaining("embedder") },
  ]);
});

test("similar finds by meaning within a filter, and gives no total", async () => {
  const { data, ids } = await openDataset(TICKETS, { similar: ["note"] }, { embedder: (await toyEndpoint()).settings });
  const found = await data("similar", { text: "reimburse parcel", limit: 2 });
  expect(found).toMatchObject({ results: [{ id: 2, score: expect.any(Number) }, { id: 5 }], total: null });
  expect(await ids("similar", { text: "reimburse parcel", where: { team: "south" } })).toEqual([5, 6]);
});

test("each tool's schemas accept what it accepts and what it returns", async () => {
  const { kernel, data } = await openDataset(TICKETS, {}, { embedder: (await toyEndpoint()).settings });
  const where = { not: { state: { in: ["escalated"] } }, or: [{ amount: null }, { opened: { lt: "2024-03-01" } }] };
  const inputs = {
    query: { orderBy: "id", limit: 1 },
    count: { groupBy: ["urgent"] },
    search: { text: "late" },
    similar: { text: "late" },
  };
  for (const [tool, input] of Object.entries(inputs)) {
    const { contract } = kernel.agent("all").describe(`t_${tool}`);
    expect(validatorFor(contract.input)({ ...input, where }).issues).toBeUndefined();
    expect(validatorFor(contract.input)({ ...input, where: { state: "Open" } }).issues).toBeDefined();
    expect(validatorFor(contract.output)(await data(tool, { ...input, where })).issues).toBeUndefined();
  }
});
