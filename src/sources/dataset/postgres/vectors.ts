// Fills the tables that `similar` reads. A model's vectors are kept for the source, across its snapshots. Each view
// then gets a table of its `passages`, and one of their distinct `vectors`, so that nothing hidden is in its graph.

import { Failure } from "../../../core/failure.ts";
import type { Embedder } from "../../../core/source.ts";
import { placesOf, type Value, type View } from "../columns.ts";
import type { Report, Stoppable } from "../engine.ts";
import { digestOf, embedView, type VectorStore } from "../passages.ts";
import type { Pool } from "../pool.ts";
import { column, sqlFor } from "../sql.ts";
import { pageFor, rowsIn, SCHEMA, type Stored, tableFor } from "./layout.ts";
import { encoded } from "./pgvector.ts";
import type { Tasks } from "./process.ts";
import type { Ask } from "./server.ts";

const PAGE_ROWS = 1000;
/** A vector that is longer does not fit in a page. */
const LONGEST_INLINE = 2000;
/** Fewer vectors are scanned in about the time that a graph takes, and exactly. HNSW takes none that are longer. */
const FEWEST_IN_GRAPH = 10_000;
const LONGEST_IN_GRAPH = 4000;
const MOST_GRAPH_MB = 512;

/** A snapshot's passages under one model. */
export interface Passages {
  id: string;
  /** pgvector's. */
  schema: string;
  /** For each view: how many distinct vectors it has, and their length. */
  views: { count: number; length: number }[];
}

interface Means {
  ask: Ask;
  pool: Pool<Tasks>;
  until: Stoppable;
  embedder: Embedder;
  report: Report;
  signal: AbortSignal;
}

export const changedLength = () =>
  new Failure(`The embedder's vectors have changed length. An admin can drop the schema ${SCHEMA} to embed again.`);

export async function makeCache(ask: Ask, id: string, schema: string): Promise<null> {
  await ask(
    `CREATE TABLE ${tableFor(id, "vectors")} (digest uuid PRIMARY KEY, vector ${schema}.vector, unused timestamptz)`,
  );
  return null;
}

function vectorStore(stored: Stored, id: string, cache: string, { ask, pool, until }: Means): VectorStore {
  const step = pageFor(stored.snapshot.longestRow, PAGE_ROWS);
  return {
    async unembedded(view, after) {
      if (after >= stored.lastRowid || view.embedded.length === 0) return { texts: [], last: undefined };
      const values: Value[] = [after, after + step];
      const rows = await ask(
        `SELECT rowid, ${placesOf(view.embedded).map(column).join()} FROM ${rowsIn(stored)}
          WHERE rowid > ? AND rowid <= ? AND ${sqlFor(view.rows, values)} ORDER BY rowid`,
        { values },
      );
      const passages = await pool.run("passages", [view.embedded, rows], until);
      const missing = await ask<[number]>(
        `WITH given AS (SELECT * FROM unnest($1::integer[], $2::uuid[]) WITH ORDINALITY AS given (rowid, digest, n)),
          added AS (INSERT INTO ${tableFor(id, `passages${view.number}`)} SELECT rowid, digest FROM given)
        SELECT min(n) - 1 FROM given WHERE (SELECT 1 FROM ${cache} AS cache WHERE cache.digest = given.digest) IS NULL
        GROUP BY digest ORDER BY 1`,
        { values: [passages.map(({ rowid }) => rowid), passages.map(({ digest }) => digest)] },
      );
      return { texts: missing.map(([at]) => passages[at]?.text as string), last: after + step };
    },
    store: (texts, vectors) =>
      ask(`INSERT INTO ${cache} (digest, vector) VALUES ${texts.map(() => "(?, ?)").join()} ON CONFLICT DO NOTHING`, {
        values: texts.flatMap((text, at) => [digestOf(text), encoded(vectors[at] as Float32Array)]),
      }),
  };
}

