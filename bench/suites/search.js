// Finding operators. Parts: `speed` (10,000 operators; `calls` is its last table), `words` and `meaning`
// (hit@5 on public query sets).

import MiniSearch from "minisearch";
import { createKernel, defineOperator } from "../../dist/index.js";
import { scratchFolder } from "../harness/processes.js";
import { hasPublicData, jsonLines, localEmbedder } from "../harness/public-data.js";
import { drive, interleave } from "../harness/rounds.js";
import { printTable, printTarget } from "../harness/table.js";

const SETS = ["metatool", "bfcl-live-multiple"];
const toolsOf = (set) => jsonLines(`tool-search/${set}/tools.jsonl`);
const queriesOf = (set) => jsonLines(`tool-search/${set}/queries.jsonl`);

async function open(tools, more) {
  const operators = tools.map(({ name, description, inputSchema: input }) =>
    defineOperator({ name, description, input, effect: "read", run: () => ({ ok: true }) }),
  );
  const config = { operators, agents: { bench: { allow: ["*"] } }, ...more };
  const kernel = await createKernel(config, { folder: scratchFolder() });
  return { kernel, agent: kernel.agent("bench") };
}

async function quality(title, targets, embedder) {
  const rows = {};
  for (const [at, set] of SETS.entries()) {
    const { kernel, agent } = await open(toolsOf(set), { embedder });
    const queries = queriesOf(set);
    const row = { first: 0, five: 0, target: targets[at] };
    for (const { query, relevant } of queries) {
      const rank = (await agent.search(query, { limit: 5 })).findIndex(({ name }) => relevant.includes(name));
      row.first += (rank === 0) / queries.length;
      row.five += (rank >= 0) / queries.length;
    }
    rows[set] = row;
    await kernel.close();
  }
  printTable(title, rows, { first: "hit@1", five: "hit@5", target: "target" });
}

async function speed({ rounds, seconds }, part) {
  const real = SETS.flatMap(toolsOf);
  const tools = Array.from({ length: 9999 }, (_, at) => {
    const tool = real[at % real.length];
    return { ...tool, name: `s${Math.floor(at / real.length)}_${tool.name}`.slice(0, 58) + at };
  });
  const ping = { name: "ping", description: "Answers.", inputSchema: { type: "object" } };
  const [large, small] = [await open([ping, ...tools]), await open([ping, ...tools.slice(0, 9)])];
  const parameters = ({ inputSchema }) =>
    Object.entries(inputSchema.properties ?? {}).map(([name, { description = "" }]) => `${name} ${description}`);
  const peer = new MiniSearch({ fields: ["name", "description", "parameters"] });
  const indexing = {
    MiniSearch: () => peer.addAll(tools.map((tool, id) => ({ ...tool, id, parameters: parameters(tool).join(" ") }))),
    toolkernel: () => large.agent.search("first"),
  };
  const indexMs = {};
  for (const [name, index] of Object.entries(indexing)) indexMs[name] = (await drive(index, { count: 1 })).p50Ms;

  const sentences = SETS.flatMap(queriesOf)
    .filter((_, at) => at % 30 === 0)
    .map(({ query }) => query);
  const keywords = real
    .filter((_, at) => at % 6 === 0)
    .map(({ description }) => description.split(" ").slice(2, 4).join(" "));
  for (const [kind, queries] of part === "calls" ? [] : Object.entries({ sentences, "two words": keywords })) {
    const all = (search) => () => drive((n) => search(queries[n]), { count: queries.length });
    const contenders = {
      toolkernel: all((query) => large.agent.search(query, { limit: 10 })),
      MiniSearch: all((query) => peer.search(query).slice(0, 10)),
    };
    const rows = await interleave(contenders, { rounds });
    for (const name in rows) rows[name].indexMs = indexMs[name];
    printTable(`10,000 operators, ${kind}`, rows, { perSecond: "searches/s", p50Ms: "p50 ms", indexMs: "indexing ms" });
    printTarget(`search by ${kind} against MiniSearch`, rows.toolkernel.perSecond / rows.MiniSearch.perSecond, 2);
  }

  const calls = ({ agent }) => {
    const call = async () => {
      const outcome = await agent.call("ping", {});
      if (outcome.status !== "ok") throw new Error(JSON.stringify(outcome));
    };
    return async () => {
      const before = process.cpuUsage();
      const run = await drive(call, { callers: 32, seconds: seconds / 20 });
      const { user, system } = process.cpuUsage(before);
      return { ...run, cpuUs: (user + system) / run.count };
    };
  };
  const rows = await interleave(
    { "10,000 operators": calls(large), "10 operators": calls(small) },
    { rounds: 12 * rounds },
  );
  printTable("a call, 32 callers", rows, { perSecond: "calls/s", p50Ms: "p50 ms", cpuUs: "CPU µs" });
  printTarget(
    "a call among 10,000 against among 10",
    rows["10,000 operators"].perSecond / rows["10 operators"].perSecond,
    0.9,
  );
  await Promise.all([large.kernel.close(), small.kernel.close()]);
}

export default async function search({ part, ...options }) {
  if (!hasPublicData()) return;
  if (!part || part === "speed" || part === "calls") await speed(options, part);
  if (!part || part === "words") await quality("words", [0.65, 0.92]);
  const embedder = (!part || part === "meaning") && localEmbedder();
  if (embedder) await quality(`words and ${embedder.local}`, [0.82, 0.95], embedder);
}
