import { expect, test } from "vitest";
import { movableClock, never, openKernel, read, times, write } from "../support/kernel.ts";
import { scratch } from "../support/paths.ts";

const DAY = 86_400_000;
const config = {
  operators: [read("look"), write("edit"), write("lose", never, { timeout: 5 })],
  agents: { a: { allow: ["*"], confirm: "never" }, b: { allow: ["look"] } },
};

test("an entry has who, what, when, hashes and short previews, and never a whole payload", async () => {
  const kernel = await openKernel(config);
  const { id } = await kernel.agent("a").call("look", { text: "word ".repeat(10_000) }, { conversation: "c1" });
  const entry = await kernel.entry(id);
  expect(entry).toMatchObject({
    agent: "a",
    operator: "look",
    effect: "read",
    status: "ok",
    attempts: 1,
    conversation: "c1",
  });
  expect(entry.inputHash).toMatch(/^[\w-]{22}$/);
  expect(JSON.stringify(entry).length).toBeLessThan(1000);
});

test("it is filtered by agent, operator, status and time, and paged without gaps", async () => {
  const clock = movableClock();
  const kernel = await openKernel(config, { clock });
  await times(7, (n) => kernel.agent("a").call("edit", { n }));
  clock.advance(DAY);
  const since = clock();
  await times(5, (n) => kernel.agent("b").call(n < 2 ? "edit" : "look"));
  const total = async (filter) => (await kernel.calls(filter)).total;
  const filters = [
    { agent: "b" },
    { operator: "edit" },
    { status: "refused" },
    { status: "ok", agent: "b" },
    { since },
    { until: since - 1 },
  ];
  expect(await Promise.all(filters.map(total))).toEqual([5, 9, 2, 3, 5, 7]);
  const ids = [];
  for (let page = await kernel.calls({ limit: 5 }); ; page = await kernel.calls({ limit: 5, before: page.next })) {
    ids.push(...page.results.map(({ id }) => id));
    if (!page.next) break;
  }
  expect(ids).toEqual([...new Set(ids)].sort().reverse());
  expect(ids).toHaveLength(12);
});

test("another process reads an entry as soon as its call is answered, and can follow changes", async () => {
  const folder = scratch();
  const [writer, reader] = [await openKernel(config, { folder }), await openKernel(config, { folder })];
  const { cursor } = await reader.changes();
  const outcomes = [await writer.agent("a").call("look"), await writer.agent("a").call("lose")];
  expect((await reader.entry(outcomes[0].id)).status).toBe("ok");
  const first = await reader.changes(cursor);
  expect(first.results.map(({ status }) => status).sort()).toEqual(["ok", "unknown"]);
  await writer.resolve(outcomes[1].id, "ok");
  expect((await reader.changes(first.cursor)).results).toMatchObject([{ id: outcomes[1].id, status: "ok" }]);
});

test("retention removes old entries, but never a write that is still unknown", async () => {
  const clock = movableClock();
  const kernel = await openKernel({ ...config, journal: { retention: "2d" } }, { clock });
  await Promise.all(["look", "edit", "lose"].map((name) => kernel.agent("a").call(name)));
  clock.advance(3 * DAY);
  await kernel.agent("b").call("look");
  await expect
    .poll(async () => (await kernel.calls()).results.map(({ agent, operator }) => `${agent} ${operator}`))
    .toEqual(["b look", "a lose"]);
});
