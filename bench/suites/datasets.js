// Datasets, through the library and the gateway, against plain SQL run directly. With no part it runs 100,000 rows; a
// part such as `1000000` gives another size. The part `similar` measures the vector index, and `xquad` the ranking.
// `postgres`, `postgres-1000000`, `postgres-similar` and `postgres-xquad` do the same on a server of the run's own.

import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync, statSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { dot, normalize } from "../../dist/core/text/vectors.js";
import { openEmbedder } from "../../dist/embedders/open.js";
import { embedderSettings } from "../../dist/embedders/settings.js";
import { connectSqlite } from "../../dist/files/sqlite.js";
import { createKernel, defineOperator } from "../../dist/index.js";
import { hasPgvector, newDatabase, sql, startPostgres } from "../../test/support/postgres.js";
import { toolkernel } from "../harness/gateways.js";
import { mcpClient } from "../harness/mcp-client.js";
import { scratchFolder, usage } from "../harness/processes.js";
import { hasPublicData, jsonLines, localEmbedder } from "../harness/public-data.js";
import { drive, interleave } from "../harness/rounds.js";
import { printTable } from "../harness/table.js";

let seed = 1;
function below(count) {
  seed = (seed * 48271) % 2147483647;
  return seed % count;
}

const STATES = ["open", "closed", "closed", "closed", "pending"];
/** Made-up words that the stemmer leaves alone, as frequent as Zipf's law has it. */
const word = (rank) =>
  `w${rank.toString(20).replace(/./g, (digit) => "bcdfghjklmnpqrtvwxzo"[Number.parseInt(digit, 20)])}q`;
const anyWord = () => word(Math.floor(20_000 ** (below(1e6) / 1e6)));

function* csv(count) {
  let text = "id,state,customer,amount,opened,note\n";
  for (let id = 1; id <= count; id++) {
    const opened = new Date(1.6e12 + below(1500) * 864e5).toISOString().slice(0, 10);
    const note = Array.from({ length: 14 }, anyWord).join(" ");
    text += `${id},${STATES[below(5)]},c${below(count / 50)},${below(100_000) / 100},${opened},${note}\n`;
    if (id % 1000 > 0 && id < count) continue;
    yield text;
    text = "";
  }
}

/** What the operator `nothing` answers, so that the cost of a call is measured on a result of the same size. */
let canned;

async function open(server, folder, settings, more) {
  const store = server ? await newDatabase(server.url) : "state.db";
  const nothing = defineOperator({
    name: "nothing",
    description: "Answers.",
    effect: "read",
    input: { type: "object" },
    run: () => canned,
  });
  const config = { store, sources: { t: settings }, ...more };
  const kernel = await createKernel(
    { ...config, operators: [nothing], agents: { bench: { allow: ["*"] } } },
    { folder, startMs: 600_000 },
  );
  async function call(name, input) {
    const outcome = await kernel.agent("bench").call(name, input);
    if (outcome.status !== "ok") throw new Error(JSON.stringify(outcome));
    return outcome.data;
  }
  return { kernel, call, config };
}

/** The same index, with nothing in between. `search` gives the statement for the best rows, and what to count. */
function directSqlite(folder) {
  const path = readdirSync(folder, { recursive: true }).find((name) => /snapshot-\w+\.db$/.test(name));
  const db = connectSqlite(join(folder, path));
  db.exec("PRAGMA mmap_size = 2000000000");
  const from = "FROM text0 WHERE text0 MATCH ?";
  const best = `SELECT rows.* FROM (SELECT rowid AS hit ${from} ORDER BY bm25(text0) LIMIT 10) JOIN rows ON rows.rowid = hit`;
  return {
    bytes: statSync(join(folder, path)).size,
    search: (words) => [best, from, [words.join(" OR ")]],
    prepare(text) {
      const statement = db.prepare(text);
      return (values) => statement.all(...values);
    },
    close: () => db.close(),
  };
}

