// A call's input as a request to the engine. The schemas say the same things, but a message made here can name the
// columns, types and values that would have been right. It names only what is in the caller's view.

import { canonicalJson, isObject, type JsonObject } from "../../core/json.ts";
import type { Column, View } from "./columns.ts";
import { digest, type Requests } from "./engine.ts";
import { findColumn, InputError, parseFilter, show } from "./filter.ts";
import { parseText } from "./text-query.ts";

export type Tool = keyof Requests;

export const FIELDS = {
  query: ["where", "select", "orderBy", "limit", "cursor"],
  count: ["where", "groupBy", "limit"],
  search: ["text", "where", "select", "limit"],
  similar: ["text", "where", "select", "limit"],
} as const;

export const LIMITS = {
  query: { usual: 20, most: 1000 },
  count: { usual: 100, most: 1000 },
  search: { usual: 10, most: 100 },
  similar: { usual: 10, most: 100 },
};
export const LONGEST_TEXT = 1000;

/** One call's input, read against one view. Everything throws an `InputError`. */
export class Request {
  readonly #input: JsonObject;
  readonly #view: View;
  /** The columns that it filters, sorts or groups by. */
  readonly #used = new Set<Column>();
  readonly scope: Pick<Requests[Tool], "key" | "view" | "where" | "limit">;

  constructor(tool: Tool, given: unknown, key: string, view: View) {
    const input = given ?? {};
    if (!isObject(input)) throw new InputError("", "expected an object");
    const fields: readonly string[] = FIELDS[tool];
    const extra = Object.keys(input).find((field) => !fields.includes(field));
    if (extra !== undefined) {
      const hint = view.columns.some(({ name }) => name === extra)
        ? " A condition on a column goes inside `where`."
        : "";
      throw new InputError(extra.slice(0, 80), `is not a field.${hint} The fields are ${fields.join(", ")}`);
    }
    const { where, limit = LIMITS[tool].usual } = input;
    if (typeof limit !== "number" || !Number.isInteger(limit) || limit < 1 || limit > LIMITS[tool].most) {
      throw new InputError("limit", `expected an integer from 1 to ${LIMITS[tool].most}`);
    }
    this.#input = input;
    this.#view = view;
    const condition = where === undefined ? undefined : parseFilter(where, view.columns, "where", this.#used);
    this.scope = { key, view: view.number, where: condition, limit };
  }

  get warnings(): string[] {
    return [...this.#used].flatMap(({ name, caution }) => (caution ? `The column "${name}" ${caution}.` : []));
  }

  /** The id comes first, asked for or not. */
  select(): Column[] {
    const { columns, id } = this.#view;
    if (this.#input.select === undefined) return columns;
    const chosen = this.#list("select").map((name) => findColumn(name, columns, "select"));
    if (chosen.length === 0) throw new InputError("select", "expected at least one column");
    return [...new Set([...columns.filter(({ name }) => name === id), ...chosen])];
  }

  groupBy(): Column[] {
    return [...new Set(this.#list("groupBy").map((name) => this.#use(name, "groupBy")))];
  }

  orderBy(): Requests["query"]["orderBy"] {
    return this.#list("orderBy").map((item) => {
      const { column, direction = "asc", ...rest } = isObject(item) ? item : { column: item };
      if (column === undefined || Object.keys(rest).length > 0 || (direction !== "asc" && direction !== "desc")) {
        throw new InputError(
          "orderBy",
          `expected { "column": NAME, "direction": "asc" or "desc" }, but got ${show(item)}`,
        );
      }
      return { place: this.#use(column, "orderBy").place, descending: direction === "desc" };
    });
  }

  text(): string {
    const { text } = this.#input;
    if (typeof text === "string" && text.trim() !== "" && text.length <= LONGEST_TEXT) return text;
    throw new InputError("text", `expected a string of 1 to ${LONGEST_TEXT} characters that is not blank`);
  }

  phrases(): Requests["search"]["text"] {
    return parseText(this.text());
  }

  /** A cursor holds for one list of one snapshot, so paging can neither skip nor repeat a row. */
  cursor(offset: number): string {
    const { key, view, where } = this.scope;
    return `${offset}.${digest(canonicalJson([key, view, where, this.orderBy()])).slice(0, 10)}`;
  }

  offset(): number {
    const { cursor } = this.#input;
    if (cursor === undefined) return 0;
    const offset = Number.parseInt(String(cursor), 10);
    if (Number.isSafeInteger(offset) && offset > 0 && cursor === this.cursor(offset)) return offset;
    throw new InputError(
      "cursor",
      "is not from this `where` and `orderBy`, or the data has changed since. Start again without it",
    );
  }

  #use(name: unknown, field: string): Column {
    const column = findColumn(name, this.#view.columns, field);
    this.#used.add(column);
    return column;
  }

  /** A list of one can be written as that one. */
  #list(field: string): unknown[] {
    const given = this.#input[field];
    const list = given === undefined ? [] : [given].flat();
    if (list.length > this.#view.columns.length) throw new InputError(field, "has more items than there are columns");
    return list;
  }
}
