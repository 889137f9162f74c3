// One contender, running a workflow of ten steps over and over. Each step adds one to the number
// that the step before it gave, and every step is recorded in a SQLite file, or in PostgreSQL.
// Usage: steps.js FOLDER NAME SECONDS [POSTGRES_URL]

import { createRequire } from "node:module";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import * as z from "../../../node_modules/zod/index.js";
import { drive } from "../../harness/rounds.js";

const [folder, name, seconds, store] = process.argv.slice(2);
const ids = Array.from({ length: 10 }, (_, index) => `s${index}`);
const Count = z.object({ n: z.number() });
const add = ({ n }) => ({ n: n + 1 });

async function toolkernel(effect, run = add) {
  const { createKernel, defineOperator } = await import("../../../dist/index.js");
  const steps = ids.map((id, index) => ({
    id,
    call: "add",
    with: { n: `\${{ ${index ? `steps.${ids[index - 1]}` : "input"}.n }}` },
  }));
  const config = {
    ...(store && { store }),
    operators: [defineOperator({ name: "add", description: "Adds one.", effect, input: Count, output: Count, run })],
    skills: { ten: { description: "Adds ten.", input: Count, steps } },
    agents: { bench: { allow: ["ten", "add"] } },
  };
  const agent = (await createKernel(config, { folder })).agent();
  return async (n) => (await agent.call("ten", { n })).data;
}

async function mastra() {
  const { Mastra } = await import("@mastra/core");
  const { createStep, createWorkflow } = await import("@mastra/core/workflows");
  const { LibSQLStore } = await import("@mastra/libsql");
  const schemas = { inputSchema: Count, outputSchema: Count };
  const step = (id) => createStep({ id, ...schemas, execute: async ({ inputData }) => add(inputData) });
  const ten = ids.reduce((flow, id) => flow.then(step(id)), createWorkflow({ id: "ten", ...schemas })).commit();
  const storage = new LibSQLStore({ id: "bench", url: `file:${join(folder, "mastra.db")}` });
  const workflow = new Mastra({ workflows: { ten }, storage, logger: false }).getWorkflow("ten");
  return async (n) => (await (await workflow.createRun()).start({ inputData: { n } })).result;
}

async function langgraph(synced) {
  const { Annotation, END, START, StateGraph } = await import("@langchain/langgraph");
  const { SqliteSaver } = await import("@langchain/langgraph-checkpoint-sqlite");
  // toolkernel's own copy of the same driver, which has been compiled.
  const Database = createRequire(new URL("../../../", import.meta.url))("better-sqlite3");
  const graph = new StateGraph(Annotation.Root({ n: Annotation() }));
  for (const [index, id] of ids.entries()) graph.addNode(id, add).addEdge(ids[index - 1] ?? START, id);
  const db = new Database(join(folder, "langgraph.db"));
  if (synced) db.pragma("synchronous = FULL");
  const checkpointer = new SqliteSaver(db);
  const compiled = graph.addEdge(ids.at(-1), END).compile({ checkpointer });
  return (n) => compiled.invoke({ n }, { configurable: { thread_id: crypto.randomUUID() } });
}

async function dbos() {
  const { DBOS } = await import("@dbos-inc/dbos-sdk");
  const step = DBOS.registerStep(async (input) => add(input), { name: "add" });
  const ten = async (n) => {
    let count = { n };
    for (const _ of ids) count = await step(count);
    return count;
  };
  const workflow = DBOS.registerWorkflow(ten, { name: "ten" });
  DBOS.setConfig({ name: "bench", systemDatabaseUrl: store, logLevel: "error", runAdminServer: false });
  await DBOS.launch();
  return workflow;
}

const contenders = {
  "toolkernel, reads": () => toolkernel("read"),
  "toolkernel, writes": () => toolkernel("write"),
  // Steps that end in one turn of the event loop share a commit. These do not, as with a tool in another process.
  "toolkernel, reads that wait": () => toolkernel("read", (input) => setImmediate(add(input))),
  mastra,
  "langgraph, synced": () => langgraph(true),
  langgraph,
  dbos,
};
const start = await contenders[name]();

async function once(turn) {
  const n = turn * 100;
  const result = await start(n);
  if (result?.n !== n + ids.length) throw new Error(`${name} gave ${JSON.stringify(result)} for ${n}`);
}

const stepUs = ({ perSecond }) => 1e6 / perSecond / ids.length;
const time = { seconds: Number(seconds) };
// The warm-up is one run at a time: Mastra stays several times slower once runs have overlapped.
await drive(once, { seconds: time.seconds * 2 });
const before = process.cpuUsage();
const one = await drive(once, time);
const { user, system } = process.cpuUsage(before);
const many = await drive(once, { ...time, callers: 32 });
const node = Number.parseInt(process.versions.node, 10);
const cpuUs = (user + system) / one.count / ids.length;
console.log(JSON.stringify({ node, oneUs: stepUs(one), cpuUs, manyUs: stepUs(many) }));
process.exit();
