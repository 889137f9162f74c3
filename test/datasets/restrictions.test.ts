import { expect, test } from "vitest";
import { openDataset, TICKETS } from "../support/datasets.ts";
import { toyEndpoint } from "../support/embedders.ts";

const NORTH = { agents: { some: { rows: { team: "north" }, hide: ["secret"] } } };
const HIDDEN = /secret|alpha|beta|gamma|south|escalated|merger/;

test("an agent's limits hold in all four tools, in their schemas and in their errors", async () => {
  const { kernel, call, data, ids } = await openDataset(TICKETS, NORTH, { embedder: (await toyEndpoint()).settings });
  const everything = { or: [{ id: { gte: 0 } }, { not: { team: "north" } }] };
  const answers = [
    await data("query", { where: everything }, "some"),
    await data("count", { where: everything, groupBy: "state" }, "some"),
    await data("search", { text: "refund alpha merger" }, "some"),
    await data("similar", { text: "merger team gamma" }, "some"),
  ];
  expect(answers.map(({ total, results }) => [total, results.length])).toEqual([
    [4, 4],
    [4, 2],
    [1, 1],
    [null, 4],
  ]);
  expect(await ids("query", { where: { id: { in: [1, 5] } } }, "some")).toEqual([1]);
  expect(await data("count", { where: { state: "open", id: 5 } }, "some")).toEqual({ total: 0 });
  const errors = [
    await call("query", { where: { nothing: 1 } }, "some"),
    await call("count", { where: { state: "lost" } }, "some"),
  ];
  const listed = kernel
    .agent("some")
    .list()
    .filter(({ source }) => source === "t")
    .map(({ contract }) => contract);
  expect(JSON.stringify([answers, errors, listed])).not.toMatch(HIDDEN);

  for (const input of [{ where: { secret: "alpha" } }, { select: ["secret"] }, { orderBy: "secret" }]) {
    expect((await call("query", input, "some")).error.message).toMatch(/no column is named "secret"/);
  }
  expect((await call("count", { groupBy: "secret" }, "some")).error.code).toBe("invalid_input");
  expect(await ids("search", { text: "gamma" }, "all")).toHaveLength(2);
});

test("what is hidden from an agent changes none of its ranks or scores", async () => {
  const embedder = (await toyEndpoint()).settings;
  const other = TICKETS.replace("alpha", "late ".repeat(50)).replace("merger team", "printer printer");
  const answers = [];
  for (const content of [TICKETS, other]) {
    const { data } = await openDataset(content, NORTH, { embedder });
    answers.push([
      await data("search", { text: "late printer" }, "some"),
      await data("similar", { text: "late" }, "some"),
    ]);
  }
  expect(answers[1]).toEqual(answers[0]);
});

test("* limits every agent that is not named, and a worker has its root's limits", async () => {
  const { kernel, data } = await openDataset(TICKETS, {
    agents: { all: {}, "*": { columns: ["team"], rows: { id: 5 } } },
  });
  expect((await data("count", {}, "all")).total).toBe(6);
  const worker = await kernel.agent("some").spawn({ allow: ["t_query"] });
  expect((await worker.call("t_query", {})).data).toEqual({ results: [{ team: "south" }], total: 1 });
});

test.each([
  [{ some: { hide: ["secrets"] } }, /agents\.some\.hide.*Did you mean secret/],
  [{ some: { rows: { teams: "north" } } }, /agents\.some\.rows.*Did you mean team/],
  [{ smoe: { hide: ["secret"] } }, /smoe/],
])("misspelt limit %# is a load error, and so opens nothing", async (agents, message) => {
  await expect(openDataset(TICKETS, { agents })).rejects.toThrow(message);
});

test("a file that loses a limiting column is not loaded", async () => {
  const { kernel, save, data } = await openDataset(TICKETS, NORTH);
  save(TICKETS.replace("secret", "renamed"));
  await expect.poll(() => kernel.sources().find(({ name }) => name === "t").health.state).toBe("degraded");
  expect(JSON.stringify(await data("query", {}, "some"))).not.toMatch(HIDDEN);
});

test("a limit on dates is never compared as text because of a stray value", async () => {
  const content = "id,day\n1,31/01/2020\n2,15/06/2024\n3,soon\n";
  const agents = { some: { rows: { day: { gte: "2024-01-01" } } } };
  await expect(openDataset(content, { agents })).rejects.toThrow(/agents\.some\.rows.*"day" mixes date values/);
});
