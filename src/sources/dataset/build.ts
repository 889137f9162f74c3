// From a file to a snapshot: its rows and their ids, its indexes, and the values that its views show. An engine
// supplies the tables.

import { hash } from "node:crypto";
import { basename } from "node:path";
import { messageOf } from "../../core/failure.ts";
import { type Column, freeName, placesOf, type Snapshot, type Value, type View } from "./columns.ts";
import type { Load, Report } from "./engine.ts";
import { findColumn, InputError } from "./filter.ts";
import { type Data, readData } from "./read/file.ts";
import { column, sqlFor } from "./sql.ts";
import { type Layout, planViews } from "./views.ts";

export interface Tables {
  /** What to select the stored rows from. */
  readonly rows: string;
  /** The table that holds a column. */
  tableOf(place: number): string;
  select<Row>(sql: string, values: Value[]): Promise<Row[]>;
  change(sql: string): Promise<unknown>;
  /** In place of any rows that it has stored before. */
  store(columns: Column[], batches: ReturnType<Data["rows"]>): Promise<void>;
  /** It may be asked for the same index twice. The first that it is asked for is the id's. */
  index(places: number[]): Promise<void>;
  /** The rows and their indexes will not change again. */
  analyze(): Promise<unknown>;
  /** `reached` hears a row's number now and then. */
  indexText(view: View, reached: (rowid: number) => void): Promise<void>;
}

const MOST_ENUM_VALUES = 25;
const LONGEST_ENUM_VALUE = 60;

type Stage = (share: number) => void;

async function fillRows(db: Tables, data: Data, { columns, id, generated }: Layout, salt: string, progress: Stage) {
  // Moving columns, or adding one in which this row has no value, leaves its id as it was.
  const byName = data.columns.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const idOf = (values: Value[]) => {
    const fields = byName.map(({ name, place }) => values[place] !== null && [name, values[place]]).filter(Boolean);
    return hash("sha256", salt + JSON.stringify(fields)).slice(0, 16);
  };
  async function* withIds() {
    for await (const batch of data.rows(progress)) {
      for (const { values } of batch) values.push(idOf(values));
      yield batch;
    }
  }
  await db.store(columns, generated ? withIds() : data.rows(progress));
  await db.index([id.place]);
  if (!generated) return;
  const [name, table] = [column(id.place), db.tableOf(id.place)];
  await db.change(`UPDATE ${table} SET ${name} = ${name} || '-' || nth FROM (
      SELECT rowid AS twin, row_number() OVER (PARTITION BY ${name} ORDER BY rowid) AS nth FROM ${table}
    ) AS twins WHERE nth > 1 AND ${table}.rowid = twin`);
}

/** Why the column cannot identify rows, if it cannot. */
async function flawOfId(db: Tables, { name, place }: Column): Promise<string | undefined> {
  const id = column(place);
  const [found] = await db.select<{ id: Value; first: number; last: number }>(
    `SELECT ${id} AS id, min(rowid) AS first, max(rowid) AS last FROM ${db.rows}
      GROUP BY ${id} HAVING count(*) > 1 OR ${id} IS NULL ORDER BY ${id} NULLS FIRST LIMIT 1`,
    [],
  );
  if (!found) return undefined;
  if (found.id === null) return `Row ${found.first} has no value in the column "${name}"`;
  return `Rows ${found.first} and ${found.last} have the same value in the column "${name}"`;
}

