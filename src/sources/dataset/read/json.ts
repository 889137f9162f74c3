// JSON and JSON Lines: an array of objects, objects one after another, or one object that holds the array. The text
// is cut at the end of each row as it arrives, so that a large file is never in memory whole.

import { messageOf } from "../../../core/failure.ts";
import { isExact, isObject, type JsonObject, nestsDeeperThan, parseJson, stringifyJson } from "../../../core/json.ts";
import { tidy } from "../columns.ts";
import type { DatasetSettings } from "../settings.ts";
import { type Cell, LONGEST_ROW, type Reading, type Row, type Table } from "./table.ts";
import { readText } from "./text.ts";

export const DEEPEST_ROW = 64;

/** Each object at the top of the text, or of an array there. */
async function* objectsIn(pieces: AsyncIterable<string>): AsyncGenerator<{ objects: JsonObject[]; listed: boolean }> {
  let [count, depth, carried] = [0, 0, ""];
  let [quoted, escaped, listed, open] = [false, false, false, false];
  for await (const piece of pieces) {
    const objects: JsonObject[] = [];
    let start = 0;
    for (let at = 0; at < piece.length; at++) {
      const char = piece[at] as string;
      if (quoted) {
        quoted = escaped || char !== '"';
        escaped = !escaped && char === "\\";
      } else if (char === "{") {
        if (depth++ === 0) start = at;
      } else if (depth > 0) {
        quoted = char === '"';
        if (char !== "}" || --depth > 0) continue;
        objects.push(parseRow(carried + piece.slice(start, at + 1), ++count));
        carried = "";
      } else if (char === (open ? "]" : "[")) {
        [open, listed] = [!open, true];
      } else if (!/[\s,]/.test(char)) {
        const found = JSON.stringify(piece.slice(at, at + 20));
        throw new Error(`Row ${count + 1} should be a JSON object, but begins ${found}.`);
      }
    }
    if (depth > 0) carried += piece.slice(start);
    if (carried.length > LONGEST_ROW) {
      throw new Error(`Row ${count + 1} is over 64 MB. Save a large table as a bare array, or as JSON Lines.`);
    }
    yield { objects, listed };
  }
  if (depth > 0 || open) throw new Error(`It ends in the middle of the JSON, at row ${count + 1}.`);
  if (count === 0 && !listed) throw new Error("It is empty.");
}

function parseRow(text: string, number: number): JsonObject {
  try {
    const row = parseJson(text) as JsonObject;
    if (nestsDeeperThan(row, DEEPEST_ROW)) throw new Error(`it nests more than ${DEEPEST_ROW} deep`);
    return row;
  } catch (error) {
    throw new Error(`Row ${number} cannot be read as JSON: ${messageOf(error)}`);
  }
}

/** The rows of a file that is one object. */
function unwrap(whole: JsonObject, key: string | undefined): JsonObject[] {
  const lists = Object.keys(whole).filter((name) => Array.isArray(whole[name]) && whole[name].every(isObject));
  const full = lists.filter((name) => (whole[name] as unknown[]).length > 0);
  const [only, other] = full.length > 0 ? full : lists;
  if (key === undefined ? other !== undefined : !lists.includes(key)) {
    throw new Error(`Set \`table\` to the key that holds the rows: ${lists.join(", ") || "none holds a list"}.`);
  }
  const chosen = key ?? only;
  if (chosen !== undefined) return whole[chosen] as JsonObject[];
  const values = Object.values(whole);
  if (values.length > 1 && values.every(isObject)) {
    throw new Error(
      "It is one object of objects, which could be rows by id, columns by name or a single row. " +
        "Save it as an array of rows, or as JSON Lines.",
    );
  }
  return [whole];
}

/** Calls `put` with each field. Objects are spread over columns such as `address.city`, unless declared `json`. */
export function spreadFields(
  row: JsonObject,
  declared: DatasetSettings["columns"],
  put: (name: string, cell: Cell) => void,
  prefix = "",
): void {
  for (const [key, value] of Object.entries(row)) {
    const name = prefix + tidy(key);
    if (value === null || value === undefined) put(name, null);
    else if (declared[name]?.type === "json" || Array.isArray(value)) put(name, { json: stringifyJson(value) });
    else if (isObject(value)) spreadFields(value, declared, put, `${name}.`);
    else if (typeof value !== "string") put(name, value as number | boolean);
    else if (isExact(row, key)) put(name, value);
    else put(name, tidy(value) ? { quoted: tidy(value) } : null);
  }
}

export function readJson(path: string, settings: DatasetSettings, reading: Reading): Table {
  const names: string[] = [];
  const places = new Map<string, number>();
  let number = 0;
  function toRow(object: JsonObject): Row {
    const cells: Cell[] = new Array(names.length).fill(null);
    number++;
    spreadFields(object, settings.columns, (name, cell) => {
      if (!places.has(name)) places.set(name, names.push(name) - 1);
      const place = places.get(name) as number;
      if (cells[place] != null) throw new Error(`Row ${number} has two fields that are both named "${name}".`);
      cells[place] = cell;
    });
    return { number, cells };
  }

  async function* batches() {
    // A lone object may be a wrapper around the rows, which is known only at the end.
    let lone: JsonObject[] | undefined = /\.(jsonl|ndjson)$/i.test(path) ? undefined : [];
    for await (const { objects, listed } of objectsIn(readText(path, settings.encoding, reading.progress))) {
      const rows = lone?.concat(objects) ?? objects;
      lone = lone && !listed && rows.length <= 1 ? rows : undefined;
      if (!lone) yield rows.map(toRow);
    }
    if (lone?.[0]) yield unwrap(lone[0], settings.table).map(toRow);
  }
  return { names, batches: batches(), typed: false, semicolons: false };
}
