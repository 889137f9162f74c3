// Removes what no node needs, whichever source it was made for. Entries go first, and then the tables that have none.

import { ENTRIES, REAP, UNHELD } from "./catalog.ts";
import { SCHEMA } from "./layout.ts";
import type { Ask, Server } from "./server.ts";

/** A source's latest entry of each kind is kept for its next start, until it seems that there will be none. */
const OUTDATED = `DELETE FROM ${ENTRIES} WHERE id = ANY (ARRAY(
  SELECT id FROM ${ENTRIES} WHERE ${UNHELD} AND (used < now() - interval '30 days' OR EXISTS (
    SELECT FROM ${ENTRIES} AS later WHERE later.description IS NOT NULL AND later.used > entries.used
      AND (later.space, later.source, later.kind) = (entries.space, entries.source, entries.kind)
  )) FOR UPDATE SKIP LOCKED))`;

const ORPHANS = `SELECT split_part(relname, '_', 1), string_agg('${SCHEMA}.' || relname, ', ') FROM pg_class
  WHERE relnamespace = '${SCHEMA}'::regnamespace AND relkind = 'r' AND relname ~ '^t[0-9a-f]{16}_[a-z0-9]+$'
    AND NOT EXISTS (SELECT FROM ${ENTRIES} WHERE id = split_part(relname, '_', 1))
  GROUP BY 1`;

export async function sweep(server: Server, ask: Ask): Promise<void> {
  await ask(`${REAP}; ${OUTDATED}`);
  for (const [id, tables] of await ask<[string, string]>(ORPHANS)) {
    // A frozen node may be in the middle of writing to them.
    await server.end(id);
    // Those that are still being read are left for the next sweep.
    await ask(`DO $$ BEGIN DROP TABLE IF EXISTS ${tables}; EXCEPTION WHEN lock_not_available THEN END $$`, {
      settings: { lock_timeout: "500ms" },
    });
  }
}
