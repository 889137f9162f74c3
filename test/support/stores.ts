import { afterAll, beforeAll } from "vitest";
import { available } from "./paths.ts";

const databases = new Map();

/** The config that puts a kernel on the store under test: SQLite, unless TOOLKERNEL_TEST_STORE=postgres. */
export async function storeFor(folder) {
  const cluster = process.env.TOOLKERNEL_TEST_CLUSTER;
  if (!cluster) return {};
  const { newDatabase } = await import("./postgres.js");
  if (!databases.has(folder)) databases.set(folder, newDatabase(cluster));
  return { store: await databases.get(folder) };
}

/** A cluster that runs for as long as the test file does; undefined when PostgreSQL is not installed. */
export async function postgresForFile({ pgvector = false } = {}) {
  const { hasPgvector, hasPostgres, newDatabase, startPostgres } = await import("./postgres.js");
  if (!available(pgvector ? "PostgreSQL with pgvector" : "PostgreSQL", pgvector ? hasPgvector : hasPostgres))
    return undefined;
  const cluster = { newDatabase: (options) => newDatabase(cluster.url, options) };
  // The log is written late, so that a crash loses whatever a commit did not wait for.
  beforeAll(
    async () =>
      void Object.assign(cluster, await startPostgres({ fsync: "off", wal_writer_delay: "10s" }, { pgvector })),
  );
  afterAll(() => cluster.close());
  return cluster;
}