async function storeRows(db: Tables, data: Data, { settings, salt }: Load, notes: string[], progress: Stage) {
  const { columns } = data;
  const named = settings.id === undefined ? undefined : findColumn(settings.id, columns, "id");
  const own = named ?? columns.find(({ name }) => name === "id") ?? columns.find(({ name }) => /^_?id$/i.test(name));
  if (own) {
    const layout = { columns, id: own, generated: false };
    // Before the long work, so that a mistake in the settings is heard of at once.
    planViews(layout, settings);
    await fillRows(db, data, layout, salt, progress);
    const flaw = await flawOfId(db, own);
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

/** A column's values in a view, if they are few and short. `repeated` ones make an enum. */
async function fewValues(db: Tables, view: View, place: number) {
  const parameters: Value[] = [];
  const from = `FROM ${db.rows} WHERE ${column(place)} IS NOT NULL AND ${sqlFor(view.rows, parameters)}`;
  const select = (sql: string) => db.select<{ value: string }>(sql, parameters);
  const values = await select(`SELECT DISTINCT ${column(place)} AS value ${from} LIMIT ${MOST_ENUM_VALUES + 1}`);
  if (values.length === 0 || values.length > MOST_ENUM_VALUES) return undefined;
  if (values.some(({ value }) => value.length > LONGEST_ENUM_VALUE)) return undefined;
  const repeated = (await select(`SELECT 1 ${from} LIMIT 1 OFFSET ${2 * values.length - 1}`)).length > 0;
  return { values: values.map(({ value }) => value).sort(), repeated };
}

/** Two values that are probably one, typed twice: `open` and `Open.`. */
function lookalikes(values: string[]): string[] | undefined {
  const plain = values.map((value) => value.normalize("NFKC").toLowerCase().replace(/\.$/, ""));
  const twice = plain.find((value, at) => plain.indexOf(value) !== at);
  return twice === undefined ? undefined : values.filter((_, at) => plain[at] === twice);
}

async function listValues(db: Tables, view: View, data: Data, { settings }: Load, notes: string[]): Promise<void> {
  for (const shown of view.columns) {
    const { name, type, place } = shown;
    if (type !== "text" || name === view.id || data.prose.has(place)) continue;
    if (settings.columns[name]?.enum === false) continue;
    const few = await fewValues(db, view, place);
    if (few?.repeated) shown.values = few.values;
    const alike = few && lookalikes(few.values)?.map((value) => JSON.stringify(value));
    if (!alike) continue;
    shown.caution = `has values that differ only in spelling (${alike.join(", ")}), and they are counted apart`;
    if (view.number === 0) notes.push(`The column "${name}" ${shown.caution}.`);
  }
}

async function write(db: Tables, load: Load, file: string, report: Report): Promise<Snapshot> {
  const { settings, key } = load;
  const stage = (message: string, from: number, to: number) => (share: number) =>
    report({ progress: Math.round(from + (to - from) * Math.min(1, share)), total: 100, message });
  const notes: string[] = [];
  const data = await readData(file, settings, { note: (note) => notes.push(note), progress: stage("reading", 0, 25) });
  const layout = await storeRows(db, data, load, notes, stage("storing rows", 25, 55));

  const { columns, id } = layout;
  const filtered = columns.filter((each) => each !== id && each.type !== "json" && !data.prose.has(each.place));
  // An engine that cannot make them all makes the first.
  const indexes = [
    ...settings.indexes.map((names) => names.map((name) => findColumn(name, columns, "indexes"))),
    ...filtered.map((each) => [each]),
  ];
  for (const [number, index] of indexes.entries()) {
    stage("indexing columns", 55, 75)(number / indexes.length);
    await db.index(placesOf(index));
  }
  await db.analyze();

  const { views, viewOf } = planViews(layout, settings);
  for (const view of views) {
    const progress = stage("indexing text", 75, 100);
    await db.indexText(view, (rowid) => progress((view.number + rowid / data.rowCount) / views.length));
    await listValues(db, view, data, load, notes);
  }
  return { key, rowCount: data.rowCount, longestRow: data.longestRow, views, viewOf, notes };
}

export async function build(db: Tables, load: Load, file: string, report: Report): Promise<Snapshot> {
  try {
    return await write(db, load, file, report);
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new Error(
      `${load.settings.dataset === true ? "The added rows" : basename(file)} cannot be loaded. ${messageOf(error)}`,
    );
  }
}
