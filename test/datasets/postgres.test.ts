// What is particular to datasets on PostgreSQL: nodes that share them, faults, roles and connections.

import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import pg from "pg";
import { describe, expect, onTestFinished, test } from "vitest";
import { openDataset, TICKETS } from "../support/datasets.ts";
import { toyEndpoint } from "../support/embedders.ts";
import { times } from "../support/kernel.ts";
import { available, cli, scratch } from "../support/paths.ts";
import { sql } from "../support/postgres.js";
import { postgresForFile } from "../support/stores.ts";

const cluster = await postgresForFile({ pgvector: true });
const plain = await postgresForFile();

const numbered = (count) => `id,note\n${Array.from({ length: count }, (_, id) => `${id},late\n`).join("")}`;
const sourceOf = (kernel) => kernel.sources().find(({ name }) => name === "t");
const column = async (store, text) => (await sql(store, text)).map((row) => Object.values(row)[0]);
const rowTables = (store) => column(store, "SELECT oid::regclass::text FROM pg_class WHERE relname ~ '_rows0$'");
const sessions = (store, condition) =>
  column(
    store,
    `SELECT pid FROM pg_stat_activity
      WHERE datname = current_database() AND application_name LIKE 'toolkernel dataset%' AND ${condition}`,
  );
const blocked = (store) => sessions(store, "wait_event_type = 'Lock'");

/** Runs `text` and keeps its locks, until the function that it returns is called. */
async function holding(store, text) {
  const client = new pg.Client(store).on("error", () => {});
  await client.connect();
  await client.query(`BEGIN; ${text}`);
  onTestFinished(() => client.end());
  return () => client.query("COMMIT");
}

/** A database that counts loads, each of which waits with its rows stored for as long as advisory lock 1 is held. */
async function watchedDatabase() {
  const store = await cluster.newDatabase();
  await sql(
    store,
    `CREATE SEQUENCE loads;
     CREATE FUNCTION watch() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
       IF current_query() ~ 'USING gin' THEN PERFORM nextval('public.loads'), pg_advisory_xact_lock_shared(1); END IF;
     END $$;
     CREATE EVENT TRIGGER watch ON ddl_command_end EXECUTE FUNCTION watch()`,
  );
  return { store, loads: async () => (await column(store, "SELECT last_value::int FROM loads"))[0] };
}

/** `toolkernel call t_count`, in a process group of its own. */
function countingNode(store) {
  const folder = scratch();
  const config = { store, sources: { t: { dataset: "t.csv" } }, agents: { all: { allow: ["t_*"] } } };
  writeFileSync(join(folder, "t.csv"), TICKETS);
  writeFileSync(join(folder, "toolkernel.yaml"), JSON.stringify(config));
  const args = [cli, "call", "t_count", '{"where": {"state": "open"}}', "--json"];
  const node = spawn(process.execPath, args, { cwd: folder, detached: true, stdio: ["ignore", "pipe", "ignore"] });
  const signal = (name) => process.kill(-node.pid, name);
  onTestFinished(() => void (node.exitCode === null && node.signalCode === null && signal("SIGKILL")));
  return { signal, output: text(node.stdout) };
}

