// Large inputs and results, and input that is past a limit.

import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { many, records } from "../records.js";
import { answering, calling, everywhere, MODULE, readTool } from "../scenery.js";

const sizes = [80, 800, 8000];
const LISTED = "BARKSDALE";

export const inputs = {
  sizes,
  unit: "records",
  scene(size) {
    const rows = records(size);
    const nested = many(50, String).reduce((inner) => ({ inner }), { rows });
    const longIds = `{"rows":[${rows.map((row, n) => `{"key":${2n ** 62n + BigInt(n)},${JSON.stringify(row).slice(1)}`)}]}`;
    return {
      config: { sources: { t: MODULE, masked: MODULE }, operators: { masked_take: { mask: ["email", "id"] } } },
      work: {
        "to a read": everywhere("t_take", { rows }, "taken"),
        "to a write": calling("t_write", { rows }, "taken"),
        "nested 50 deep": calling("t_take", nested, "taken"),
        "with mask": calling("masked_take", { rows }, "taken"),
        "with 64-bit ids": { expect: "taken", rest: ["agent", "/v1/operators/t_take/call", longIds] },
      },
    };
  },
};

async function readAllPages(agent, input) {
  const { id, cut, data } = await agent.call("t_list", input, { cut: true });
  return cut ? Promise.all(many(cut.pages, (n) => agent.page(id, n + 1))) : data;
}

export const results = {
  sizes,
  unit: "records",
  scene(size, folder) {
    const data = { results: records(size) };
    const prose = data.results.map((row) => Object.values(row).join(", ")).join("\n");
    const server = answering(folder, "s", {
      "tools/list": { tools: ["json", "omit", "prose"].map((name) => readTool(name)) },
      "tools/call": { content: [{ type: "text", text: JSON.stringify(data) }] },
      prose: { content: [{ type: "text", text: prose }], structuredContent: data },
    });
    const omit = { omit: ["email", "id"] };
    return {
      config: { sources: { t: MODULE, s: server }, operators: { s_omit: omit, s_prose: omit } },
      work: {
        "from a function": everywhere("t_list", { count: size }, LISTED),
        "from an MCP server": calling("s_json", {}, LISTED),
        "with omit": calling("s_omit", {}, LISTED),
        "with omit, repeated in prose": calling("s_prose", {}, LISTED),
        "cut, and read in pages": {
          expect: `strike_${size - 1}`,
          library: (agent) => readAllPages(agent, { count: size }),
        },
      },
    };
  },
};

export const modules = {
  sizes,
  unit: "records",
  scene(size) {
    const kinds = ["inline", "worker", "process"];
    const echo = (kind) => {
      const { expect, library, mcp } = calling(`${kind}_echo`, { rows: records(size) }, LISTED);
      return [`there and back, ${kind}`, { expect, library, mcp }];
    };
    return {
      config: { sources: Object.fromEntries(kinds.map((isolation) => [isolation, { ...MODULE, isolation }])) },
      work: Object.fromEntries(kinds.map(echo)),
    };
  },
};

export const replies = {
  sizes,
  unit: "records",
  async scene(size, folder) {
    const body = JSON.stringify(records(size));
    const service = createServer((request, response) => {
      request.resume().on("end", () => response.setHeader("content-type", "application/json").end(body));
    });
    await once(service.listen(0, "127.0.0.1"), "listening");
    const item = { type: "object", properties: { id: { type: "string" }, speed: { type: "integer" } } };
    const content = { "application/json": { schema: { type: "array", items: item } } };
    const responses = { 200: { description: "The records.", content } };
    const strikes = {
      get: { operationId: "list", responses },
      put: { operationId: "put", requestBody: { content }, responses },
    };
    const openapi = join(folder, "api.json");
    writeFileSync(openapi, JSON.stringify({ openapi: "3.1.0", paths: { "/strikes": strikes } }));
    return {
      config: { sources: { api: { openapi, baseUrl: `http://127.0.0.1:${service.address().port}` } } },
      work: {
        "an OpenAPI reply": calling("api_list", {}, LISTED),
        "an OpenAPI body and reply": calling("api_put", { body: records(size) }, LISTED),
      },
      close: () => service.close(),
    };
  },
};

export const limits = {
  sizes: [1.1, 2, 20],
  unit: "times the limit",
  scene(times) {
    const depth = Math.ceil(times * 64);
    const deep = `${'{"a":'.repeat(depth)}1${"}".repeat(depth)}`;
    const deepest = `{"a":${"[".repeat(times * 1e5)}${"]".repeat(times * 1e5)}}`;
    const wide = { rows: many(Math.ceil((times * 4e6) / 450), (n) => records(8000)[n % 8000]) };
    const refusing = (expect, options) => ({ expect, rest: ["agent", "/v1/workers", options] });
    const rules = many(Math.ceil(times * 1000), (n) => `t_${n}`);
    const when = many(Math.ceil(times * 1000), (n) => `input.a == ${n}`).join(" || ");
    const { library, rest } = calling("t_take", wide);
    return {
      config: { sources: { t: MODULE } },
      work: {
        "input of many records": { expect: "larger than", library, rest },
        "input of one text": everywhere("t_take", { text: "x".repeat(times * 4e6) }, "larger than"),
        nesting: everywhere("t_take", JSON.parse(deep), "nests more than"),
        "nesting, 100,000 deep a time": {
          expect: "nests more than",
          rest: ["agent", "/v1/operators/t_take/call", deepest],
        },
        "a reply": {
          expect: "larger than",
          library: (agent) => agent.call("t_text", { bytes: Math.min(times, 5) * 64e6 }),
        },
        "a worker's rules": refusing("1000", { allow: rules }),
        "an expression's parts": refusing("cannot be made", { allow: [{ match: "*", when }] }),
        "a key": {
          expect: "1 to 1024",
          library: (agent) => agent.call("t_write", {}, { key: "k".repeat(times * 1024) }),
        },
      },
    };
  },
};

export const rows = {
  sizes: [100, 3000, 30_000],
  unit: "rows",
  scene(size) {
    const addOne = async (agent, kernel) => {
      await kernel.dataset("d").add([{ ...records(size)[0], id: "added" }]);
      return agent.call("d_query", { where: { id: "added" } });
    };
    return {
      config: { sources: { d: { dataset: true } } },
      fill: (_, kernel) => kernel.dataset("d").add(records(size)),
      work: { "add a row, and read it": { expect: LISTED, library: addOne } },
    };
  },
};
