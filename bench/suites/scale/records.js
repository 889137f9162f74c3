// Things in any number, and real records.

import { readFileSync } from "node:fs";
import { parse } from "csv-parse/sync";
import { publicPath } from "../../harness/public-data.js";

export const many = (count, make) => Array.from({ length: count }, (_, n) => make(n));
export const named = (count, make) => Object.fromEntries(many(count, make));

/** Gives the last answer. */
export async function inTurn(count, act) {
  for (let n = 0; n < count - 1; n++) await act(n);
  return act(count - 1);
}

const made = new Map();

/** About 450 bytes each, as JSON. */
export function records(count) {
  if (!made.has(count)) {
    const rows = parse(readFileSync(publicPath("datasets/birdstrikes.csv")), { columns: true, to: count });
    const recordOf = (n) => ({
      id: `strike_${n}`,
      ...rows[n % rows.length],
      speed: n % 350,
      email: `pilot.${n}@example.com`,
    });
    made.set(count, many(count, recordOf));
  }
  return made.get(count);
}
