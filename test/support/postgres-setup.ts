import { hasPgvector, startPostgres } from "./postgres.js";

/** With TOOLKERNEL_TEST_STORE=postgres, every kernel that `openKernel` makes is on this cluster. */
export default async function setup() {
  if (process.env.TOOLKERNEL_TEST_STORE !== "postgres") return undefined;
  const cluster = await startPostgres({ fsync: "off" }, { pgvector: hasPgvector });
  process.env.TOOLKERNEL_TEST_CLUSTER = cluster.url;
  return cluster.close;
}
