// Writes one snapshot as one SQLite file. Nobody reads the file until it is whole, so it needs no journal.

import { hash } from "node:crypto";
import { basename } from "node:path";
import { messageOf } from "../../../core/failure.ts";
import type { Progress } from "../../../core/outcome.ts";
import { connectSqlite, type Sqlite, type SqlValue } from "../../../store/sqlite/driver.ts";
import { type Column, freeName, type Snapshot, textsOf, type Value, type View } from "../columns.ts";
import type { Load } from "../engine.ts";
import { findColumn, InputError } from "../filter.ts";
import { type Data, readData } from "../read/file.ts";
import { indexedText } from "../text-query.ts";
import { type Layout, planViews } from "../views.ts";
import { column, eachRow, sqlFor } from "./sql.ts";

const AFFINITY: Partial<Record<Column["type"], string>> = { integer: "INTEGER", boolean: "INTEGER", number: "REAL" };
const MOST_ENUM_VALUES = 25;
const LONGEST_ENUM_VALUE = 60;

type Stage = (share: number) => void;

async function fillRows(db: Sqlite, data: Data, { columns, id, generated }: Layout, salt: string, progress: Stage) {
  const typed = columns.map(({ place, type }) => `${column(place)} ${AFFINITY[type] ?? "TEXT"}`);
  db.exec(`DROP TABLE IF EXISTS rows; CREATE TABLE rows (${typed.join()})`);
  // The rowid is the row's number in the file, so that a message can name it.
  const insert = db.prepare(
    `INSERT INTO rows (rowid, ${columns.map(({ place }) => column(place)).join()}) VALUES (?${",?".repeat(columns.length)})`,
  );
  // Moving columns, or adding one in which this row has no value, leaves its id as it was.
  const byName = data.columns.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const idOf = (values: Value[]) => {
    const fields = byName.map(({ name, place }) => values[place] !== null && [name, values[place]]).filter(Boolean);
    return hash("sha256", salt + JSON.stringify(fields)).slice(0, 16);
  };
  for await (const batch of data.rows(progress)) {
    for (const { number, values } of batch) {
      if (generated) values.push(idOf(values));
      insert.run(number, ...values);
    }
  }
  const name = column(id.place);
  db.exec(`CREATE INDEX by_${name} ON rows (${name})`);
  if (!generated) return;
  db.exec(`UPDATE rows SET ${name} = ${name} || '-' || copy FROM (
      SELECT rowid AS twin, row_number() OVER (PARTITION BY ${name} ORDER BY rowid) AS copy FROM rows
    ) WHERE copy > 1 AND rows.rowid = twin`);
}

/** Why the column cannot identify rows, if it cannot. */
function flawOfId(db: Sqlite, { name, place }: Column): string | undefined {
  const id = column(place);
  const found = db
    .prepare(`SELECT ${id} AS id, min(rowid) AS first, max(rowid) AS last FROM rows
      GROUP BY ${id} HAVING count(*) > 1 OR ${id} IS NULL LIMIT 1`)
    .get() as { id: SqlValue; first: number; last: number } | undefined;
  if (!found) return undefined;
  if (found.id === null) return `Row ${found.first} has no value in the column "${name}"`;
  return `Rows ${found.first} and ${found.last} have the same value in the column "${name}"`;
}

async function storeRows(db: Sqlite, data: Data, { settings, salt }: Load, notes: string[], progress: Stage) {
  const { columns } = data;
  const named = settings.id === undefined ? undefined : findColumn(settings.id, columns, "id");
  const own = named ?? columns.find(({ name }) => name === "id") ?? columns.find(({ name }) => /^_?id$/i.test(name));
  if (own) {
    const layout = { columns, id: own, generated: false };
    // Before the long work, so that a mistake in the settings is heard of at once.
    planViews(layout, settings);
    await fillRows(db, data, layout, salt, progress);
    const flaw = flawOfId(db, own);
    if (!flaw) return layout;
    if (named) throw new Error(`${flaw}, which \`id\` names.`);
    notes.push(`${flaw}, so rows are identified by "${freeName("id", columns)}". \`id\` names another column.`);
  }
  const id: Column = { name: freeName("id", columns), place: columns.length, type: "text" };
  const layout = { columns: [...columns, id], id, generated: true };
  planViews(layout, settings);
  await fillRows(db, data, layout, salt, progress);
  return layout;
}

