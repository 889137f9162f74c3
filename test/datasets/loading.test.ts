import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { openDataset, TICKETS } from "../support/datasets.ts";
import { toyEndpoint } from "../support/embedders.ts";
import { sql } from "../support/postgres.js";

const ADDED = "7,archived,west,1,2024-05-01T00:00:00Z,false,delta,Brand new row\n";
const health = (kernel) => kernel.sources().find(({ name }) => name === "t").health;
const indexFiles = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((path) => /snapshot-\w+\.db$/.test(path))
    .map((path) => join(folder, path));

const onPostgres = process.env.TOOLKERNEL_TEST_STORE === "postgres";
const tables = (store, pattern) =>
  sql(store, "SELECT oid, oid::regclass::text AS name FROM pg_class WHERE relkind = 'r' AND relname ~ $1", [pattern]);

/** What can be seen of, and done to, the indexes of the engine under test. */
const indexes = onPostgres
  ? {
      identities: async ({ store }) => (await tables(store, "_rows0$")).map(({ oid }) => oid),
      deleted: ({ store }) => sql(store, "DROP SCHEMA toolkernel_datasets CASCADE"),
      async damaged({ store }) {
        for (const { name } of await tables(store, "_(rows0|passages0|vectors)$"))
          await sql(store, `DROP TABLE ${name}`);
      },
      storeText: async ({ store }) => JSON.stringify(await sql(store, "SELECT * FROM toolkernel.records")),
    }
  : {
      identities: ({ folder }) => indexFiles(folder).map((path) => statSync(path).ino),
      deleted: ({ folder }) => rmSync(dirname(indexFiles(folder)[0]), { recursive: true }),
      damaged: ({ folder }) => writeFileSync(indexFiles(folder)[0], "not a database".repeat(500)),
      storeText: ({ folder }) =>
        readdirSync(folder)
          .filter((name) => /^state\.db(-wal)?$/.test(name))
          .map((name) => readFileSync(join(folder, name), "latin1"))
          .join(),
    };

/** The ids of the processes that run SQLite's SQL for the dataset in `folder`. */
const processes = (folder) =>
  execFileSync("ps", ["-ww", "-eo", "pid,args"], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.includes("sqlite/process.js") && line.includes(folder))
    .map((line) => Number.parseInt(line, 10));

test("a changed file is swapped in whole, with its new values offered, and only its changed rows are embedded", async () => {
  const endpoint = await toyEndpoint();
  const { kernel, save, data, ids, call } = await openDataset(
    TICKETS,
    { similar: ["note"] },
    { embedder: endpoint.settings },
  );
  await data("similar", { text: "late" });
  const { nextCursor } = await data("query", { limit: 1 });
  endpoint.texts.length = 0;
  save(TICKETS + ADDED + ADDED.replace("7", "8"));
  const totals = new Set();
  await expect.poll(async () => totals.add((await data("count")).total).has(8)).toBe(true);
  expect(totals).not.toContain(7);
  expect(await ids("query", { where: { state: "archived" } })).toEqual([7, 8]);
  await expect.poll(() => JSON.stringify(kernel.agent("all").describe("t_query").contract)).toContain("archived");
  expect(await ids("similar", { text: "new row", limit: 2 })).toEqual([7, 8]);
  expect(endpoint.texts).toEqual(["Brand new row", "new row"]);
  expect((await call("query", { cursor: nextCursor })).error.message).toMatch(/data has changed/);
});

test("a file that cannot be loaded leaves the last good rows serving, with a warning, until it is mended", async () => {
  const { kernel, save, call, data } = await openDataset(TICKETS);
  save(`${TICKETS}7,"open`);
  await expect.poll(() => health(kernel).reason).toMatch(/t\.csv cannot be loaded.*row 8/);
  expect(await call("count")).toMatchObject({
    data: { total: 6 },
    warnings: [expect.stringContaining("version before")],
  });
  save(TICKETS + ADDED);
  await expect.poll(() => health(kernel).state).toBe("up");
  expect((await data("count")).total).toBe(7);
});

test("a file that is missing at the start is loaded when it appears", async () => {
  const { kernel, save, call } = await openDataset(undefined);
  expect(health(kernel).reason).toMatch(/There is no file/);
  save(TICKETS);
  await expect.poll(async () => (await call("count")).data).toEqual({ total: 6 });
});

test("kernels that share a folder share one index and one embedding, which outlast a restart", async () => {
  const endpoint = await toyEndpoint();
  const more = { embedder: endpoint.settings };
  const first = await openDataset(undefined, {}, more);
  const second = await openDataset(TICKETS, {}, more, first.folder);
  for (const { call } of [first, second])
    await expect.poll(async () => (await call("similar", { text: "x" })).status).toBe("ok");
  const built = await indexes.identities(first);
  await Promise.all([first.kernel.close(), second.kernel.close()]);
  expect(processes(first.folder)).toEqual([]);
  await (await openDataset(TICKETS, {}, more, first.folder)).data("similar", { text: "x" });
  expect(await indexes.identities(first)).toEqual([built[0]]);
  expect(endpoint.texts.filter((text) => text !== "x")).toHaveLength(6);
});

test.each(["deleted", "damaged"])("an index that is %s, and a process that dies, are replaced", async (how) => {
  const { folder, store, call } = await openDataset(TICKETS, {}, { embedder: (await toyEndpoint()).settings });
  await call("similar", { text: "late" });
  await indexes[how]({ folder, store });
  for (const pid of processes(folder)) process.kill(pid, "SIGKILL");
  await expect.poll(async () => (await call("query")).data?.total).toBe(6);
  await expect.poll(async () => (await call("similar", { text: "late" })).data?.results).toHaveLength(6);
});