/** The same rows, and beside them the usual way to search in PostgreSQL: a stored tsvector, and `ts_rank`. */
async function directPostgres(url) {
  const client = new pg.Client(url);
  await client.connect();
  const [{ rows, bytes }] = (
    await client.query(`SELECT min(oid::regclass::text) FILTER (WHERE relname ~ '_rows0$') AS rows,
      sum(pg_total_relation_size(oid))::float8 AS bytes
      FROM pg_class WHERE relnamespace = 'toolkernel_datasets'::regnamespace AND relkind = 'r'`)
  ).rows;
  await client.query(`SET jit = off; CREATE VIEW rows AS SELECT * FROM ${rows};
    CREATE TABLE texts AS SELECT rowid, to_tsvector('simple', c5) AS words FROM rows; CREATE INDEX ON texts USING gin (words)`);
  await client.query("VACUUM ANALYZE texts");
  const from = "FROM texts, CAST(? AS tsquery) AS asked WHERE words @@ asked";
  const best = `SELECT * FROM (SELECT rowid ${from} ORDER BY ts_rank(words, asked) DESC LIMIT 10) AS best JOIN rows USING (rowid)`;
  return {
    bytes,
    search: (words) => [best, from, [words.join(" | ")]],
    prepare(given) {
      const text = given.split("?").reduce((left, right, at) => `${left}$${at}${right}`);
      return async (values) => (await client.query(text, values)).rows;
    },
    close: () => client.end(),
  };
}

/** Each gives the call, then the statements for its rows and its total, and their values. c0 to c5 are the columns. */
const cases = (count, db) => ({
  "query by id": (n) => {
    const id = 1 + ((n * 7919) % count);
    return ["t_query", { where: { id } }, "SELECT * FROM rows WHERE c0 = ?", undefined, [id]];
  },
  "query, 50 match": (n) => {
    const [customer, from] = [`c${(n * 31) % (count / 50)}`, "FROM rows WHERE c2 = ?"];
    const input = { where: { customer }, orderBy: { column: "opened", direction: "desc" } };
    return ["t_query", input, `SELECT * ${from} ORDER BY c4 DESC LIMIT 20`, from, [customer]];
  },
  "query, 10% match": (n) => {
    const [gte, from] = [500 + (n % 10), "FROM rows WHERE c1 = ? AND c3 >= ?"];
    const input = { where: { state: "open", amount: { gte } }, orderBy: "amount" };
    return ["t_query", input, `SELECT * ${from} ORDER BY c3 LIMIT 20`, from, ["open", gte]];
  },
  "count a range": (n) => {
    const gte = 500 + (n % 10);
    return ["t_count", { where: { amount: { gte } } }, undefined, "FROM rows WHERE c3 >= ?", [gte]];
  },
  "count by group": () => ["t_count", { groupBy: "state" }, "SELECT c1, count(*) FROM rows GROUP BY c1", undefined, []],
  ...Object.fromEntries(
    Object.entries({ "search, rare words": 10_000, "search, common words": 20 }).map(([name, rank]) => [
      name,
      () => {
        const words = [0, 1].map(() => word(rank + below(rank)));
        return ["t_search", { text: words.join(" ") }, ...db.search(words)];
      },
    ]),
  ),
});

