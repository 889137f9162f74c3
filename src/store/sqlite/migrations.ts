// The store's format. A released migration is never edited: a change is a new one at the end.

import type { Sqlite } from "../../files/sqlite.ts";
import { knownFormat } from "../format.ts";

/** "tkrn", which marks a SQLite file as a toolkernel store. */
const APPLICATION_ID = 0x746b726e;

const MIGRATIONS = [
  `CREATE TABLE records (
     space TEXT NOT NULL, kind TEXT NOT NULL, id TEXT NOT NULL, value TEXT NOT NULL, expires INTEGER,
     PRIMARY KEY (space, kind, id)
   );
   CREATE INDEX records_by_expiry ON records (expires) WHERE expires IS NOT NULL;

   CREATE TABLE calls (
     seq INTEGER PRIMARY KEY AUTOINCREMENT,
     space TEXT NOT NULL, id TEXT NOT NULL, agent TEXT NOT NULL, operator TEXT NOT NULL, status TEXT NOT NULL,
     resource TEXT, parent TEXT, conversation TEXT, entry TEXT NOT NULL
   );
   CREATE UNIQUE INDEX calls_by_id ON calls (space, id);
   -- A column after id lets a query pass over the calls that it does not want without reading their rows.
   CREATE INDEX calls_by_agent ON calls (space, agent, id, status);
   CREATE INDEX calls_by_operator ON calls (space, operator, id, status);
   CREATE INDEX calls_by_status ON calls (space, status, id) WHERE status <> 'ok';
   CREATE INDEX calls_by_operator_agent ON calls (space, operator, agent, id, status);
   CREATE INDEX calls_by_status_agent ON calls (space, status, agent, id) WHERE status <> 'ok';
   CREATE INDEX calls_by_status_operator ON calls (space, status, operator, id, agent) WHERE status <> 'ok';
   CREATE INDEX calls_by_resource ON calls (space, resource, id) WHERE resource IS NOT NULL;
   CREATE INDEX calls_by_parent ON calls (space, parent, id) WHERE parent IS NOT NULL;
   CREATE INDEX calls_by_conversation ON calls (space, conversation, id) WHERE conversation IS NOT NULL;

   CREATE TABLE calls_unfiled (lines TEXT NOT NULL);`,
];

/** How many migrations the file has had. Throws when it is not one that this release can use. */
export function formatOf(db: Sqlite): number {
  const { version, application, tables } = db
    .prepare(
      `SELECT user_version AS version, application_id AS application, (SELECT count(*) FROM sqlite_schema) AS tables
       FROM pragma_user_version, pragma_application_id`,
    )
    .get() as { version: number; application: number; tables: number };
  if (tables > 0 && application !== APPLICATION_ID) throw new Error("it is another program's SQLite database");
  return knownFormat(version, MIGRATIONS.length);
}

export const isCurrent = (db: Sqlite) => formatOf(db) === MIGRATIONS.length;

/** Call it inside a write transaction, so that processes which start together migrate once. */
export function migrate(db: Sqlite): void {
  for (const migration of MIGRATIONS.slice(formatOf(db))) db.exec(migration);
  db.exec(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${MIGRATIONS.length}`);
}
