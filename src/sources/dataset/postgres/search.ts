// Text search, in one statement. PostgreSQL's own ranking takes no account of how rare a word is, so the rank is
// BM25, with the constants and the weights that SQLite's FTS5 uses.

import type { Value } from "../columns.ts";
import type { Found, Requests } from "../engine.ts";
import { column, sqlFor } from "../sql.ts";
import { alternativesOf, type Phrase, placesToRead } from "../text-query.ts";
import { rowsIn, type Stored, tableFor } from "./layout.ts";
import { viewIn } from "./reader.ts";
import type { Ask } from "./server.ts";
import { anyOf, LEXEMES, spaced } from "./terms.ts";

const K1 = 1.2;
const B = 0.75;
/** The weight of a phrase that more than half of the rows have. */
const LEAST_WEIGHT = 1e-6;

/** How often a row has the phrase. It adds one value to `values`. */
function timesOf(phrase: Phrase, values: Value[]): string {
  // `ha ha` is twice in `ha ha ha`, which only the slower way sees.
  if (phrase.includes(phrase[0] as string, 1)) {
    const pattern = `${spaced(phrase.slice(0, 1))}(?=${spaced(phrase.slice(1))})`;
    return `(SELECT count(*) FROM regexp_matches(terms, $${values.push(pattern)}, 'g'))`;
  }
  const needle = spaced(phrase);
  const without = `replace(terms, $${values.push(needle)}, '')`;
  return `(octet_length(terms) - octet_length(${without})) / ${Buffer.byteLength(needle)}`;
}

/** Its rows are of `placesToRead`, and have no snippets yet. */
export async function search(ask: Ask, stored: Stored, request: Requests["search"]): Promise<Found> {
  const { view, where, select, text, limit } = request;
  const { rows: count = 0, terms = 0 } = stored.texts[view] ?? {};
  const phrases = [...text.required, ...alternativesOf(text)];
  if (phrases.length === 0 || count === 0) return { rows: [], total: 0 };

  const values: Value[] = [anyOf(phrases)];
  const times = phrases.map((phrase, at) => `${timesOf(phrase, values)} AS f${at}`);
  const weights = phrases.map((_, at) => {
    const having = `count(*) FILTER (WHERE f${at} > 0)::float8`;
    return `coalesce(nullif(greatest(ln((${count} - ${having} + 0.5) / (${having} + 0.5)), 0), 0), ${LEAST_WEIGHT})`;
  });
  const damping = `${K1} * (${1 - B} + ${B} * size::float8 / ${terms / count || 1})`;
  const score = phrases.map((_, at) => `weight[${at + 1}] * (f${at}::float8 * ${K1 + 1} / (f${at} + ${damping}))`);
  const has = phrases.map((_, at) => `f${at} > 0`);
  const matched = text.required.length > 0 ? has.slice(0, text.required.length).join(" AND ") : has.join(" OR ");
  const rows = rowsIn(stored);
  const matches = where
    ? `MATERIALIZED (SELECT hits.* FROM hits JOIN ${rows} USING (rowid) WHERE (${matched}) AND ${sqlFor(where, values)})`
    : `NOT MATERIALIZED (SELECT * FROM hits WHERE ${matched})`;
  // Joining a long text to nothing unpacks it once, and not once for each phrase.
  const whole = stored.snapshot.longestRow > 1000 ? "terms || ''" : "terms";
  const found = await ask(
    `WITH hits AS MATERIALIZED (
      SELECT rowid, size, ${times.join()} FROM (
        SELECT rowid, size, ${whole} AS terms FROM ${tableFor(stored.id, `text${view}`)}
        WHERE ${LEXEMES} @@ $1::tsquery OFFSET 0
      ) AS candidates
    ), weights AS MATERIALIZED (SELECT ARRAY[${weights.join()}] AS weight FROM hits), matches AS ${matches}, best AS (
      SELECT rowid, ${score.join(" + ")} AS score FROM matches, weights ORDER BY score DESC, rowid LIMIT ${limit}
    ) SELECT ${placesToRead(select, viewIn(stored, view).searched).map(column).join()}, (SELECT count(*) FROM matches)
    FROM best JOIN ${rows} USING (rowid) ORDER BY score DESC, rowid`,
    // The tsvector is only in the index, and a scan of the table would make it again for every row.
    { values, settings: { enable_seqscan: "off" } },
  );
  return { rows: found.map((row) => row.slice(0, -1)), total: (found[0]?.at(-1) as number | undefined) ?? 0 };
}