async function sized(server, count, { rounds, seconds }) {
  const folder = scratchFolder();
  await writeFile(join(folder, "t.csv"), csv(count));
  const ownUsage = () => ({ rssMb: usage(process.pid).rssMb - (server ? usage(server.pid).rssMb : 0) });
  const before = ownUsage();
  let peakMb = 0;
  const watching = setInterval(() => {
    peakMb = Math.max(peakMb, ownUsage().rssMb - before.rssMb);
  }, 100);
  const stalls = monitorEventLoopDelay();
  stalls.enable();
  const started = performance.now();
  const { kernel, call, config } = await open(server, folder, { dataset: "t.csv", indexes: [["state", "amount"]] });
  const loadSeconds = (performance.now() - started) / 1000;
  clearInterval(watching);
  stalls.disable();
  const db = server ? await directPostgres(config.store) : directSqlite(folder);
  const [fileMb, indexMb] = [statSync(join(folder, "t.csv")).size / 1e6, db.bytes / 1e6];
  const title = `${count.toLocaleString("en-US")} rows`;
  printTable(
    "loading",
    { [title]: { fileMb, indexMb, loadSeconds, peakMb, stallMs: stalls.max / 1e6 } },
    {
      fileMb: "file MB",
      indexMb: "index MB",
      loadSeconds: "seconds",
      peakMb: "added memory MB",
      stallMs: "longest stall ms",
    },
  );

  const gateway = await toolkernel({ folder, config, env: { TOOLKERNEL_KEY: process.env.TOOLKERNEL_KEY } });
  const client = await mcpClient(gateway);
  const rows = {};
  for (const [name, make] of Object.entries(cases(count, db))) {
    const [tool, input, select, from, values] = make(0);
    const [page, total] = [select && db.prepare(select), from && db.prepare(`SELECT count(*) AS total ${from}`)];
    const direct = async (values) => ({ results: await page?.(values), ...(await total?.(values))?.[0] });
    const [ours, theirs] = [await call(tool, input), await direct(values)];
    if (ours.results?.length !== theirs.results?.length || (total && ours.total !== Number(theirs.total)))
      throw new Error(`${name} differs`);
    canned = ours;
    const timed = (task) => () => drive(task, { seconds: seconds / 8 });
    const contenders = {
      ours: timed((n) => call(...make(n))),
      gateway: timed((n) => client.call(...make(n).slice(0, 2))),
      sql: timed((n) => direct(make(n)[4])),
      call: timed(() => call("nothing", {})),
    };
    const { ours: a, sql: b, call: c, gateway: d } = await interleave(contenders, { rounds });
    const allowed = 1.5 * b.p50Ms + c.p50Ms;
    rows[name] = {
      ours: a.p50Ms,
      gateway: d.p50Ms,
      sql: b.p50Ms,
      call: c.p50Ms,
      allowed,
      verdict: a.p50Ms <= allowed ? "met" : "SHORT",
    };
  }
  printTable(title, rows, {
    ours: "library ms",
    gateway: "gateway ms",
    sql: "SQL ms",
    call: "call alone ms",
    allowed: "1.5 x SQL + call",
    verdict: "",
  });
  client.close();
  await Promise.all([db.close(), gateway.stop(), kernel.close()]);
}

/**
 * Embedding 100,000 texts takes too long for a benchmark. So a real model embeds 2,000 sentences and the questions,
 * and a row's vector is the normalized sum of three of those sentences' vectors, weighted 1, 0.7 and 0.5.
 */