async function gather(ask: Ask, id: string, { number }: View, cache: string, schema: string) {
  const [passages, vectors] = [tableFor(id, `passages${number}`), tableFor(id, `vectors${number}`)];
  await ask(
    `CREATE INDEX ON ${passages} (digest, rowid); CREATE INDEX ON ${passages} (rowid, digest); ANALYZE ${passages}`,
  );
  const wanted = `FROM (SELECT DISTINCT digest FROM ${passages}) AS wanted LEFT JOIN ${cache} USING (digest)`;
  const lengths = await ask<[number | null, number]>(
    `SELECT ${schema}.vector_dims(vector), count(*) ${wanted} GROUP BY 1`,
  );
  if (lengths.some(([length]) => length === null)) throw new Failure("Some vectors were removed meanwhile.");
  if (lengths.length > 1) throw changedLength();
  const [length, count] = (lengths[0] ?? [0, 0]) as [number, number];
  if (count === 0) return { count, length };
  await ask(`CREATE TABLE ${vectors} (digest uuid, vector ${schema}.vector(${length}));
    ALTER TABLE ${vectors} ALTER vector SET STORAGE ${length <= LONGEST_INLINE ? "PLAIN" : "EXTERNAL"};
    INSERT INTO ${vectors} SELECT digest, vector ${wanted}; ALTER TABLE ${vectors} ADD PRIMARY KEY (digest)`);
  await ask(`VACUUM (FREEZE, ANALYZE) ${passages}, ${vectors}`);
  return { count, length };
}

/** Embeds the passages that have no vector in the entry `cacheId`, and makes the tables of the entry `id`. */
export async function makePassages(stored: Stored, id: string, cacheId: string, schema: string, work: Means) {
  const { ask } = work;
  const cache = tableFor(cacheId, "vectors");
  const views: Passages["views"] = [];
  const used: string[] = [];
  for (const view of stored.snapshot.views) {
    const passages = tableFor(id, `passages${view.number}`);
    await ask(`CREATE TABLE ${passages} (rowid integer, digest uuid)`);
    await embedView(stored.snapshot, view, vectorStore(stored, id, cache, work), work);
    views.push(await gather(ask, id, view, cache, schema));
    used.push(`EXISTS (SELECT FROM ${passages} WHERE digest = cache.digest)`);
  }
  // A text that has gone may be back soon, or still be in another node's copy of the file.
  await ask(`UPDATE ${cache} AS cache SET unused = CASE WHEN unused IS NULL THEN now() END
      WHERE (unused IS NOT NULL) = (${used.join(" OR ")});
    DELETE FROM ${cache} WHERE unused < now() - interval '1 day'`);
  return { schema, views };
}

export const needsGraph = ({ count, length }: Passages["views"][number]) =>
  count >= FEWEST_IN_GRAPH && length <= LONGEST_IN_GRAPH;

/** The graph holds half-precision copies. It is built in one backend's own memory: a container has little shared. */
export async function makeGraphs(ask: Ask, { id, schema, views }: Passages): Promise<null> {
  const [[allowedKb] = [0]] = await ask<[number]>(
    "SELECT setting::bigint FROM pg_settings WHERE name = 'maintenance_work_mem'",
  );
  for (const [number, view] of views.entries()) {
    if (!needsGraph(view)) continue;
    const neededKb = Math.ceil((view.count * (2 * view.length + 1000)) / 1024);
    const settings = {
      maintenance_work_mem: Math.max(allowedKb, Math.min(neededKb, MOST_GRAPH_MB * 1024)),
      max_parallel_maintenance_workers: 0,
    };
    await ask(
      `CREATE INDEX IF NOT EXISTS ${id}_graph${number} ON ${tableFor(id, `vectors${number}`)}
        USING hnsw ((vector::${schema}.halfvec(${view.length})) ${schema}.halfvec_ip_ops)`,
      { settings },
    );
  }
  return null;
}
