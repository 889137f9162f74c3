// Rows that a program adds. They are the user's data, so they are kept in the store; the index is only made from them.

import { randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { RequestError } from "../../core/failure.ts";
import { isObject, type JsonObject, nestsDeeperThan, parseJson, stringifyJson } from "../../core/json.ts";
import { type Records, table, type Vault } from "../../core/records.ts";
import type { SourceHost } from "../../core/source.ts";
import { tidy } from "./columns.ts";
import type { Edition, Feed } from "./feed.ts";
import { interpret, interpretationsFor, isMissingCell } from "./read/convert.ts";
import { DEEPEST_ROW, spreadFields } from "./read/json.ts";
import { MOST_COLUMNS, quote } from "./read/table.ts";
import type { DatasetSettings } from "./settings.ts";

/** Under `<source>/<id>`, as sealed JSON text. */
const ROWS = table<string>("dataset_rows");
/** Under the source's name. `version` is new after each change, and `columns` holds every name that was ever added. */
const HEADS = table<{ version: string; columns: string[] }>("dataset_heads", { watched: true });
const PAGE = 1000;
const LARGEST_ROW = 4_000_000;

export type RowId = string | number;

/** The rows of a source whose `dataset` is `true`. Both methods throw a `RequestError`, and then change nothing. */
export interface DatasetRows {
  /**
   * Stores the rows, each in place of any that has its id, and gives a row with no id a new one. Once it resolves
   * they are safe on disk, and every later call in this process sees them.
   */
  add(rows: readonly object[]): Promise<RowId[]>;
  /** Resolves to how many of the ids had a row. */
  remove(ids: readonly RowId[]): Promise<number>;
}

const isId = (id: unknown): id is RowId =>
  Number.isSafeInteger(id) || (typeof id === "string" && id.length <= 200 && id !== "" && id === tidy(id));

export class AddedRows implements Feed {
  readonly #records: Records;
  readonly #vault: Vault;
  readonly #name: string;
  readonly #settings: DatasetSettings;

  constructor({ records, vault, name }: SourceHost, settings: DatasetSettings) {
    this.#records = records;
    this.#vault = vault;
    this.#name = name;
    this.#settings = settings;
  }

  /** `widened` says that the rows brought a new column. */
  async add(rows: readonly object[]): Promise<{ ids: RowId[]; widened: boolean }> {
    if (!Array.isArray(rows)) throw new RequestError("invalid_input", "Expected an array of rows.");
    const names = new Set<string>();
    const checked = rows.map((row, at) => this.#check(row, `rows[${at}]`, names));
    const version = randomUUID();
    const widened = await this.#records.transact(
      (tx) => {
        const known = tx.get(HEADS, this.#name)?.columns ?? [];
        const columns = [...new Set([...known, ...names])];
        if (new Set([...columns, ...Object.keys(this.#settings.columns)]).size > MOST_COLUMNS) {
          throw new RequestError("invalid_input", `A dataset can have at most ${MOST_COLUMNS} columns.`);
        }
        for (const { id, sealed } of checked) tx.put(ROWS, `${this.#name}/${id}`, sealed);
        tx.put(HEADS, this.#name, { version, columns });
        return columns.length > known.length;
      },
      { durable: true },
    );
    return { ids: checked.map(({ id }) => id), widened };
  }

  remove(ids: readonly RowId[]): Promise<number> {
    if (!Array.isArray(ids) || !ids.every(isId)) throw new RequestError("invalid_input", "Expected an array of ids.");
    const version = randomUUID();
    return this.#records.transact(
      (tx) => {
        const head = tx.get(HEADS, this.#name);
        const held = [...new Set(ids.map((id) => `${this.#name}/${id}`))].filter((id) => tx.get(ROWS, id));
        for (const id of held) tx.delete(ROWS, id);
        if (head && held.length > 0) tx.put(HEADS, this.#name, { ...head, version });
        return held.length;
      },
      { durable: true },
    );
  }

  /** Refuses whatever would make the next load fail. */
  #check(given: unknown, where: string, names: Set<string>): { id: RowId; sealed: string } {
    const refuse = (message: string) => new RequestError("invalid_input", `${where} ${message}.`);
    const { id: idName = "id", columns, decimal, dateOrder } = this.#settings;
    if (!isObject(given) || nestsDeeperThan(given, DEEPEST_ROW))
      throw refuse(`must be an object, at most ${DEEPEST_ROW} deep`);
    const id = given[idName] ?? randomUUID();
    if (!isId(id))
      throw refuse(`needs as its "${idName}" an integer, or up to 200 characters with no space around them`);
    let text: string;
    try {
      text = stringifyJson(id === given[idName] ? given : { ...given, [idName]: id });
    } catch {
      throw refuse("cannot be written as JSON");
    }
    if (text.length > LARGEST_ROW) throw refuse("is larger than 4 MB");
    const own = new Set<string>();
    spreadFields(parseJson(text) as JsonObject, columns, (name, cell) => {
      if (own.has(name)) throw refuse(`has two fields that are both named "${name}"`);
      own.add(name);
      names.add(name);
      const { type, ...spelling } = columns[name] ?? {};
      if (!type || cell === null || (type !== "text" && type !== "json" && isMissingCell(cell))) return;
      const ways = interpretationsFor({ type, decimal, dateOrder, ...spelling });
      const values = ways.map((way) => interpret(cell, way, type)?.value);
      if (values.includes(undefined) || new Set(values).size > 1) {
        throw refuse(`has ${quote(cell)} in "${name}", which is not plainly of the type ${type}`);
      }
    });
    return { id, sealed: this.#vault.seal(text) };
  }

  async present(): Promise<Edition> {
    const head = await this.#records.get(HEADS, this.#name);
    return {
      version: head?.version ?? "",
      file: async (scratch) => {
        await writeFile(scratch, this.#lines());
        return scratch;
      },
      // Rows that arrive meanwhile change the version, and so are loaded next.
      async verify() {},
    };
  }

  async *#lines(): AsyncGenerator<string> {
    yield "[";
    const prefix = `${this.#name}/`;
    for (let after: string | undefined; ; ) {
      const page = await this.#records.list(ROWS, { prefix, after, limit: PAGE });
      yield page.map(({ value }) => `${this.#vault.open(value)}\n`).join("");
      if (page.length < PAGE) break;
      after = page.at(-1)?.id;
    }
    yield "]";
  }

  watch(onChange: () => void): () => void {
    return this.#records.watch(HEADS, onChange);
  }
}
