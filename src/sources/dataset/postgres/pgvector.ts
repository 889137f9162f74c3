// The extension: whether the database has it, and how its types and values are written.

import { bytesOf } from "../../../core/text/vectors.ts";
import type { Server } from "./server.ts";

/** The first with `halfvec`. */
const OLDEST = "0.7";

const STANDING = `SELECT (SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector') AS schema,
  (SELECT has_schema_privilege(extnamespace, 'USAGE') FROM pg_extension WHERE extname = 'vector') AS usable,
  installed_version AS version FROM pg_available_extensions WHERE name = 'vector'`;

/** Few roles may. Of nodes that try together, one does it, and the others wait for that and fail. */
const CREATE = "DO $$ BEGIN CREATE EXTENSION IF NOT EXISTS vector; EXCEPTION WHEN OTHERS THEN END $$";

const AS_ADMIN = "in the store's database, as a superuser";

/** The schema that holds it, quoted; or else why it cannot be used, and what to do. */
export async function findPgvector({ control }: Server): Promise<{ schema: string } | { lacking: string }> {
  const look = async () => (await control<{ schema: string | null; usable: boolean; version: string }>(STANDING))[0];
  let found = await look();
  if (!found) {
    return {
      lacking: `the PostgreSQL server does not have the pgvector extension. Install it there, and run \`CREATE EXTENSION vector\` ${AS_ADMIN}`,
    };
  }
  if (!found.schema) found = await control(CREATE).then(look);
  if (!found?.schema) {
    return {
      lacking: `the pgvector extension is not enabled, and the store's role may not do that. Run \`CREATE EXTENSION vector\` ${AS_ADMIN}`,
    };
  }
  const { schema, usable, version } = found;
  if (version.localeCompare(OLDEST, "en", { numeric: true }) < 0) {
    return {
      lacking: `pgvector is at version ${version}, and ${OLDEST} or later is needed. Install that, and run \`ALTER EXTENSION vector UPDATE\` ${AS_ADMIN}`,
    };
  }
  if (usable) return { schema };
  return { lacking: `the store's role may not use pgvector's schema. Grant it USAGE on the schema ${schema}` };
}

/** A `vector` in its binary form, which the driver sends as it is. */
export function encoded(vector: Float32Array): Buffer {
  const bytes = Buffer.concat([Buffer.alloc(4), bytesOf(vector)]).swap32();
  bytes.writeUInt16BE(vector.length);
  return bytes;
}
