// The rows nearest to a vector. A graph gives only so many neighbours, whatever `where` then does to them, so when
// too few are left the search goes wider, and in the end compares every row that matches.

import type { Value } from "../columns.ts";
import type { Found, Requests } from "../engine.ts";
import { scoreOf } from "../passages.ts";
import { column, sqlFor } from "../sql.ts";
import { rowsIn, type Stored, tableFor } from "./layout.ts";
import { encoded } from "./pgvector.ts";
import type { Ask, Asking } from "./server.ts";
import { changedLength, needsGraph, type Passages } from "./vectors.ts";

/** How many candidates the graph keeps. Only the nearest third are taken, since it misses many among the rest. */
const WIDTHS = [300, 999];

export async function similar(
  ask: Ask,
  stored: Stored,
  { passages: { id, schema, views }, graphed }: { passages: Passages; graphed: boolean },
  { view, where, select, vector, limit }: Requests["similar"],
): Promise<Found> {
  const held = views[view];
  if (!held?.count) return { rows: [], total: 0 };
  if (held.length !== vector.length) throw changedLength();
  const [passages, vectors, rows] = [tableFor(id, `passages${view}`), tableFor(id, `vectors${view}`), rowsIn(stored)];
  const conditions: Value[] = [];
  const matching = where ? `${passages} JOIN ${rows} USING (rowid) WHERE ${sqlFor(where, conditions)}` : passages;
  const values = [encoded(vector), ...conditions];
  const to = `OPERATOR(${schema}.<#>) $1::${schema}.vector`;
  const distances = `SELECT digest, vector ${to} AS distance FROM ${vectors}`;

  /** `near` selects from the vectors, and may look at the passages that are `allowed`. */
  async function among(near: string, shared: boolean, settings?: Asking["settings"]): Promise<Found> {
    const found = await ask(
      `WITH allowed AS ${shared ? "" : "NOT"} MATERIALIZED (SELECT rowid, digest FROM ${matching}),
        near AS MATERIALIZED (${near}), best AS (
          SELECT rowid, min(distance) AS distance FROM near JOIN allowed USING (digest)
          GROUP BY rowid ORDER BY 2, 1 LIMIT ${limit}
        ) SELECT ${select.map(column).join()}, distance FROM best JOIN ${rows} USING (rowid) ORDER BY distance, rowid`,
      { values, settings },
    );
    return { rows: found.map((row) => row.with(-1, scoreOf(-(row.at(-1) as number)))), total: found.length };
  }

  if (graphed && needsGraph(held)) {
    const half = `${schema}.halfvec(${held.length})`;
    for (const width of WIDTHS.filter((each) => each >= 9 * limit)) {
      const near = `${distances} ORDER BY vector::${half} ${to}::${half} LIMIT ${width / 3}`;
      const found = await among(near, false, { "hnsw.ef_search": width, enable_seqscan: "off" });
      if (found.total === limit) return found;
      // So few match that a wider search would not do either.
      if (3 * found.total < limit) break;
    }
  }
  return where ? among(`${distances} WHERE digest IN (SELECT digest FROM allowed)`, true) : among(distances, false);
}
