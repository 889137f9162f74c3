// What scenes are made of: sources, real tools, and the work of one call through every face.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { toOpenAi } from "../../../dist/faces/adapters/openai.js";
import { publicPath } from "../../harness/public-data.js";
import { many } from "./records.js";

export const MODULE = { module: join(import.meta.dirname, "operators.js") };

/** An MCP source that gives these answers. See server.js. */
export function answering(folder, name, answers) {
  const file = join(folder, `${name}.json`);
  writeFileSync(file, JSON.stringify(answers));
  return { command: process.execPath, args: [join(import.meta.dirname, "server.js"), file] };
}

export const readTool = (name, inputSchema = { type: "object" }, more = {}) => ({
  name,
  description: `The benchmark's ${name}.`,
  inputSchema,
  annotations: { readOnlyHint: true },
  ...more,
});

/** The tools of real servers, repeated under new names to any number. */
export function realTools(count) {
  const read = (file) => JSON.parse(readFileSync(publicPath(`mcp-catalogs/${file}`), "utf8")).tools;
  const tools = readdirSync(publicPath("mcp-catalogs")).flatMap(read);
  return many(count, (n) => {
    const tool = tools[(n * 7) % tools.length];
    return { ...tool, name: `${tool.name.replace(/\W/g, "_").slice(0, 40)}_${n}` };
  });
}

/** Its time is the wait, so what counts is the stall. */
export const resting = (ms) => ({ expect: "rested", first: true, library: () => sleep(ms, "rested") });

let calls = 0;

/** One call, through every face but the command line, whose start would hide most differences. */
export function calling(name, input, expect) {
  const json = JSON.stringify(input);
  const request = ["tools/call", { name, arguments: input }];
  return {
    expect,
    library: (agent) => agent.call(name, input),
    adapter: (agent) =>
      toOpenAi(agent).run({ tool_calls: [{ id: `c${calls++}`, function: { name, arguments: json } }] }),
    mcp: request,
    stdio: request,
    rest: ["agent", `/v1/operators/${name}/call`, json],
  };
}

export const everywhere = (name, input, expect) => ({
  ...calling(name, input, expect),
  cli: ["call", name, input, "-a", "bench"],
});
