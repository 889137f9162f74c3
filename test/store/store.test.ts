// What the kernel relies on, on every database.

import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { mirror, table } from "../../src/core/records.ts";
import { movableClock, times } from "../support/kernel.ts";
import { postgresForFile } from "../support/stores.ts";
import { connect, entry, newFile, things } from "./connect.ts";

const postgres = await postgresForFile();
const stores = [["SQLite", newFile], ...(postgres ? [["PostgreSQL", postgres.newDatabase]] : [])];

describe.each(stores)("records on %s", (_, newStore) => {
  test("are changed atomically from several connections", async () => {
    const location = await newStore();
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
    const { one } = await connect(await newStore());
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
    const { one, two } = await connect(await newStore());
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

  test("may have any id, of any length", async () => {
    const { one } = await connect(await newStore());
    const long = randomBytes(4000).toString("hex");
    const ids = ["", "B", "a", "a\u0000", "a\u0000b", "a\u0001", "a\u0002", "b'\\", `x${long}`, "\uff5e", "😀"];
    await one.transact((tx) => ids.toReversed().map((id) => tx.put(things, id, id)));
    expect(await one.list(things)).toEqual(ids.map((id) => ({ id, value: id })));
    expect([await one.get(things, `x${long}`), await one.get(things, `x${long}y`)]).toEqual([`x${long}`, undefined]);
    await one.transact((tx) => ["\ud800", "\ud801"].map((id) => tx.put(things, id, 1)));
    expect(await one.get(things, "\ud800")).toBe(1);
  });

  test("are read as another connection left them, however many reads depend on each other", async () => {
    const location = await newStore();
    const [here, there] = [(await connect(location)).one, (await connect(location)).one];
    const link = (store, ids) => store.transact((tx) => ids.map((id, n) => tx.put(things, id, ids[n + 1] ?? null)));
    const follow = (tx, id) => (id ? id + follow(tx, tx.get(things, id)) : "");
    await link(here, [..."abcdef"]);
    await link(there, [..."afedcb"]);
    await here.transact((tx) => tx.put(things, "path", follow(tx, "a")));
    expect(await there.transact((tx) => tx.get(things, "path"))).toBe("afedcb");
    await there.transact((tx) => tx.delete(things, "e"));
    expect(await here.transact((tx) => follow(tx, "a"))).toBe("afe");
  });

  test("expire", async () => {
    const clock = movableClock();
    const { one } = await connect(await newStore(), clock);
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
    const location = await newStore();
    const [here, there] = [(await connect(location)).one, (await connect(location)).one];
    const watched = table("watched", { watched: true });
    const mirrors = [await mirror(here, watched), await mirror(there, watched)];
    await here.transact((tx) => tx.put(watched, "a", 1));
    expect(mirrors.map(({ values }) => values.get("a"))).toEqual([1, undefined]);
    await there.poll();
    expect(mirrors[1].values.get("a")).toBe(1);
  });
});

describe.each(stores)("the journal on %s", (_, newStore) => {
  test("holds each call once, in its last state, apart from other Spaces", async () => {
    const { one, two } = await connect(await newStore());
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

  test("is filtered by any text, and paged from either end", async () => {
    const { one } = await connect(await newStore());
    const odd = `\u0000${randomBytes(4000).toString("hex")}`;
    await times(6, (n) => one.append(entry(`call_${n}`, n % 2 ? { resource: odd, status: "failed" } : { agent: "b" })));
    const ids = async (query) => (await one.entries(query, 2)).map(({ id }) => id.slice(5)).join("");
    expect([
      await ids({ resource: odd }),
      await ids({ resource: `${odd}x` }),
      await ids({ status: "failed", before: "call_5" }),
      await ids({ agent: "b", status: "ok", order: "oldest", after: "call_0" }),
      await ids({ status: "failed", agent: "a" }),
      await ids({ status: "failed", operator: "o", agent: "b" }),
      await ids({ operator: "o", agent: "b" }),
      await one.count({}, 4),
    ]).toEqual(["53", "", "31", "24", "53", "", "42", 4]);
  });

  test("is pruned of old calls, except those that wait or are unknown", async () => {
    const { one } = await connect(await newStore());
    await times(4, (n) =>
      one.transact((tx) => tx.journal(entry(`call_${n}`, { status: ["pending", "unknown"][n] ?? "ok" }))),
    );
    await one.prune("call_3", 10);
    expect((await one.entries({}, 10)).map(({ id }) => id)).toEqual(["call_3", "call_1", "call_0"]);
  });

  test("shows a follower every entry that several connections write", async () => {
    const location = await newStore();
    const [{ one: follower }, ...writers] = await times(4, () => connect(location));
    let { cursor } = await follower.changes(undefined, 7);
    const written = times(3, async (w) => {
      for (let n = 0; n < 100; n++) await writers[w].one.append(entry(`call_${w}_${n}`));
    });
    const seen = new Set();
    const follow = async () => {
      const page = await follower.changes(cursor, 7);
      for (const { id } of page.results) seen.add(id);
      cursor = page.cursor;
      return seen.size;
    };
    await expect.poll(follow, { interval: 1 }).toBe(300);
    await written;
  });

  test("takes many entries at once and loses none", async () => {
    const location = await newStore();
    const { one, close } = await connect(location);
    await times(20_000, (n) => one.append(entry(`call_${n}`, { input: "x".repeat(100) })));
    await close();
    expect(await (await connect(location)).one.count({}, 1e6)).toBe(20_000);
  });
});
