import { appendFileSync, existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { mirror, table } from "../../src/core/records.ts";
import { connectSqlite } from "../../src/store/sqlite/driver.ts";
import { openStore } from "../../src/store/store.ts";
import { movableClock, times } from "../support/kernel.ts";
import { scratch } from "../support/paths.ts";

const things = table("thing");
const entry = (id, more) => ({ id, at: 1, agent: "a", operator: "o", status: "ok", attempts: 1, ...more });
const newFile = () => join(scratch(), "state.db");

async function connect(location, clock = Date.now) {
  const store = await openStore(location, clock);
  let closed;
  const close = () => {
    closed ??= store.close();
    return closed;
  };
  onTestFinished(close);
  return { one: await store.space("one"), two: await store.space("two"), close };
}

describe("records", () => {
  test("are changed atomically from several connections", async () => {
    const location = newFile();
    const stores = await times(3, () => connect(location));
    const seen = await times(300, (n) =>
      stores[n % 3].one.transact(
        (tx) => {
          const count = (tx.get(things, "count") ?? 0) + 1;
          tx.put(things, "count", count);
          return count;
        },
        { durable: n % 2 === 0 },
      ),
    );
    expect([new Set(seen).size, await stores[0].one.get(things, "count")]).toEqual([300, 300]);
  });

  test("of a transaction that throws are dropped, and those that share its commit are kept", async () => {
    const { one } = await connect(newFile());
    const broken = (tx) => {
      tx.put(things, "a", "spoilt");
      tx.journal(entry("call_1"));
      throw new Error("No.");
    };
    const settled = await Promise.allSettled([
      one.transact((tx) => tx.put(things, "a", "kept")),
      one.transact(broken),
      one.transact((tx) => tx.get(things, "a")),
    ]);
    expect(settled.map(({ value, reason }) => value ?? reason?.message)).toEqual([undefined, "No.", "kept"]);
    expect(await one.entry("call_1")).toBeUndefined();
  });

  test("keep any text, are listed in order within bounds, and belong to one Space", async () => {
    const { one, two } = await connect(newFile());
    const value = { text: "nul \u0000 quote ' emoji 😀 lone \ud800" };
    await one.transact((tx) => ["b/2", "a/1", "b/1", "b/é", "c"].map((id) => tx.put(things, id, value)));
    const ids = async (range) => (await one.list(things, range)).map(({ id }) => id);
    expect(await ids({ prefix: "b/" })).toEqual(["b/1", "b/2", "b/é"]);
    expect(await ids({ after: "a/1", before: "c", limit: 2 })).toEqual(["b/1", "b/2"]);
    expect([await one.get(things, "c"), await two.get(things, "c"), await two.list(things)]).toEqual([
      value,
      undefined,
      [],
    ]);
  });

  test("expire", async () => {
    const clock = movableClock();
    const { one } = await connect(newFile(), clock);
    await one.transact((tx) => tx.put(things, "a", 1, tx.now + 60_000));
    clock.advance(61_000);
    expect([
      await one.get(things, "a"),
      await one.list(things),
      await one.transact((tx) => tx.get(things, "a")),
    ]).toEqual([undefined, [], undefined]);
    expect([await one.prune("", 1), await one.prune("", 1)]).toEqual([true, false]);
  });

  test("in a watched table reach a mirror here at once, and elsewhere at its next poll", async () => {
    const location = newFile();
    const [here, there] = [(await connect(location)).one, (await connect(location)).one];
    const watched = table("watched", { watched: true });
    const mirrors = [await mirror(here, watched), await mirror(there, watched)];
    await here.transact((tx) => tx.put(watched, "a", 1));
    expect(mirrors.map(({ values }) => values.get("a"))).toEqual([1, undefined]);
    await there.poll();
    expect(mirrors[1].values.get("a")).toBe(1);
  });
});

describe("the journal", () => {
  test("holds each call once, in its last state, apart from other Spaces", async () => {
    const { one, two } = await connect(newFile());
    await one.transact((tx) => tx.journal(entry("call_1", { status: "pending" })));
    await Promise.all([
      one.transact((tx) => tx.journal(entry("call_1", { resource: "r" }))),
      one.append(entry("call_2")),
      two.append(entry("call_3")),
    ]);
    expect(await one.entries({}, 10)).toEqual([entry("call_2"), entry("call_1", { resource: "r" })]);
    expect([
      await one.count({ status: "pending" }, 10),
      await one.count({ resource: "r" }, 10),
      await two.entry("call_1"),
    ]).toEqual([0, 1, undefined]);
  });

  test("takes many entries at once and loses none", async () => {
    const location = newFile();
    const { one, close } = await connect(location);
    await times(20_000, (n) => one.append(entry(`call_${n}`, { input: "x".repeat(100) })));
    await close();
    expect(await (await connect(location)).one.count({}, 1e6)).toBe(20_000);
  });
});

describe("a SQLite store", () => {
  test("files what a killed process had spooled, even with a torn last line", async () => {
    const location = newFile();
    const spooled = join(`${location}-spool`, "1000-killed.log");
    mkdirSync(`${location}-spool`);
    appendFileSync(spooled, `one\t${JSON.stringify(entry("call_1"))}\n\0\0\0\none\t{"id":"call_2","ag`);
    expect(await (await connect(location)).one.entries({}, 10)).toEqual([entry("call_1")]);
    expect(existsSync(spooled)).toBe(false);
  });

  test("leaves one private file when it is closed", async () => {
    const location = newFile();
    const { one, close } = await connect(location);
    await one.append(entry("call_1"));
    await close();
    expect([readdirSync(`${location}-spool`), existsSync(`${location}-wal`), statSync(location).mode & 0o077]).toEqual([
      [],
      false,
      0,
    ]);
  });

  test("waits for another process's lock without blocking this one", async () => {
    const location = newFile();
    const { one } = await connect(location);
    const other = connectSqlite(location);
    other.exec("BEGIN IMMEDIATE");
    setTimeout(() => other.close(), 100);
    await one.transact((tx) => tx.put(things, "a", 1));
    expect(await one.get(things, "a")).toBe(1);
  });

  test.each([
    ["a newer release's", "PRAGMA application_id = 1953198702; PRAGMA user_version = 999", "Upgrade toolkernel"],
    ["another program's", "CREATE TABLE orders (id)", "another program's"],
  ])("refuses %s file, and leaves it as it was", async (_, sql, why) => {
    const location = newFile();
    const db = connectSqlite(location);
    db.exec(sql);
    await expect(connect(location)).rejects.toThrow(why);
    expect({ ...db.prepare("PRAGMA journal_mode").get() }).toEqual({ journal_mode: "delete" });
    db.close();
  });

  test("refuses a file that is no database", async () => {
    const location = newFile();
    writeFileSync(location, "Some notes, long enough to be read as a header of a database file.".repeat(9));
    await expect(connect(location)).rejects.toThrow(`${location} cannot be opened`);
  });
});
