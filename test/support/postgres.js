// A PostgreSQL cluster of the caller's own, on loopback. The tests and the benchmarks both use it.

import { execFileSync, spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";

const DEBIAN = "/usr/lib/postgresql";
const folders = [
  ...process.env.PATH.split(delimiter),
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")) : []),
];
const isWhole = (folder) => ["initdb", "postgres", "pg_dump"].every((name) => existsSync(join(folder, name)));
const usual = folders.find(isWhole);
export const hasPostgres = usual !== undefined;

/** Where conda-forge's, Debian's and a build from source keep their extensions, from `bin`. */
const extensions = (bin) => ["../share", `/usr/share/postgresql/${basename(dirname(bin))}`, "../share/postgresql"];
const withPgvector = ["/opt/toolkernel-postgres/bin", ...folders].find(
  (bin) => isWhole(bin) && extensions(bin).some((share) => existsSync(resolve(bin, share, "extension/vector.control"))),
);
export const hasPgvector = withPgvector !== undefined;

export async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await new Promise((closed) => server.close(closed));
  return port;
}

/** Runs one query on a connection of its own. */
export async function sql(url, text, values) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  return client
    .query(text, values)
    .then(({ rows }) => rows)
    .finally(() => client.end());
}

/** Makes an empty database on the server at `url`, and gives its URL. */
export async function newDatabase(url, options = "") {
  const name = `test_${randomUUID().slice(0, 8)}`;
  await sql(url, `CREATE DATABASE ${name} ${options}`);
  return new URL(name, url).href;
}

/** PostgreSQL refuses to run as root. */
function account() {
  if (process.getuid() !== 0) return {};
  const id = (flag) => Number(execFileSync("id", [flag, "nobody"]));
  return { uid: id("-u"), gid: id("-g") };
}

/** `settings` are the server's, such as `{ fsync: "off" }`. With `pgvector`, it is an installation that has that. */
export async function startPostgres(settings = {}, { pgvector = false } = {}) {
  const bin = pgvector ? withPgvector : usual;
  if (!bin) throw new Error(`PostgreSQL${pgvector ? " with pgvector" : ""} is not installed. See .ci/install.`);
  const folder = mkdtempSync(join(tmpdir(), "toolkernel-postgres-"));
  const as = { ...account(), cwd: folder };
  if (as.uid) chownSync(folder, as.uid, as.gid);
  const made = spawnSync(
    join(bin, "initdb"),
    ["-D", folder, "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"],
    as,
  );
  if (made.status !== 0) throw new Error(`initdb failed: ${made.error ?? made.stderr}`);
  const port = await freePort();
  const all = { port, listen_addresses: "127.0.0.1", unix_socket_directories: "", max_connections: 300, ...settings };
  const args = ["-D", folder, ...Object.entries(all).flatMap(([name, value]) => ["-c", `${name}=${value}`])];
  const url = `postgres://test@127.0.0.1:${port}/postgres`;
  let server;
  let exited;
  const cluster = {
    url,
    bin,
    get pid() {
      return server.pid;
    },
    async start() {
      server = spawn(join(bin, "postgres"), args, { ...as, stdio: "ignore" });
      exited = once(server, "exit");
      while (!(await sql(url, "SELECT 1").catch(() => false))) {
        if (server.exitCode !== null) throw new Error(`PostgreSQL ended with code ${server.exitCode}`);
        await sleep(50);
      }
    },
    /** An immediate shutdown: nothing is flushed, and the next start recovers as after a crash. */
    async crash() {
      server.kill("SIGQUIT");
      await exited;
    },
    async close() {
      process.off("exit", abandon);
      await cluster.crash();
      rmSync(folder, { recursive: true, force: true });
    },
  };
  const abandon = () => server.kill("SIGQUIT");
  process.on("exit", abandon);
  await cluster.start();
  return cluster;
}