test("on SQLite, a query that does not end holds up no other caller, and its process is ended with it", async () => {
  const { folder, call, data } = await openDataset(TICKETS, {}, { store: "state.db" });
  const [stuck] = processes(folder);
  process.kill(stuck, "SIGSTOP");
  const cancel = new AbortController();
  const slow = call("query", {}, "all", { signal: cancel.signal });
  expect((await data("count", {}, "some")).total).toBe(6);
  cancel.abort();
  expect((await slow).error.code).toBe("cancelled");
  await expect.poll(() => processes(folder)).not.toContain(stuck);
});

test("a dataset's process inherits neither the key nor a database's URL", async () => {
  vi.stubEnv("DATABASE_URL", "postgres://ops:open-sesame@127.0.0.1/state").stubEnv("HARMLESS", "kept");
  onTestFinished(() => void vi.unstubAllEnvs());
  const { folder } = await openDataset(TICKETS, {}, { store: "state.db" });
  const shown = execFileSync("ps", ["eww", "-p", String(processes(folder)[0])], { encoding: "utf8" });
  expect(["HARMLESS=kept", "open-sesame", "TOOLKERNEL_KEY"].map((text) => shown.includes(text))).toEqual([
    true,
    false,
    false,
  ]);
});

test("while the embedder is down only similar fails, and it recovers by itself", async () => {
  const endpoint = await toyEndpoint();
  endpoint.answer = (response) => response.writeHead(500).end("no model");
  const { call, data } = await openDataset(TICKETS, { breaker: { cooldown: "50ms" } }, { embedder: endpoint.settings });
  expect((await call("similar", { text: "late" })).error).toMatchObject({
    code: "unavailable",
    message: expect.stringContaining("no model"),
  });
  expect((await data("search", { text: "late" })).total).toBe(2);
  endpoint.answer = undefined;
  await expect.poll(async () => (await call("similar", { text: "late" })).status).toBe("ok");
});

test("rows with no id of their own get ids that outlast changes to other rows", async () => {
  const { save, ids, data } = await openDataset("name,n\nann,1\nbob,2\nbob,2\n");
  const before = await ids("query");
  expect(new Set(before).size).toBe(3);
  save("n,name,more\n0,new,x\n1,ann,\n2,bob,\n2,bob,\n");
  await expect.poll(async () => (await ids("query")).slice(1)).toEqual(before);
  expect((await data("query", { where: { id: before[0] } })).results).toMatchObject([{ name: "ann" }]);
});

test("an id column that repeats is kept as data, unless the settings insist on it", async () => {
  const content = "id,n\n1,1\n1,2\n";
  const { results } = await (await openDataset(content)).data("query");
  expect(results).toEqual([1, 2].map((n) => ({ _id: expect.any(String), id: 1, n })));
  expect(health((await openDataset(content, { id: "id" })).kernel).reason).toMatch(/Rows 2 and 3 have the same value/);
});

test("added rows are seen by the next call, replace by id, and outlast the cache", async () => {
  const settings = { dataset: true, columns: { price: "number" } };
  const { kernel, folder, store, data } = await openDataset(undefined, settings);
  expect(await data("query")).toEqual({ results: [], total: 0 });
  const rows = kernel.dataset("t");
  const ids = await rows.add([{ id: "a", price: 1, tags: ["red"] }, { id: "b", price: 2 }, { price: 3 }]);
  await rows.add([{ id: "a", price: 10, tags: ["green"] }]);
  expect((await data("search", { text: "green" })).results).toMatchObject([{ id: "a", price: 10, tags: ["green"] }]);
  expect(await rows.remove([ids[2], "nobody"])).toBe(1);
  await expect(
    rows.add([
      { id: "c", price: 1 },
      { id: "d", price: "cheap" },
    ]),
  ).rejects.toThrow(/rows\[1\] has "cheap"/);
  expect((await data("count")).total).toBe(2);

  await kernel.close();
  await indexes.deleted({ folder, store });
  const [again, beside] = [
    await openDataset(undefined, settings, {}, folder),
    await openDataset(undefined, settings, {}, folder),
  ];
  expect(await again.ids("query")).toEqual(["a", "b"]);
  await again.kernel.dataset("t").add([{ id: "c" }]);
  await expect.poll(() => beside.ids("query")).toEqual(["a", "b", "c"]);
});

test("rows cannot be added to a file", async () => {
  await expect((await openDataset(TICKETS)).kernel.dataset("t").add([{ id: 9 }])).rejects.toThrow(/read from a file/);
});

test("added rows are encrypted in the store", async () => {
  const { kernel, folder, store, data } = await openDataset(undefined, { dataset: true });
  await kernel.dataset("t").add([{ id: "row-1", note: "a private remark" }]);
  expect((await data("count", { where: { note: { gt: "a p", lt: "a q" } } })).total).toBe(1);
  await kernel.close();
  const stored = await indexes.storeText({ folder, store });
  expect(stored).toContain("t/row-1");
  expect(stored).not.toContain("private remark");
});

test("a call to a dataset that never loaded is told why, if its agent may see all of the data", async () => {
  const content = "id,day\n1,01/02/2024\n";
  const agents = { all: { allow: ["t_*"] }, some: { allow: ["t_query"] } };
  const { call } = await openDataset(content, {}, { agents });
  expect((await call("count")).error.message).toMatch(/"01\/02\/2024".*dateOrder/);
  expect((await call("count", {}, "some")).error.message).not.toContain("2024");

  const limited = await openDataset(content, { agents: { some: { hide: ["day"] } } });
  expect((await limited.call("count", {}, "some")).error.message).toMatch(
    /cannot be loaded, and an admin can see why.$/,
  );
  expect(health(limited.kernel).reason).toContain("dateOrder");
});
