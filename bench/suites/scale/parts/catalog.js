// Many operators, with real definitions.

import { toAiSdk } from "../../../../dist/faces/adapters/ai-sdk.js";
import { toAnthropic } from "../../../../dist/faces/adapters/anthropic.js";
import { toLangChain } from "../../../../dist/faces/adapters/langchain.js";
import { toOpenAi } from "../../../../dist/faces/adapters/openai.js";
import { toOpenAiAgents } from "../../../../dist/faces/adapters/openai-agents.js";
import { defineOperator } from "../../../../dist/index.js";
import { acceptChanges, contractChanges, review } from "../../../../dist/review/testing.js";
import { inTurn, many } from "../records.js";
import { answering, calling, everywhere, readTool, realTools } from "../scenery.js";

const TASK = "search the files of a repository";
const sizes = [100, 1000, 10_000];

const offering = (folder, tools) => ({
  sources: { s: answering(folder, "s", { "tools/list": { tools: [readTool("probe"), ...tools] } }) },
});

export const catalog = {
  sizes,
  unit: "operators",
  scene(size, folder) {
    const searching = {
      ...calling("toolkernel_search", { query: TASK }, "s_"),
      library: (agent) => agent.search(TASK),
      rest: ["agent", `/v1/operators?q=${TASK}`],
    };
    const listing = {
      expect: "s_",
      library: (agent) => agent.list(),
      mcp: ["tools/list"],
      stdio: ["tools/list"],
      rest: ["agent", "/v1/operators?limit=1000"],
    };
    const added = defineOperator({ name: "added", description: "Does nothing.", run() {} });
    return {
      config: offering(folder, realTools(size)),
      work: {
        "first call": { ...everywhere("s_probe", {}, "taken"), first: true },
        "first list": { ...listing, adapter: (agent) => toOpenAi(agent), cli: ["list"], first: true },
        list: listing,
        "first search": { ...searching, adapter: undefined, cli: ["search", TASK], first: true },
        search: searching,
        "a misspelt name": calling("s_prob", {}, "Did you mean s_probe"),
        explain: {
          expect: '"run"',
          library: (agent) => agent.explain("s_probe", {}),
          rest: ["agent", "/v1/operators/s_probe/explain", {}],
        },
        "tools for the AI SDK": { expect: "s_probe", adapter: (agent) => Object.keys(toAiSdk(agent)) },
        "tools for LangChain": { expect: "s_probe", adapter: (agent) => toLangChain(agent).map(({ name }) => name) },
        "tools for OpenAI Agents": { expect: "s_probe", adapter: (agent) => toOpenAiAgents(agent) },
        "tools for Anthropic": { expect: "s_probe", adapter: (agent) => toAnthropic(agent) },
        "set a status": { expect: "deprecated", library: (_, kernel) => kernel.setStatus("s_probe", "deprecated") },
        "add an operator": {
          expect: "added",
          library: (agent, kernel) => kernel.add(added).then(() => agent.describe("added")),
        },
        reload: {
          expect: "s_probe",
          library: (agent, kernel) => kernel.reload().then(() => agent.describe("s_probe")),
        },
        "search after a change": { expect: "s_", library: searching.library, first: true },
      },
    };
  },
};

export const check = {
  sizes,
  unit: "operators",
  scene: (size, folder) => ({
    config: offering(folder, realTools(size)),
    work: {
      check: { expect: "severity", library: (_, kernel) => review(kernel), cli: ["check"], first: true },
      "an operator's findings": { expect: "total", rest: ["admin", "/v1/findings?operator=s_probe"] },
    },
  }),
};

export const contracts = {
  sizes: [30, 300, 3000],
  unit: "changed contracts",
  scene(size, folder) {
    const tools = realTools(size);
    const changed = tools.map((tool) => ({
      ...tool,
      description: `${tool.description} Now faster.`,
      inputSchema: { ...tool.inputSchema, properties: { ...tool.inputSchema.properties, added: { type: "string" } } },
    }));
    return {
      config: offering(folder, tools),
      fill: () => offering(folder, changed),
      work: {
        "list the changes": {
          expect: "reworded",
          library: (_, kernel) => contractChanges(kernel),
          rest: ["admin", "/v1/contracts/changes"],
        },
        "accept one": {
          expect: '"accepted":true',
          first: true,
          library: (_, kernel) => acceptChanges(kernel, { names: [`s_${tools[0].name}`] }),
        },
        "accept all": { expect: "reworded", first: true, rest: ["admin", "/v1/contracts/s/accept", {}] },
      },
    };
  },
};

export const resources = {
  sizes,
  unit: "resources and prompts",
  scene(size, folder) {
    const source = (name) => {
      const items = realTools(size / 2).map((tool) => ({ name: tool.name, description: tool.description }));
      return answering(folder, name, {
        "resources/list": { resources: items.map((item, n) => ({ ...item, uri: `file:///${name}/${n}` })) },
        "resources/read": { contents: [{ uri: "file:///b/7", text: "taken" }] },
        "prompts/list": { prompts: items },
        "prompts/get": { messages: [{ role: "user", content: { type: "text", text: "taken" } }] },
      });
    };
    const asking = (expect, ...request) => ({ expect, mcp: request, stdio: request });
    return {
      config: { sources: { a: source("a"), b: source("b") } },
      work: {
        "list resources": asking("file:///b/7", "resources/list"),
        "read a resource": asking("taken", "resources/read", { uri: "file:///b/7" }),
        "list prompts": asking("b_", "prompts/list"),
        "get a prompt": asking("taken", "prompts/get", { name: "b_any" }),
      },
    };
  },
};

export const metrics = {
  sizes: [30, 300, 3000],
  unit: "operators in use",
  scene(size, folder) {
    const tools = many(size, (n) => readTool(`t${n}`));
    const callEach = (request) => inTurn(size, (n) => request(["agent", `/v1/operators/s_t${n}/call`, {}]));
    return {
      config: offering(folder, tools),
      work: {
        "call each once": { expect: "taken", first: true, rest: callEach },
        metrics: { expect: 'operator="s_t7"', rest: ["admin", "/metrics"] },
        usage: { expect: "errorRate", rest: ["admin", "/v1/usage"] },
        activity: { expect: "refused", rest: ["admin", "/v1/activity?span=week"] },
        sources: { expect: '"up"', rest: ["admin", "/v1/sources"] },
      },
    };
  },
};