describe.runIf(cluster)("datasets on PostgreSQL", () => {
  test("nodes that start together load and embed once, outside the schema that is backed up", async () => {
    const [{ store, loads }, endpoint] = await Promise.all([watchedDatabase(), toyEndpoint()]);
    const nodes = await times(3, () => openDataset(TICKETS, {}, { store, embedder: endpoint.settings }));
    for (const { data } of nodes) expect((await data("similar", { text: "x" })).results).toHaveLength(6);
    expect(await loads()).toBe(1);
    expect(endpoint.texts.filter((text) => text !== "x")).toHaveLength(6);
    expect(await rowTables(store)).toEqual([expect.stringMatching(/^toolkernel_datasets\./)]);
  });

  test("a node that is killed or frozen in mid-load is taken over, and leaves nothing behind", async () => {
    async function takenOver(how) {
      const { store, loads } = await watchedDatabase();
      const release = await holding(store, "SELECT pg_advisory_xact_lock(1)");
      const node = countingNode(store);
      await expect.poll(() => blocked(store), { timeout: 60_000 }).toHaveLength(1);
      const [unfinished] = await rowTables(store);
      node.signal(how);
      if (how === "SIGKILL") await expect.poll(() => blocked(store)).toEqual([]);
      await release();
      const { data } = await openDataset(TICKETS, {}, { store });
      expect((await data("search", { text: "late" })).total).toBe(2);
      await expect.poll(() => rowTables(store)).not.toContain(unfinished);
      if (how === "SIGSTOP") {
        node.signal("SIGCONT");
        expect(JSON.parse(await node.output)).toMatchObject({ status: "ok", data: { total: 2 } });
      }
      expect([await loads(), (await rowTables(store)).length]).toEqual([2, 1]);
    }
    await Promise.all(["SIGKILL", "SIGSTOP"].map(takenOver));
  }, 120_000);

  test("old snapshots are removed, but not one that a node still serves", async () => {
    const store = await cluster.newDatabase();
    const behind = await openDataset(numbered(1), {}, { store });
    const [served] = await rowTables(store);
    const { save, data } = await openDataset(numbered(2), {}, { store });
    async function change(count) {
      save(numbered(count));
      await expect.poll(async () => (await data("count")).total).toBe(count);
    }
    for (const count of [3, 4]) await change(count);
    await expect.poll(() => rowTables(store)).toHaveLength(3);
    expect((await behind.data("search", { text: "late" })).total).toBe(1);
    expect(await rowTables(store)).toContain(served);
    await behind.kernel.close();
    await change(5);
    await expect.poll(() => rowTables(store)).toHaveLength(2);
  });

  test("Spaces with a source of one name share no rows and no vectors", async () => {
    const [store, endpoint, folder] = [await cluster.newDatabase(), await toyEndpoint(), scratch()];
    writeFileSync(join(folder, "other.csv"), numbered(1));
    const space = (dataset) => ({
      sources: { t: { dataset } },
      agents: { all: { allow: ["t_*"] } },
      embedder: endpoint.settings,
    });
    const spaces = { other: space("other.csv"), twin: space("t.csv") };
    const { kernel } = await openDataset(numbered(2), {}, { store, spaces, embedder: endpoint.settings }, folder);
    const sizeIn = async (each) => (await each.agent("all").call("t_similar", { text: "x" })).data.results.length;
    expect(await Promise.all([kernel, kernel.space("other"), kernel.space("twin")].map(sizeIn))).toEqual([2, 1, 2]);
    expect(await rowTables(store)).toHaveLength(3);
    expect(endpoint.texts.filter((text) => text === "late")).toHaveLength(3);
  });

  test("a role with few rights is told what it lacks, and is served as each is granted", async () => {
    const admin = await cluster.newDatabase();
    const store = admin.replace("test@", "modest@");
    const grant = (text) => sql(admin, text);
    await grant(`CREATE ROLE modest LOGIN; GRANT CREATE ON DATABASE ${new URL(admin).pathname.slice(1)} TO modest;
      CREATE SCHEMA toolkernel_datasets`);
    const more = { store, embedder: (await toyEndpoint()).settings };
    const refused = await openDataset(TICKETS, {}, more);
    expect(sourceOf(refused.kernel).health.reason).toContain("CREATE SCHEMA toolkernel_datasets AUTHORIZATION modest");
    expect((await refused.call("count")).error.message).not.toContain("modest");
    await refused.kernel.close();

    await grant(`ALTER SCHEMA toolkernel_datasets OWNER TO modest;
      REVOKE CREATE, TEMPORARY ON DATABASE ${new URL(admin).pathname.slice(1)} FROM modest, PUBLIC`);
    const { kernel, call, data, logged } = await openDataset(TICKETS, {}, more);
    expect((await data("search", { text: "late" })).total).toBe(2);
    const how = expect.stringMatching(/pgvector.*not enabled.*CREATE EXTENSION vector/);
    expect(sourceOf(kernel)).toMatchObject({ operators: 3, withheld: [{ reason: how }] });
    expect(logged).toContainEqual(how);
    await grant(`CREATE SCHEMA "Extensions"; GRANT USAGE ON SCHEMA "Extensions" TO modest;
      CREATE EXTENSION vector SCHEMA "Extensions"`);
    await expect.poll(async () => (await call("similar", { text: "late" })).data?.results).toHaveLength(6);
  });

  test("slow queries take few connections, hold up nobody else, and end on the server with their calls", async () => {
    const store = await cluster.newDatabase();
    const sources = { t: { dataset: "t.csv" }, u: { dataset: "t.csv" } };
    const more = { sources, agents: { all: { allow: ["*"] } }, operators: { t_count: { timeout: "300ms" } } };
    const { kernel, call, data } = await openDataset(TICKETS, {}, { store, ...more });
    const [id] = await column(store, "SELECT id FROM toolkernel_datasets.entries WHERE source = 't'");
    const release = await holding(store, `LOCK toolkernel_datasets.${id}_rows0`);
    expect((await call("count", { groupBy: "state" })).error.code).toBe("timeout");
    await expect.poll(() => blocked(store)).toEqual([]);

    const cancels = Array.from({ length: 20 }, () => new AbortController());
    const slow = cancels.map(({ signal }) => call("query", {}, "all", { signal }));
    await expect.poll(() => blocked(store)).toHaveLength(4);
    expect((await kernel.agent("all").call("u_query", {})).data.total).toBe(6);
    expect(await blocked(store)).toHaveLength(4);
    for (const cancel of cancels) cancel.abort();
    expect(new Set((await Promise.all(slow)).map(({ error }) => error.code))).toEqual(new Set(["cancelled"]));
    await expect.poll(() => blocked(store)).toEqual([]);
    await release();
    expect((await data("query")).total).toBe(6);
    await kernel.close();
    await expect.poll(() => sessions(store, "true")).toEqual([]);
  });

  test("a large dataset is searched through its graph, and a condition never leaves too few rows", async () => {
    const [store, endpoint] = [await cluster.newDatabase(), await toyEndpoint()];
    const word = (number) => `w${number.toString(26).replace(/\d/g, (digit) => "qrstuvwxyz"[digit])}`;
    const note = (id) => `${id % 2 ? "apple" : "pear"} ${word(id % 97)} x${word(id)}`;
    const content = `id,odd,note\n${Array.from({ length: 10_000 }, (_, id) => `${id},${id % 2},${note(id)}\n`).join("")}`;
    const settings = { timeout: "2m" };
    const { kernel, ids } = await openDataset(content, settings, { store, embedder: endpoint.settings });
    const graphs = "SELECT id FROM toolkernel_datasets.entries WHERE kind = 'graph' AND description IS NOT NULL";
    await expect.poll(() => column(store, graphs), { timeout: 120_000, interval: 200 }).toHaveLength(1);
    for (const id of [1, 4242, 9999]) expect((await ids("similar", { text: note(id) }))[0]).toBe(id);
    // Every row that matches is far from the text.
    const pears = await ids("similar", { text: "apple", where: { odd: 0 }, limit: 100 });
    expect(pears.filter((id) => id % 2 === 0)).toHaveLength(100);
    expect((await ids("similar", { text: "apple", where: { id: { in: [2, 4, 6] } } })).sort()).toEqual([2, 4, 6]);
    // A backend reports its counts when it ends.
    await kernel.close();
    const scans = "SELECT idx_scan::int FROM pg_stat_user_indexes WHERE indexrelname ~ '_graph0$'";
    await expect.poll(async () => (await column(store, scans))[0]).toBeGreaterThanOrEqual(3);
  }, 180_000);

  test("a load that the server's crash cuts short is made again, whole", async () => {
    const { store } = await watchedDatabase();
    const { kernel, call, save } = await openDataset(numbered(1), { breaker: { cooldown: "50ms" } }, { store });
    await holding(store, "SELECT pg_advisory_xact_lock(1)");
    save(numbered(500));
    await expect.poll(() => blocked(store)).toHaveLength(1);
    await cluster.crash();
    await expect.poll(() => sourceOf(kernel).health.reason).toMatch(/PostgreSQL is not available/);
    await cluster.start();
    const totals = new Set();
    const look = async () => totals.add((await call("search", { text: "late" })).data?.total ?? 1);
    await expect.poll(look, { timeout: 50_000 }).toEqual(new Set([1, 500]));
  });

  test("a refused login is told to admins alone, and a crash of the server loses no rows", async () => {
    const admin = await cluster.newDatabase();
    await sql(admin, "CREATE ROLE keeper SUPERUSER LOGIN");
    const store = admin.replace("test@", "keeper:open-sesame@");
    const { call, save, logged } = await openDataset(TICKETS, { breaker: { cooldown: "50ms" } }, { store });
    const total = async () => (await call("search", { text: "late" })).data?.total;
    await sql(admin, "ALTER ROLE keeper NOLOGIN");
    for (const pid of await sessions(admin, "true")) await sql(admin, "SELECT pg_terminate_backend($1, 10000)", [pid]);
    const { error } = await call("query");
    expect(error).toMatchObject({ code: "unavailable", message: "PostgreSQL is not available at present." });
    expect(logged.join()).toMatch(/"keeper" is not permitted to log in/);

    await sql(admin, "ALTER ROLE keeper LOGIN");
    await cluster.crash();
    await cluster.start();
    await expect.poll(total).toBe(2);
    save(numbered(3));
    await expect.poll(total).toBe(3);
    expect(logged.join()).not.toContain("open-sesame");
  });
});

test.runIf(plain)(
  "on a server without pgvector the other tools work, and the source says what to install",
  async ({ skip }) => {
    const store = await plain.newDatabase();
    const found = await sql(store, "SELECT FROM pg_available_extensions WHERE name = 'vector'");
    skip(!available("PostgreSQL without pgvector", found.length === 0));
    const { kernel, data, ids } = await openDataset(TICKETS, {}, { store, embedder: (await toyEndpoint()).settings });
    expect(await ids("query", { orderBy: { column: "amount", direction: "desc" }, limit: 2 })).toEqual([5, 4]);
    expect((await data("count", { groupBy: "team" })).groups).toBe(2);
    expect(await ids("search", { text: '"late refund" package' })).toEqual([5]);
    const reason = expect.stringMatching(/does not have the pgvector extension\. Install it.*CREATE EXTENSION vector/);
    expect(sourceOf(kernel)).toMatchObject({ health: { state: "up" }, withheld: [{ name: "similar", reason }] });
  },
);