async function similar(postgres) {
  const local = hasPublicData() && localEmbedder();
  if (!local) return;
  const folder = scratchFolder();
  const sentences = [
    ...jsonLines("datasets/xquad/docs.en.jsonl").flatMap(({ text }) => text.split(/(?<=\.) /)),
    ...jsonLines("tool-search/metatool/queries.jsonl").map(({ query }) => query),
  ].map((text) => text.slice(0, 100));
  const questions = jsonLines("datasets/xquad/queries.en.jsonl").flatMap(({ query }, at) => (at % 12 ? [] : query));
  const model = openEmbedder(embedderSettings.parse(local), {}, folder);
  const [bases, asked] = [
    await model.embed(sentences.slice(0, 2000), "document"),
    await model.embed(questions, "query"),
  ];
  const vectors = Array.from({ length: 100_000 }, () => {
    const [a, b, c] = [0, 1, 2].map(() => bases[below(bases.length)]);
    return normalize(a.map((value, at) => value + 0.7 * b[at] + 0.5 * c[at]));
  });

  const server = createServer(async (request, response) => {
    const vectorOf = (text) => (text.startsWith("row ") ? vectors[text.slice(4)] : asked[questions.indexOf(text)]);
    // Whole numbers are quicker to write, and the scale is normalized away.
    const entry = (text) => ({ embedding: Array.from(vectorOf(text), (value) => Math.round(value * 1e6)) });
    response.end(JSON.stringify({ data: (await json(request)).input.map(entry) }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const embedder = { url: `http://127.0.0.1:${server.address().port}`, model: "mixed" };
  writeFileSync(
    join(folder, "t.json"),
    JSON.stringify(vectors.map((_, id) => ({ id, share: id % 100, text: `row ${id}` }))),
  );
  const started = performance.now();
  const { kernel, call, config } = await open(postgres, folder, { dataset: "t.json", timeout: "1h" }, { embedder });
  const since = (what) => console.log(`${what} after ${((performance.now() - started) / 1000).toFixed(0)} s`);
  await call("t_similar", { text: questions[0] });
  since("Embedded");

  const count = questions.length;
  const cosines = [];
  const scan = (n) => cosines.push(Float32Array.from(vectors, (vector) => dot(vector, asked[n])));
  /** Among `percent` of the rows. */
  async function measured(percent) {
    const tenthBest = cosines.map((all) =>
      all
        .filter((_, id) => id % 100 < percent)
        .sort()
        .at(-10),
    );
    let found = 0;
    const search = async (n) => {
      const where = percent < 100 ? { share: { lt: percent } } : undefined;
      const { results } = await call("t_similar", { text: questions[n], where });
      // Scores are rounded to four places.
      found += results.filter(({ score }) => score >= tenthBest[n] - 0.000_051).length;
    };
    return { ...(await drive(search, { count })), recall: found / (10 * count) };
  }
  const rows = { "exact scan in memory": await drive(scan, { count }) };
  if (postgres) {
    const graphs = "SELECT FROM toolkernel_datasets.entries WHERE kind = 'graph' AND description IS NOT NULL";
    while ((await sql(config.store, graphs)).length === 0) await sleep(200);
    since("HNSW index built");
  }
  rows.similar = await measured(100);
  for (const percent of [50, 10, 1]) rows[`the same, where ${percent}% match`] = await measured(percent);
  printTable(`${vectors.length.toLocaleString("en-US")} vectors`, rows, {
    p50Ms: "p50 ms",
    p99Ms: "p99 ms",
    recall: "recall@10",
  });
  server.close().closeAllConnections();
  await kernel.close();
}

/** nDCG@5 on xquad. `similar` needs the Python packages that the tests use. */
async function xquad(postgres) {
  if (!hasPublicData()) return;
  const model = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
  const python = process.env.TOOLKERNEL_TEST_PYTHON ?? join(import.meta.dirname, "../../.venv/bin/python");
  const script = join(import.meta.dirname, "../../test/support/embedding-server.py");
  const server = spawn(python, [script, model], { stdio: ["pipe", "pipe", "inherit"] });
  const embedder = { url: `http://127.0.0.1:${Number(await once(server.stdout, "data"))}`, model };
  const runs = [
    ["search", "en", ["en"]],
    ["search", "zh", ["zh"]],
    ["similar", "en", ["de", "zh"]],
  ];
  for (const [tool, paragraphs, languages] of runs) {
    const folder = scratchFolder();
    writeFileSync(join(folder, "t.json"), JSON.stringify(jsonLines(`datasets/xquad/docs.${paragraphs}.jsonl`)));
    const settings = { dataset: "t.json", search: ["text"], timeout: "1h" };
    const { kernel, call } = await open(postgres, folder, settings, tool === "similar" ? { embedder } : {});
    for (const language of languages) {
      const queries = jsonLines(`datasets/xquad/queries.${language}.jsonl`);
      let gain = 0;
      for (const { query, relevant } of queries) {
        const { results } = await call(`t_${tool}`, { text: query, limit: 5 });
        const rank = results.findIndex(({ id }) => id === relevant[0]);
        if (rank >= 0) gain += 1 / Math.log2(rank + 2) / queries.length;
      }
      console.log(`${tool}, ${language} questions over ${paragraphs} paragraphs: nDCG@5 ${gain.toFixed(3)}`);
    }
    await kernel.close();
  }
  server.stdin.end();
}

export default async function datasets({ part = "", ...options }) {
  const [, onPostgres, what] = /^(postgres-?)?(.*)$/.exec(part);
  if (onPostgres && !hasPgvector) return console.log("Skipping: PostgreSQL with pgvector is not installed.");
  process.env.TOOLKERNEL_KEY ??= randomBytes(32).toString("base64");
  const server = onPostgres && (await startPostgres({}, { pgvector: true }));
  await ({ similar, xquad }[what]?.(server) ?? sized(server, Number(what || 100_000), options));
  await server?.close();
}