function fillText(db: Sqlite, view: View, lastRow: number, progress: Stage): void {
  const table = `text${view.number}`;
  db.exec(`CREATE VIRTUAL TABLE ${table} USING fts5 (terms, content = '', tokenize = 'ascii')`);
  if (view.searched.length === 0) return;
  const insert = db.prepare(`INSERT INTO ${table} (rowid, terms) VALUES (?, ?)`);
  const places = view.searched.map(({ place }) => place);
  for (const row of eachRow(db, places, view.rows)) {
    insert.run(BigInt(row.rowid), indexedText(textsOf(view.searched, (place) => row[column(place)])));
    if (row.rowid % 1000 === 0) progress(row.rowid / lastRow);
  }
  db.exec(`INSERT INTO ${table} (${table}) VALUES ('optimize')`);
}

/** A column's values in a view, if they are few and short. `repeated` ones make an enum. */
function fewValues(db: Sqlite, view: View, place: number) {
  const parameters: SqlValue[] = [];
  const from = `FROM rows WHERE ${column(place)} IS NOT NULL AND ${sqlFor(view.rows, parameters)}`;
  const select = (sql: string) => db.prepare(sql).all(...parameters) as { value: string }[];
  const values = select(`SELECT DISTINCT ${column(place)} AS value ${from} LIMIT ${MOST_ENUM_VALUES + 1}`);
  if (values.length === 0 || values.length > MOST_ENUM_VALUES) return undefined;
  if (values.some(({ value }) => value.length > LONGEST_ENUM_VALUE)) return undefined;
  const repeated = select(`SELECT 1 ${from} LIMIT 1 OFFSET ${2 * values.length - 1}`).length > 0;
  return { values: values.map(({ value }) => value).sort(), repeated };
}

/** Two values that are probably one, typed twice: `open` and `Open.`. */
function lookalikes(values: string[]): string[] | undefined {
  const plain = values.map((value) => value.normalize("NFKC").toLowerCase().replace(/\.$/, ""));
  const twice = plain.find((value, at) => plain.indexOf(value) !== at);
  return twice === undefined ? undefined : values.filter((_, at) => plain[at] === twice);
}

function listValues(db: Sqlite, view: View, data: Data, { settings }: Load, notes: string[]): void {
  for (const shown of view.columns) {
    const { name, type, place } = shown;
    if (type !== "text" || name === view.id || data.prose.has(place)) continue;
    if (settings.columns[name]?.enum === false) continue;
    const few = fewValues(db, view, place);
    if (few?.repeated) shown.values = few.values;
    const alike = few && lookalikes(few.values)?.map((value) => JSON.stringify(value));
    if (!alike) continue;
    shown.caution = `has values that differ only in spelling (${alike.join(", ")}), and they are counted apart`;
    if (view.number === 0) notes.push(`The column "${name}" ${shown.caution}.`);
  }
}

async function write(db: Sqlite, load: Load, file: string, report: (progress: Progress) => void): Promise<Snapshot> {
  const { settings, key } = load;
  const stage = (message: string, from: number, to: number) => (share: number) =>
    report({ progress: Math.round(from + (to - from) * Math.min(1, share)), total: 100, message });
  const notes: string[] = [];
  const data = await readData(file, settings, { note: (note) => notes.push(note), progress: stage("reading", 0, 25) });
  const layout = await storeRows(db, data, load, notes, stage("storing rows", 25, 55));

  const { columns, id } = layout;
  const filtered = columns.filter((each) => each !== id && each.type !== "json" && !data.prose.has(each.place));
  const indexes = [
    ...filtered.map((each) => [each]),
    ...settings.indexes.map((names) => names.map((name) => findColumn(name, columns, "indexes"))),
  ];
  for (const [number, index] of indexes.entries()) {
    stage("indexing columns", 55, 75)(number / indexes.length);
    const names = index.map(({ place }) => column(place));
    db.exec(`CREATE INDEX IF NOT EXISTS by_${names.join("_")} ON rows (${names.join()})`);
  }
  db.exec("ANALYZE");

  const { views, viewOf } = planViews(layout, settings);
  for (const view of views) {
    const progress = stage("indexing text", 75, 100);
    fillText(db, view, data.rowCount, (share) => progress((view.number + share) / views.length));
    listValues(db, view, data, load, notes);
  }
  return { key, rowCount: data.rowCount, longestRow: data.longestRow, views, viewOf, notes };
}

export async function build(load: Load, file: string, target: string, report: (progress: Progress) => void) {
  const db = connectSqlite(target);
  try {
    db.exec("PRAGMA journal_mode = MEMORY; PRAGMA cache_size = -32000; BEGIN");
    const snapshot = await write(db, load, file, report);
    db.exec("COMMIT");
    return snapshot;
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new Error(
      `${load.settings.dataset === true ? "The added rows" : basename(file)} cannot be loaded. ${messageOf(error)}`,
    );
  } finally {
    db.close();
  }
}
