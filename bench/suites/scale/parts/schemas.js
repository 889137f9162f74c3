// Large schemas, documents and expressions.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { toAiSdk } from "../../../../dist/faces/adapters/ai-sdk.js";
import { publicPath } from "../../../harness/public-data.js";
import { many, named, records } from "../records.js";
import { answering, calling, MODULE, readTool, resting } from "../scenery.js";

const object = (properties, required = []) => ({ type: "object", properties, required, additionalProperties: false });

export const schemas = {
  sizes: [20, 200, 2000],
  unit: "fields, branches or values",
  scene(size, folder) {
    const branch = (n) => object({ kind: { const: `kind${n}` }, [`field${n}`]: { type: "string" } }, ["kind"]);
    const tools = [
      readTool("fields", object(named(size, (n) => [`field${n}`, { type: "string", maxLength: 100 }]))),
      readTool("union", object({ event: { oneOf: many(size, branch) } })),
      readTool("values", object({ picks: { type: "array", items: { enum: many(size, (n) => `value${n}`) } } })),
    ];
    const once = (name, input, expect) => {
      const { library, mcp } = calling(name, input);
      return { expect, library, mcp, first: true };
    };
    const last = { event: { kind: `kind${size - 1}` } };
    return {
      config: { sources: { s: answering(folder, "s", { "tools/list": { tools } }) } },
      work: {
        "fields, first call": once("s_fields", { field1: "a" }, "taken"),
        "fields, all given": calling(
          "s_fields",
          named(size, (n) => [`field${n}`, "a"]),
          "taken",
        ),
        "fields, all misspelt": once(
          "s_fields",
          named(size, (n) => [`feild${n}`, "a"]),
          "unknown field",
        ),
        "a union, first call": once("s_union", last, "taken"),
        "a union": calling("s_union", last, "taken"),
        "a union, no branch fits": once("s_union", { event: { kind: "none" } }, "not valid"),
        "an enum, each value given": calling("s_values", { picks: many(size, (n) => `value${n}`) }, "taken"),
      },
    };
  },
};

export const openapi = {
  sizes: [30, 309, 3090],
  unit: "operations",
  scene(size, folder) {
    const gitea = JSON.parse(readFileSync(publicPath("openapi/gitea.json"), "utf8"));
    const all = Object.entries(gitea.paths).flatMap(([path, item]) =>
      Object.entries(item).map((each) => [path, ...each]),
    );
    const paths = {};
    for (let n = 0; n < size; n++) {
      const [path, method, operation] = all[n % all.length];
      const place = `/v${Math.floor(n / all.length)}${path}`;
      paths[place] = { ...paths[place], [method]: { ...operation, operationId: `${operation.operationId}${n}` } };
    }
    const file = join(folder, "api.json");
    writeFileSync(file, JSON.stringify({ ...gitea, paths }));
    const search = "/v1/operators?q=create+an+organization";
    return {
      config: { sources: { api: { openapi: file, baseUrl: "http://127.0.0.1:9" } } },
      work: {
        "three seconds of serving, in which contracts are pinned": resting(3000),
        "first list": {
          expect: "api_",
          first: true,
          mcp: ["tools/list"],
          cli: ["list"],
        },
        "first search": { expect: "api_", first: true, rest: ["agent", search] },
      },
    };
  },
};

/** Each leads to many more shared definitions than the one before. */
const DOCUMENTS = { 59: "supabase-auth.yaml", 242: "discord.json", 468: "stripe.yaml" };

export const documents = {
  sizes: Object.keys(DOCUMENTS).map(Number),
  unit: "operations, of Supabase, Discord and Stripe",
  scene: (size) => ({
    config: { sources: { api: { openapi: publicPath(`openapi/${DOCUMENTS[size]}`), baseUrl: "http://127.0.0.1:9" } } },
    work: {
      "three seconds of serving, in which contracts are pinned": resting(3000),
      "first list": {
        expect: "api_",
        first: true,
        adapter: (agent) => Object.keys(toAiSdk(agent)),
        mcp: ["tools/list"],
        rest: ["agent", "/v1/operators"],
        cli: ["list"],
      },
      check: { expect: "severity", first: true, rest: ["admin", "/v1/findings"] },
    },
  }),
};

const EXPRESSIONS = {
  "filter and sum": "input.rows.filter(row, row.speed > 9).map(row, row.speed * 0.1).sum() < 0",
  "distinct and sort": "size(input.rows.map(row, row.id).distinct().sort()) == 0",
  "a pattern on each": "input.rows.exists(row, row.email.matches('^[a-z]+@(evil|bad)'))",
  "each in a list": "cel.bind(ids, input.rows.map(row, row.id), input.rows.exists(row, row.email in ids))",
};

export const expressions = {
  sizes: [80, 800, 8000],
  unit: "records",
  scene(size) {
    const cases = Object.entries(EXPRESSIONS);
    const judged = (n) => {
      const { expect, library, mcp } = calling(`t${n}_take`, { rows: records(size) }, "taken");
      return [cases[n][0], { expect, library, mcp }];
    };
    return {
      config: {
        sources: named(cases.length, (n) => [`t${n}`, MODULE]),
        agents: { bench: { deny: cases.map(([, when], n) => ({ match: `t${n}_take`, when })) } },
      },
      work: named(cases.length, judged),
    };
  },
};
