import { once } from "node:events";
import { createConnection, createServer } from "node:net";
import pg from "pg";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { WRITING } from "../../src/store/postgres/migrations.ts";
import { APPLY, valuesOf } from "../../src/store/postgres/rows.ts";
import { codeOf, openKernel, times, write } from "../support/kernel.ts";
import { freePort, sql } from "../support/postgres.js";
import { postgresForFile } from "../support/stores.ts";
import { connect, entry, things } from "./connect.ts";

const postgres = await postgresForFile();

/** Stands between a store and the server. `tamper(bytes, sockets)` sees what is sent, and returns true to keep it back. */
async function relayTo(location) {
  const url = new URL(location);
  const port = Number(url.port);
  const sockets = [];
  const relay = {};
  const server = createServer((client) => {
    const upstream = createConnection(port, "127.0.0.1");
    sockets.push(...[client, upstream].map((socket) => socket.on("error", () => {})));
    client.on("data", (bytes) => relay.tamper?.(bytes, { client, upstream }) || upstream.write(bytes));
    upstream.pipe(client);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  url.port = server.address().port;
  return Object.assign(relay, { url: url.href });
}

async function otherSession(location) {
  const client = new pg.Client(location);
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

const waiting = async (location) => (await sql(location, "SELECT 1 FROM pg_locks WHERE NOT granted")).length;

describe.runIf(postgres)("a PostgreSQL store", () => {
  test("is made once by nodes that start together", async () => {
    const location = await postgres.newDatabase();
    await times(6, () => connect(location));
    expect(await sql(location, "SELECT version FROM toolkernel.format")).toEqual([{ version: 1 }]);
  });

  test("needs no more than its two schemas", async () => {
    const url = new URL(await postgres.newDatabase());
    await sql(url.href, "CREATE ROLE modest LOGIN");
    for (const name of ["toolkernel", "toolkernel_jobs"])
      await sql(url.href, `CREATE SCHEMA ${name} AUTHORIZATION modest`);
    url.username = "modest";
    const { one } = await connect(url.href);
    await one.transact((tx) => tx.put(things, "a", 1));
    expect(await one.get(things, "a")).toBe(1);
  });

  test.each([
    ["a newer release's", "CREATE TABLE toolkernel.format AS SELECT 999 AS version", "Upgrade toolkernel"],
    ["another program's", "CREATE TABLE toolkernel.orders (id int)", "another program's"],
  ])("refuses %s schema", async (_, made, why) => {
    const location = await postgres.newDatabase();
    await sql(location, `CREATE SCHEMA toolkernel; ${made}`);
    await expect(connect(location)).rejects.toThrow(why);
  });

  test("refuses a database that is not UTF-8, and a clock that is far from the server's", async () => {
    await expect(connect(await postgres.newDatabase("ENCODING LATIN1 TEMPLATE template0"))).rejects.toThrow("UTF8");
    const location = await postgres.newDatabase();
    vi.setSystemTime(Date.now() + 600_000);
    onTestFinished(() => vi.useRealTimers());
    await expect(connect(location)).rejects.toThrow("its clock and this machine's differ");
  });

  test("says where it could not connect, and never shows the password", async () => {
    const place = `127.0.0.1:${await freePort()}/state`;
    const messageFor = (url) => connect(url).catch(({ message }) => message);
    expect(await messageFor(`postgres://me:hunter2@${place}`)).toMatch(
      new RegExp(`^The store postgres://${place} cannot be opened.*ECONNREFUSED [\\d.:]+$`),
    );
    expect(await messageFor(`postgres://me:hunter#2@${place}`)).not.toContain("hunter");
  });

  test("needs TOOLKERNEL_KEY", async () => {
    await expect(openKernel({ store: postgres.url }, { env: {} })).rejects.toThrow("TOOLKERNEL_KEY, the same on every");
  });

  test("carries a change of status, and a revoked token, to every node", async () => {
    const config = {
      store: await postgres.newDatabase(),
      operators: [write("pay")],
      agents: { a: { allow: ["pay"] } },
    };
    const nodes = await times(3, () => openKernel(config));
    const { id, token } = await nodes[0].tokens.create({ role: "agent", name: "a" });
    const seen = () =>
      times(3, async (n) => [nodes[n].agent().list().length, (await nodes[n].authenticate(token))?.role]);
    await expect.poll(seen).toEqual(Array(3).fill([1, "agent"]));
    await nodes[1].setStatus("pay", "disabled");
    await nodes[2].tokens.revoke(id);
    await expect.poll(seen).toEqual(Array(3).fill([0, undefined]));
  });

  test("does not let a follower pass an entry that commits late", async () => {
    const location = await postgres.newDatabase();
    const { one } = await connect(location);
    const { cursor } = await one.changes(undefined, 10);
    const slow = await otherSession(location);
    await slow.query("BEGIN");
    await slow.query(APPLY.text, valuesOf({ entries: [{ space: "one", entry: entry("call_1") }] }));
    await one.append(entry("call_2"));
    const followed = one.changes(cursor, 10);
    await expect.poll(() => waiting(location)).toBe(1);
    await slow.query("COMMIT");
    expect((await followed).results).toEqual([entry("call_1"), entry("call_2")]);
  });

  test("takes the lock from a node that falls silent while it holds it", async () => {
    const location = await postgres.newDatabase();
    const relay = await relayTo(location);
    const [silent, other] = [(await connect(relay.url)).one, (await connect(location)).one];
    await other.transact((tx) => [1, 2, 3].map((n) => tx.put(things, String(n), n + 1)));
    const holding = new Promise((resolve) => {
      relay.tamper = (bytes) => bytes.includes("COMMIT") && !resolve();
    });
    const last = (tx, id) => (tx.get(things, String(id)) ? last(tx, tx.get(things, String(id))) : id);
    const lost = silent.transact((tx) => tx.put(things, "lost", last(tx, 1))).catch(({ message }) => message);
    await holding;
    await other.transact((tx) => tx.put(things, "a", 1));
    expect([await lost, await other.get(things, "lost")]).toEqual([expect.stringContaining("PostgreSQL"), undefined]);
  });

  test("never lets a commit that was given up on land after a later one", async () => {
    const location = await postgres.newDatabase();
    const relay = await relayTo(location);
    const { one } = await connect(relay.url);
    let deliver;
    relay.tamper = (bytes, { client, upstream }) => {
      if (!bytes.includes("given up")) return false;
      const ended = new Promise((resolve) => upstream.unpipe().resume().on("close", resolve));
      deliver = () => upstream.end(bytes) && ended;
      return client.destroy();
    };
    await expect(one.transact((tx) => tx.put(things, "a", "given up"))).rejects.toThrow("PostgreSQL");
    await one.transact((tx) => tx.put(things, "a", "later"));
    await deliver();
    expect(await one.get(things, "a")).toBe("later");
  });

  test("gives back the key and the budget of a write whose admission was committed and not answered", async () => {
    const location = await postgres.newDatabase();
    const relay = await relayTo(location);
    const run = vi.fn(() => "paid");
    const agents = { a: { allow: ["pay"], budgets: [{ unit: "usd", limit: 5 }] } };
    const kernel = await openKernel({ store: relay.url, operators: [write("pay", run, { cost: { usd: 5 } })], agents });
    relay.tamper = (bytes, { client, upstream }) => {
      if (!bytes.includes("open/")) return false;
      relay.tamper = undefined;
      upstream
        .unpipe()
        .resume()
        .once("data", () => client.destroy());
      return false;
    };
    const pay = () => kernel.agent("a").call("pay", {}, { key: "k" });
    const first = await pay();
    expect([codeOf(first), run.mock.calls.length]).toEqual(["unavailable", 0]);
    await expect.poll(async () => (await kernel.agent("a").budgets())[0].used).toBe("0");
    expect([codeOf(await pay()), run.mock.calls.length]).toEqual(["ok", 1]);
  });

  test("keeps a call's entry when a node that never heard of it appends another", async () => {
    const { one } = await connect(await postgres.newDatabase());
    const [adopted, refused] = ["unknown", "refused"].map((status) => entry("call_1", { status }));
    await one.transact((tx) => tx.journal(adopted));
    await one.append(refused);
    await Promise.all([one.append(refused), one.append(entry("call_2")), one.transact(() => {})]);
    expect(await one.entries({}, 9)).toEqual([entry("call_2"), adopted]);
  });

  test("takes a null conversation for none, and fails nobody's commit over it", async () => {
    const store = await postgres.newDatabase();
    const kernel = await openKernel({ store, operators: [write("pay")], agents: { a: { allow: ["pay"] } } });
    const paid = await times(2, (n) => kernel.agent("a").call("pay", { n }, { conversation: n ? null : "c" }));
    expect(paid.map(({ status }) => status)).toEqual(["ok", "ok"]);
    expect(await kernel.entry(paid[1].id)).not.toHaveProperty("conversation");
  });

  test("sends no more writes once the journal has no room, though records still have", async () => {
    const store = await postgres.newDatabase();
    const run = vi.fn();
    const kernel = await openKernel({ store, operators: [write("pay", run)], agents: { a: { allow: ["pay"] } } });
    const pay = async (n) => {
      // As the renewal of a lease does.
      await kernel.records.transact((tx) => tx.put(things, "thing", n)).catch(() => {});
      return (await kernel.agent("a").call("pay", { n })).status;
    };
    await sql(store, "ALTER TABLE toolkernel.calls ADD CONSTRAINT no_room CHECK (false)");
    expect([await pay(1), await pay(2), await pay(3)]).toEqual(["unknown", "refused", "refused"]);
    expect(run).toHaveBeenCalledTimes(1);
    await sql(store, "ALTER TABLE toolkernel.calls DROP CONSTRAINT no_room");
    expect(await pay(4)).toBe("ok");
  });

  test("names the first call to a repeat whose own entry cannot be written", async () => {
    const relay = await relayTo(await postgres.newDatabase());
    const kernel = await openKernel({ store: relay.url, operators: [write("pay")], agents: { a: { allow: ["pay"] } } });
    const pay = () => kernel.agent("a").call("pay", {}, { key: "k" });
    const { id } = await pay();
    relay.tamper = (bytes, { client }) => bytes.includes("replayOf") && client.destroy();
    expect(await pay()).toMatchObject({ id, status: "ok", replayed: true });
  });

  test("fails a commit that waits too long for the lock, and takes the next", async () => {
    const location = await postgres.newDatabase();
    const { one } = await connect(location);
    const other = await otherSession(location);
    await other.query(`BEGIN; SELECT pg_advisory_xact_lock(${WRITING})`);
    await expect(one.transact((tx) => tx.put(things, "a", 1))).rejects.toThrow("timeout");
    await other.query("COMMIT");
    expect(await one.transact((tx) => tx.get(things, "a"))).toBeUndefined();
  });

  test("that falls silent fails a commit, fails the next without waiting for it, and serves again", async () => {
    const relay = await relayTo(await postgres.newDatabase());
    const { one } = await connect(relay.url);
    const put = (value) => one.transact((tx) => tx.put(things, "a", value)).catch(({ message }) => message);
    await put(1);
    relay.tamper = () => true;
    expect([await put(2), await put(3)]).toEqual([
      expect.stringContaining("timeout"),
      "PostgreSQL: the server does not answer",
    ]);
    relay.tamper = undefined;
    await expect.poll(() => put(4)).toBeUndefined();
    expect(await one.get(things, "a")).toBe(4);
  });

  test("that crashes gets back the entries that it had not yet written, and a follower misses none", async () => {
    const location = await postgres.newDatabase();
    const { one } = await connect(location);
    await times(100, (n) => one.append(entry(`call_${n}`)));
    const { cursor } = await one.changes(undefined, 1000);
    await one.append(entry("call_last"));
    await postgres.crash();
    await postgres.start();
    await one.transact(() => {});
    expect(await one.count({}, 1000)).toBe(101);
    expect((await one.changes(cursor, 1000)).results).toContainEqual(entry("call_last"));
  });

  test("that is down has calls refused and nothing sent, and serves again once it is back", async () => {
    const run = vi.fn(() => "paid");
    const config = { store: await postgres.newDatabase(), operators: [write("pay", run)] };
    const kernel = await openKernel({ ...config, agents: { a: { allow: ["pay"] } } });
    const pay = (key) => kernel.agent("a").call("pay", {}, { key });
    await pay("before");
    await postgres.crash();
    const refused = await pay("during");
    await postgres.start();
    expect([refused.status, refused.error, run.mock.calls.length]).toEqual([
      "refused",
      expect.objectContaining({ code: "unavailable", retryable: true, message: expect.stringContaining("PostgreSQL") }),
      1,
    ]);
    await expect.poll(async () => codeOf(await pay("during"))).toBe("ok");
    expect([(await pay("before")).replayed, run.mock.calls.length]).toEqual([true, 2]);
  });
});
