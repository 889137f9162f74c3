// Datasets against the same SQL run directly. With no part it runs 100,000 rows; a part such as `1000000` gives
// another size. The part `similar` measures the vector index, and `xquad` the ranking.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, statSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { json } from "node:stream/consumers";
import { dot, normalize } from "../../dist/core/text/vectors.js";
import { openEmbedder } from "../../dist/embedders/open.js";
import { embedderSettings } from "../../dist/embedders/settings.js";
import { createKernel, defineOperator } from "../../dist/index.js";
import { connectSqlite } from "../../dist/store/sqlite/driver.js";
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

async function open(folder, settings, more) {
  const nothing = defineOperator({
    name: "nothing",
    description: "Answers.",
    effect: "read",
    input: { type: "object" },
    run: () => canned,
  });
  const config = { sources: { t: settings }, operators: [nothing], agents: { bench: { allow: ["*"] } }, ...more };
  const kernel = await createKernel(config, { folder, startMs: 600_000 });
  async function call(name, input) {
    const outcome = await kernel.agent("bench").call(name, input);
    if (outcome.status !== "ok") throw new Error(JSON.stringify(outcome));
    return outcome.data;
  }
  return { kernel, call };
}

const cacheFile = (folder, pattern) =>
  join(
    folder,
    readdirSync(folder, { recursive: true }).find((path) => pattern.test(path)),
  );

/** Each gives the call, then the statements for its rows and its total, and their values. c0 to c5 are the columns. */
const cases = (count) => ({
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
      (n) => {
        const [words, from] = [[word(rank + (n % 20)), word(rank + 20 + (n % 20))], "FROM text0 WHERE text0 MATCH ?"];
        const best = `SELECT rows.* FROM (SELECT rowid AS hit ${from} ORDER BY bm25(text0) LIMIT 10) JOIN rows ON rows.rowid = hit`;
        return ["t_search", { text: words.join(" ") }, best, from, [words.join(" OR ")]];
      },
    ]),
  ),
});

async function sized(count, { rounds, seconds }) {
  const folder = scratchFolder();
  await writeFile(join(folder, "t.csv"), csv(count));
  const before = usage(process.pid);
  let peakMb = 0;
  const watching = setInterval(() => {
    peakMb = Math.max(peakMb, usage(process.pid).rssMb - before.rssMb);
  }, 100);
  const stalls = monitorEventLoopDelay();
  stalls.enable();
  const started = performance.now();
  const { kernel, call } = await open(folder, { dataset: "t.csv", indexes: [["state", "amount"]] });
  const loadSeconds = (performance.now() - started) / 1000;
  clearInterval(watching);
  stalls.disable();
  const index = cacheFile(folder, /snapshot-\w+\.db$/);
  const [fileMb, indexMb] = [join(folder, "t.csv"), index].map((path) => statSync(path).size / 1e6);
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

  const db = connectSqlite(index);
  db.exec("PRAGMA mmap_size = 2000000000");
  const rows = {};
  for (const [name, make] of Object.entries(cases(count))) {
    const [, , select, from] = make(0);
    const [page, total] = [select && db.prepare(select), from && db.prepare(`SELECT count(*) AS total ${from}`)];
    const direct = (values) => ({ results: page?.all(...values), ...total?.get(...values) });
    const [ours, theirs] = [await call(...make(0)), direct(make(0)[4])];
    if (ours.results?.length !== theirs.results?.length || (total && ours.total !== theirs.total))
      throw new Error(`${name} differs`);
    canned = ours;
    const timed = (task) => () => drive(task, { seconds: seconds / 8 });
    const contenders = {
      ours: timed((n) => call(...make(n))),
      sql: timed((n) => direct(make(n)[4])),
      call: timed(() => call("nothing", {})),
    };
    const { ours: a, sql: b, call: c } = await interleave(contenders, { rounds });
    const allowed = 1.5 * b.p50Ms + c.p50Ms;
    rows[name] = { ours: a.p50Ms, sql: b.p50Ms, call: c.p50Ms, allowed, verdict: a.p50Ms <= allowed ? "met" : "SHORT" };
  }
  printTable(title, rows, {
    ours: "ms",
    sql: "SQL ms",
    call: "call alone ms",
    allowed: "1.5 x SQL + call",
    verdict: "",
  });
  db.close();
  await kernel.close();
}

/**
 * Embedding 100,000 texts takes too long for a benchmark. So a real model embeds 2,000 sentences and the questions,
 * and a row's vector is the normalized sum of three of those sentences' vectors, weighted 1, 0.7 and 0.5.
 */
async function similar() {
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
    JSON.stringify(vectors.map((_, id) => ({ id, tenth: id % 10, text: `row ${id}` }))),
  );
  const { kernel, call } = await open(folder, { dataset: "t.json", timeout: "1h" }, { embedder });
  await call("t_similar", { text: questions[0] });

  const count = questions.length;
  const tenthBest = [];
  const scan = (n) =>
    tenthBest.push(
      Float32Array.from(vectors, (vector) => dot(vector, asked[n]))
        .sort()
        .at(-10),
    );
  let found = 0;
  const indexed = async (n) => {
    const { results } = await call("t_similar", { text: questions[n] });
    // Scores are rounded to four places.
    found += results.filter(({ score }) => score >= tenthBest[n] - 0.000_051).length;
  };
  const rows = {
    "exact scan in memory": await drive(scan, { count }),
    similar: { ...(await drive(indexed, { count })), recall: found / (10 * count) },
    "the same, where 10% match": await drive((n) => call("t_similar", { text: questions[n], where: { tenth: 3 } }), {
      count,
    }),
  };
  printTable(`${vectors.length.toLocaleString("en-US")} vectors`, rows, {
    p50Ms: "p50 ms",
    p99Ms: "p99 ms",
    recall: "recall@10",
  });
  server.close().closeAllConnections();
  await kernel.close();
}

/** nDCG@5 on xquad. `similar` needs the Python packages that the tests use. */
async function xquad() {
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
    const { kernel, call } = await open(folder, settings, tool === "similar" ? { embedder } : {});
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

export default ({ part = "100000", ...options }) => ({ similar, xquad })[part]?.() ?? sized(Number(part), options);
