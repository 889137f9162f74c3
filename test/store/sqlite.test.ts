import { appendFileSync, existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { connectSqlite } from "../../src/files/sqlite.ts";
import { connect, entry, newFile, things } from "./connect.ts";

describe("a SQLite store", () => {
  test("files what a killed process had spooled, even with a torn last line", async () => {
    const location = newFile();
    const spooled = join(`${location}-spool`, "1000-killed.log");
    mkdirSync(`${location}-spool`);
    appendFileSync(spooled, `one\tcall_1\t${JSON.stringify(entry("call_1"))}\n\0\0\0\none\tcall_2\t{"id":"call_2","ag`);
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
