// Loading two large published documents, beside just parsing them; and calls through the gateway, with every default
// protection on, beside two OpenAPI-to-MCP servers that have none.

import { execFileSync } from "node:child_process";
import { existsSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { measure, toolkernel } from "../harness/gateways.js";
import { mcpClient } from "../harness/mcp-client.js";
import { freePort, launch, scratchFolder, usage } from "../harness/processes.js";
import { drive, interleave } from "../harness/rounds.js";
import { printTable, printTarget } from "../harness/table.js";

import { streamClient } from "../openapi/stream-client.js";

const here = (path) => join(import.meta.dirname, "..", path);
const DATA = join(process.env.TOOLKERNEL_TEST_DATA ?? here("../../shared/data"), "openapi");
const LOAD = { perSecond: "a second", p50Ms: "p50 ms", p99Ms: "p99 ms", cpuUs: "gateway CPU µs", rssMb: "RSS MB" };

const tags = { type: "array", items: { type: "string" } };
const fields = { id: { type: "integer" }, name: { type: "string" }, tags };
const pet = { content: { "application/json": { schema: { type: "object", required: ["name"], properties: fields } } } };
const responses = { 200: { description: "The pet.", ...pet } };
const parameters = [{ name: "id", in: "path", required: true, schema: { type: "integer" } }];
const documentFor = (url) => ({
  openapi: "3.0.3",
  info: { title: "Pets", version: "1" },
  servers: [{ url }],
  paths: {
    "/pets/{id}": { get: { operationId: "read", summary: "Reads a pet.", parameters, responses } },
    "/pets": {
      post: { operationId: "write", summary: "Adds a pet.", requestBody: { required: true, ...pet }, responses },
    },
  },
});

async function peer(argsFor, more) {
  const port = await freePort();
  const { pid, stop } = await launch(argsFor(String(port)), { port, env: { PORT: String(port) } });
  return { port, prefix: "", usage: () => usage(pid), stop, ...more };
}

/** Each also says how it takes a request body. */
const LAUNCHERS = {
  async toolkernel(openapi) {
    const gateway = await toolkernel({
      config: { sources: { pets: { openapi } } },
      agent: { allow: ["pets_read", "pets_write"] },
    });
    return { ...gateway, prefix: "pets_", wrap: (body) => ({ body }) };
  },

  "@ivotoby/openapi-mcp-server"(openapi, url) {
    const bin = here("node_modules/@ivotoby/openapi-mcp-server/bin/mcp-server.js");
    const flags = ["--api-base-url", url, "--openapi-spec", openapi, "--transport", "http", "--verbose", "false"];
    return peer((port) => [bin, ...flags, "--host", "127.0.0.1", "--port", port], {
      wrap: (body) => body,
      connect: streamClient,
    });
  },

  "openapi-mcp-generator"(openapi) {
    const folder = scratchFolder();
    const flags = ["--input", openapi, "--output", folder, "--transport", "streamable-http", "--force"];
    execFileSync(
      process.execPath,
      [here("node_modules/openapi-mcp-generator/bin/openapi-mcp-generator.js"), ...flags],
      { stdio: "ignore" },
    );
    symlinkSync(here("node_modules"), join(folder, "node_modules"));
    // With the SDK's later 1.x releases, the generated server crashes at its first request.
    buildSync({
      entryPoints: [join(folder, "src/index.ts")],
      outdir: join(folder, "build"),
      bundle: true,
      format: "esm",
      platform: "node",
      packages: "external",
      alias: { "@modelcontextprotocol/sdk": "mcp-sdk-1.24" },
      logLevel: "error",
    });
    const args = ["--require", here("harness/loopback.cjs"), join(folder, "build/index.js")];
    return peer(() => args, { wrap: (requestBody) => ({ requestBody }) });
  },
};

const WORK = {
  read: (n) => ({ id: n }),
  write: (n, { wrap }) => wrap({ id: n, name: "Rex" }),
};

async function calls({ rounds, seconds }) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const openapi = join(scratchFolder(), "pets.json");
  writeFileSync(openapi, JSON.stringify(documentFor(url)));
  const running = [(await launch([here("openapi/service.js"), String(port)], { port })).stop];
  try {
    const gateways = {};
    for (const [name, start] of Object.entries(LAUNCHERS)) {
      const gateway = await start(openapi, url);
      const client = await (gateway.connect ?? mcpClient)(gateway);
      running.push(gateway.stop, client.close);
      gateways[name] = { gateway, client };
    }
    let last = 0;
    for (const [tool, inputOf] of Object.entries(WORK)) {
      const contenders = {};
      for (const [name, { gateway, client }] of Object.entries(gateways)) {
        const task = async () => {
          const id = ++last;
          const [{ text }] = (await client.call(gateway.prefix + tool, inputOf(id, gateway))).content;
          if (Number(/"id": ?(\d+)/.exec(text)?.[1]) !== id)
            throw new Error(`${name} was asked for ${id}, and gave ${text}`);
        };
        client.close();
        await drive(task, { callers: 32, seconds: seconds * 1.5 });
        client.close();
        contenders[name] = () => measure(gateway, task, { callers: 32, seconds }).finally(client.close);
      }
      const rows = await interleave(contenders, { rounds });
      const { toolkernel: own, ...peers } = rows;
      printTable(`a ${tool} over MCP, 32 callers`, rows, LOAD);
      const best = Math.max(...Object.values(peers).map(({ perSecond }) => perSecond));
      printTarget("calls a second, against the best peer", own.perSecond / best, 2);
    }
  } finally {
    for (const stop of running.reverse()) await stop();
  }
}

async function load({ rounds }) {
  for (const name of ["stripe.yaml", "kubernetes.json"]) {
    const document = join(DATA, name);
    if (!existsSync(document)) {
      console.log(`Skipping: ${name} is missing. Set TOOLKERNEL_TEST_DATA to the folder of the public test data.`);
      continue;
    }
    const env = { ...process.env, TOOLKERNEL_KEY: Buffer.alloc(32).toString("base64") };
    const run = (what, folder) =>
      JSON.parse(execFileSync(process.execPath, [here("openapi/load.js"), what, document, folder], { env }));
    const used = scratchFolder();
    run("first", used);
    const contenders = {
      "read and parse": () => run("parse", scratchFolder()),
      "first load": () => run("first", scratchFolder()),
      "later start": () => run("later", used),
    };
    const rows = await interleave(contenders, { rounds: rounds * 2 + 1 });
    printTable(name, rows, {
      operators: "operators",
      ms: "ms until callable",
      contractMs: "then one contract",
      restMs: "background work",
    });
    printTarget("parsing, against the first load", rows["read and parse"].ms / rows["first load"].ms, 0.5);
    printTarget("parsing, against a later start", rows["read and parse"].ms / rows["later start"].ms, 1);
  }
}

export default async function openapi({ part, ...options }) {
  const parts = { load, calls };
  if (part && !parts[part]) throw new Error(`The openapi suite's parts are ${Object.keys(parts).join(", ")}`);
  for (const run of part ? [parts[part]] : Object.values(parts)) await run(options);
}
