// `where`, checked against a view's columns and turned into a tree that an engine can run. There is no third truth
// value: a row with no value fails every comparison but `ne`, and `not` matches exactly the other rows.

import { isObject } from "../../core/json.ts";
import { didYouMean } from "../../core/names.ts";
import { type Column, type Comparison, type Condition, tidy, type Value } from "./columns.ts";
import { readDate } from "./read/dates.ts";

export const COMBINERS = ["and", "or", "not"];
export const RANGES: readonly Comparison[] = ["gt", "gte", "lt", "lte"];
export const MOST_VALUES = 1000;
const MOST_CONDITIONS = 200;

/** A mistake in a call's input, or in an admin's `rows`. */
export class InputError extends Error {
  readonly path: string;

  constructor(path: string, message: string) {
    super(message);
    this.path = path;
  }
}

export function findColumn(name: unknown, columns: readonly Column[], path: string): Column {
  const found = columns.find((column) => column.name === name) ?? columns.find((c) => c.name === tidy(String(name)));
  if (found && typeof name === "string") return found;
  const names = columns.map((column) => column.name);
  const known = columns.map((column) => `${JSON.stringify(column.name)} (${column.type})`).join(", ");
  throw new InputError(
    path,
    `no column is named ${show(name)}.${didYouMean(String(name), names)} The columns are ${known}`,
  );
}

export const show = (value: unknown) => (JSON.stringify(value) ?? "nothing").slice(0, 80);

export const testsFor = ({ type }: Column): string[] =>
  type === "json" ? ["isNull"] : ["eq", "ne", "in", "notIn", ...(type === "boolean" ? [] : RANGES), "isNull"];

const EXPECTED = {
  text: "a string",
  integer: "a number",
  number: "a number",
  boolean: "true or false",
  date: "a date such as 2024-01-31",
  datetime: "a date or a time such as 2024-01-31T10:30:00",
  json: "null",
};

function operand(value: unknown, column: Column, path: string): string | number {
  const { type, zoned, blank } = column;
  if (typeof value === "number" && Number.isFinite(value) && (type === "number" || type === "integer" || blank))
    return value;
  if (typeof value === "boolean" && (type === "boolean" || blank)) return Number(value);
  if (typeof value === "string" && type === "text") return tidy(value);
  if (typeof value === "string" && type.startsWith("date") && /^\d{4}-\d\d-\d\d/.test(value)) {
    const moment = readDate(value, "dmy");
    if (moment?.zoned && type === "datetime" && !zoned && !/(Z|[-+]00:?00)$/.test(value)) {
      throw new InputError(path, "this column's times have no time zone, so give one with no offset");
    }
    if (moment && (type === "datetime" || !moment.timed)) return moment.value;
  }
  throw new InputError(path, `expected ${EXPECTED[type]}, since the column's type is ${type}, but got ${show(value)}`);
}

/** Among times, a date stands for its whole day, and all of that day's times sort before the date and a "U". */
const isWholeDay = (value: Value, { type }: Column) => type === "datetime" && String(value).length === 10;

function range(test: Comparison, value: string | number, column: Column): Condition {
  const end = isWholeDay(value, column) && (test === "gt" || test === "lte");
  return { test, place: column.place, value: end ? `${value}U` : value };
}

function among(given: unknown[], column: Column, path: string): Condition {
  const { place, values: known } = column;
  const isNull = (value: unknown) => value === null || (typeof value === "string" && tidy(value) === "");
  const values = given.filter((value) => !isNull(value)).map((value) => operand(value, column, path));
  const unknown = known && values.find((value) => !known.includes(String(value)));
  if (unknown !== undefined) {
    throw new InputError(path, `no row has ${show(unknown)}. The column's values are ${known?.map(show).join(", ")}`);
  }
  const days = values.filter((value) => isWholeDay(value, column));
  const exact = values.filter((value) => !isWholeDay(value, column));
  const of = days.map(
    (day): Condition => ({ test: "and", of: [range("gte", day, column), range("lte", day, column)] }),
  );
  if (exact.length > 0) of.push({ test: "in", place, values: exact });
  if (given.some(isNull)) of.push({ test: "null", place });
  return { test: "or", of };
}

function compare(test: string, value: unknown, column: Column, path: string): Condition {
  const negated = (of: Condition, negate: boolean): Condition => (negate ? { test: "not", of } : of);
  if (!testsFor(column).includes(test)) {
    throw new InputError(path, `expected one of ${testsFor(column).join(", ")} for a column of type ${column.type}`);
  }
  if (test === "eq" || test === "ne") return negated(among([value], column, path), test === "ne");
  if (test === "isNull") {
    if (typeof value !== "boolean") throw new InputError(path, "expected true or false");
    return negated({ test: "null", place: column.place }, !value);
  }
  if (test !== "in" && test !== "notIn") return range(test as Comparison, operand(value, column, path), column);
  if (!Array.isArray(value) || value.length > MOST_VALUES) {
    throw new InputError(path, `expected an array of at most ${MOST_VALUES} values`);
  }
  return negated(among(value, column, path), test === "notIn");
}

/** Throws an `InputError`. Adds each column that it reads to `used`. */
export function parseFilter(where: unknown, columns: readonly Column[], root: string, used?: Set<Column>): Condition {
  let conditions = 0;
  let values = 0;
  function parse(given: unknown, path: string): Condition {
    if (!isObject(given)) throw new InputError(path, `expected an object of conditions, but got ${show(given)}`);
    const of = Object.entries(given).flatMap(([key, value]): Condition[] => {
      const here = `${path}.${key}`;
      if (++conditions > MOST_CONDITIONS) throw new InputError(root, `has more than ${MOST_CONDITIONS} conditions`);
      if (key === "not") return [{ test: "not", of: parse(value, here) }];
      if (key === "and" || key === "or") {
        if (!Array.isArray(value) || value.length > MOST_CONDITIONS) {
          throw new InputError(here, `expected an array of at most ${MOST_CONDITIONS} conditions`);
        }
        return [{ test: key, of: value.map((item, at) => parse(item, `${here}[${at}]`)) }];
      }
      const column = findColumn(key, columns, path);
      used?.add(column);
      if (Array.isArray(value)) throw new InputError(here, 'to match any of several values, write { "in": [...] }');
      if (!isObject(value)) return [among([value], column, here)];
      const tests = Object.entries(value);
      if (tests.length === 0) throw new InputError(here, `expected one of ${testsFor(column).join(", ")}`);
      values += tests.flat(2).length;
      if (values > 10 * MOST_VALUES) throw new InputError(root, `has more than ${10 * MOST_VALUES} values`);
      return tests.map(([test, item]) => compare(test, item, column, `${here}.${test}`));
    });
    return { test: "and", of };
  }
  return parse(where, root);
}
