// Copies a SQLite store into PostgreSQL: every Space, in one transaction, so that all of it arrives or none does.

import { existsSync } from "node:fs";
import { connectSqlite, isBusy, type Sqlite } from "../files/sqlite.ts";
import { prepared } from "./postgres/database.ts";
import { WRITING } from "./postgres/migrations.ts";
import { APPLY, recordRow, valuesOf } from "./postgres/rows.ts";
import { openSqlite } from "./sqlite/database.ts";

type StoredRecord = { space: string; kind: string; id: Uint8Array; value: string; expires: number | null };
type StoredCall = { space: string; value: string };

// Ids are read as bytes, since some of SQLite's bindings end a text at its first NUL.
const RECORDS = "SELECT space, kind, CAST(id AS BLOB) AS id, value, expires FROM records";
const CALLS = "SELECT space, entry AS value FROM calls ORDER BY seq";
const CHARACTERS_AT_ONCE = 1_000_000;

/** Brings the file to the present format, files its spool, and shuts out every other process. */
async function openAlone(path: string): Promise<Sqlite> {
  if (!existsSync(path)) throw new Error(`There is no store at ${path}.`);
  const database = await openSqlite(path);
  await database.count("", {}, 1).finally(() => database.close());
  const db = connectSqlite(path);
  try {
    db.exec("PRAGMA busy_timeout = 0; PRAGMA locking_mode = EXCLUSIVE; BEGIN IMMEDIATE");
    return db;
  } catch (error) {
    db.close();
    throw isBusy(error) ? new Error(`${path} is in use. Stop every process that has it open.`) : error;
  }
}

async function inParts<Row extends { value: string }>(rows: Iterable<Row>, send: (part: Row[]) => Promise<unknown>) {
  let part: Row[] = [];
  let size = 0;
  let count = 0;
  for (const row of rows) {
    part.push(row);
    count++;
    size += row.value.length;
    if (size < CHARACTERS_AT_ONCE) continue;
    await send(part);
    [part, size] = [[], 0];
  }
  await send(part);
  return count;
}

const recordOf = ({ space, kind, id, value, expires }: StoredRecord) =>
  recordRow({ space, table: kind, id: Buffer.from(id).toString(), value, expiresAt: expires ?? undefined });

const callOf = ({ space, value }: StoredCall) => ({ space, entry: JSON.parse(value), text: value });

export async function moveStore(path: string, url: string): Promise<{ records: number; calls: number }> {
  const db = await openAlone(path);
  const moved = { records: 0, calls: 0 };
  await prepared(url, async (query) => {
    await query(`BEGIN; SELECT pg_advisory_xact_lock(${WRITING})`);
    const used = await query("SELECT FROM toolkernel.records UNION ALL SELECT FROM toolkernel.calls LIMIT 1");
    if (used.length > 0) {
      throw new Error(
        "the database holds a store already, and two cannot be merged. If it has nothing of value, stop its nodes " +
          "and run DROP SCHEMA toolkernel CASCADE.",
      );
    }
    moved.records = await inParts(db.prepare(RECORDS).iterate() as Iterable<StoredRecord>, (part) =>
      query(APPLY, valuesOf({ changes: part.map(recordOf) })),
    );
    moved.calls = await inParts(db.prepare(CALLS).iterate() as Iterable<StoredCall>, (part) =>
      query(APPLY, valuesOf({ entries: part.map(callOf) })),
    );
    await query("ANALYZE toolkernel.records, toolkernel.calls; COMMIT");
  }).finally(() => db.close());
  return moved;
}
