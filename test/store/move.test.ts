import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { moveStore } from "../../src/store/move.ts";
import { run } from "../support/command-line.ts";
import { codeOf, openKernel, times, write } from "../support/kernel.ts";
import { scratch } from "../support/paths.ts";
import { sql } from "../support/postgres.js";
import { postgresForFile } from "../support/stores.ts";
import { connect, entry, newFile, things } from "./connect.ts";

const postgres = await postgresForFile();

describe.runIf(postgres)("moving a store into PostgreSQL", () => {
  test("keeps keys, spending, approvals and secrets", async () => {
    const folder = scratch();
    const pay = vi.fn(() => "paid");
    const config = {
      operators: [write("pay", pay, { cost: { usd: 2 } }), write("close")],
      agents: { a: { allow: ["*"], confirm: "never", ask: ["close"], budgets: [{ unit: "usd", limit: 3 }] } },
    };
    const before = await openKernel({ ...config, store: ".toolkernel/state.db" }, { folder });
    const paid = await before.agent().call("pay", {}, { key: "k" });
    const waiting = await before.agent().call("close", {});
    await before.secrets.set("crm", "a secret value");
    await before.close();

    const store = await postgres.newDatabase();
    writeFileSync(join(folder, "toolkernel.yaml"), "store: ${DATABASE_URL}");
    const moved = await run(["move-store", "--json"], { cwd: folder, env: { DATABASE_URL: store } });
    expect([moved.code, moved.json.calls]).toEqual([0, 2]);

    const after = await openKernel({ ...config, store }, { folder });
    expect(await after.agent().call("pay", {}, { key: "k" })).toMatchObject({ id: paid.id, replayed: true });
    expect([codeOf(await after.agent().call("pay", {}, { key: "k2" })), pay.mock.calls.length]).toEqual([
      "over_budget",
      1,
    ]);
    expect(after.secrets.list()).toMatchObject([{ name: "crm", readable: true }]);
    await after.approve(waiting.id);
    await expect.poll(async () => (await after.calls({ operator: "close" })).results[0].status).toBe("ok");
  });

  test("copies every Space's records and entries, with their expiry", async () => {
    const [file, url] = [newFile(), await postgres.newDatabase()];
    const old = await connect(file);
    await times(3000, (n) => old.one.append(entry(`call_${n}`, { input: "x".repeat(500) })));
    await old.two.transact((tx) => {
      tx.put(things, "a\u0000b", "\u0000");
      tx.put(things, "brief", 1, tx.now + 600_000);
      tx.journal(entry("call_1"));
    });
    await old.close();
    expect(await moveStore(file, url)).toEqual({ records: 2, calls: 3001 });
    const { one, two } = await connect(url, () => Date.now() + 700_000);
    expect([await one.count({}, 1e6), await two.entries({}, 9), await two.list(things)]).toEqual([
      3000,
      [entry("call_1")],
      [{ id: "a\u0000b", value: "\u0000" }],
    ]);
  });

  test("is refused when the file is missing or in use, or the database has a store", async () => {
    const [file, url] = [newFile(), await postgres.newDatabase()];
    await expect(moveStore(file, url)).rejects.toThrow("There is no store");
    const { one, close } = await connect(file);
    await one.transact((tx) => tx.put(things, "a", 1));
    await expect(moveStore(file, url)).rejects.toThrow("is in use");
    await close();
    await moveStore(file, url);
    await expect(moveStore(file, url)).rejects.toThrow("holds a store already");
  });

  test("and a dump of it, restored elsewhere, serves on", async () => {
    const [from, to] = await times(2, () => postgres.newDatabase());
    await (await connect(from)).one.transact((tx) => [tx.put(things, "a", 1), tx.journal(entry("call_1"))]);
    const input = execFileSync(join(postgres.bin, "pg_dump"), ["--format=custom", "--schema=toolkernel", from]);
    execFileSync(join(postgres.bin, "pg_restore"), ["--no-owner", "--dbname", to], { input });
    const { one } = await connect(to);
    await one.transact((tx) => tx.journal(entry(`call_${tx.get(things, "a") + 1}`)));
    expect(await sql(to, "SELECT id FROM toolkernel.calls ORDER BY seq")).toEqual([{ id: "call_1" }, { id: "call_2" }]);
  });
});
