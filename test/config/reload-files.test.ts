// Through the built command line, since what is under test is Node's own cache of modules.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { documentOf } from "../openapi/service.ts";
import { serve } from "../support/command-line.ts";
import { scratch } from "../support/paths.ts";
import { restClient } from "../support/rest.ts";

async function watching(source, files) {
  const cwd = scratch();
  const save = (name, text) => writeFileSync(join(cwd, name), typeof text === "string" ? text : JSON.stringify(text));
  const token = "the-token-of-agent-a";
  save("toolkernel.yaml", { sources: { s: source }, agents: { a: { token, allow: ["*"] } } });
  for (const [name, text] of Object.entries(files)) save(name, text);
  const server = await serve(["--watch"], { cwd });
  return { save, server, request: (await restClient(server.url)).as(token) };
}

const definition = (run) =>
  `{ [Symbol.for("toolkernel.definition")]: true, name: "say", description: "d", effect: "read", run: ${run} }`;

test.each([
  ["an ES module", "mjs", "inline"],
  ["a CommonJS module", "cjs", "inline"],
  ["a TypeScript module", "ts", "inline"],
  ["a module in a worker", "mjs", "worker"],
])("--watch takes up an edit to a file that %s imports", async (_, ending, isolation) => {
  const common = ending === "cjs";
  const giving = (value) => (common ? `module.exports = ${value};` : `export default ${value};`);
  const taking = (name, from) => (common ? `const ${name} = require("${from}");` : `import ${name} from "${from}";`);
  const leaf = common ? "word.cjs" : "word.mjs";
  const { save, request } = await watching(
    { module: `top.${ending}`, isolation },
    {
      [`top.${ending}`]: taking("word", `./middle.${ending}`) + giving(definition("() => word")),
      [`middle.${ending}`]: taking("word", `./${leaf}`) + giving("word"),
      [leaf]: giving('"one"'),
    },
  );
  const said = async () => (await request("POST /v1/operators/s_say/call")).json.data;
  expect(await said()).toBe("one");
  for (const word of ["second", "the third"]) {
    save(leaf, giving(`"${word}"`));
    await expect.poll(said).toBe(word);
  }
});

test("an imported file that was not edited keeps its state, and one that threw is tried again", async () => {
  const imports = 'import word from "./word.mjs"; import state from "./state.mjs";';
  const { save, request, server } = await watching(
    { module: "top.mjs" },
    {
      "top.mjs": `${imports} export default ${definition("() => [word, state.words.add(word).size]")};`,
      "word.mjs": 'export default "one";',
      "state.mjs":
        'if (!globalThis.tried) throw new Error(globalThis.tried = "not up yet"); export default { words: new Set() };',
    },
  );
  const said = async () => (await request("POST /v1/operators/s_say/call")).json.data;
  await expect.poll(said, { timeout: 30_000 }).toEqual(["one", 1]);
  expect(server.stderr).not.toContain("Reloaded");
  save("word.mjs", 'export default "second";');
  await expect.poll(said).toEqual(["second", 2]);
});

test("--watch takes up an edit to a file that an OpenAPI document refers to", async () => {
  const operation = (operationId) => ({ operationId, responses: {} });
  const { save, request } = await watching(
    { openapi: "api.json", baseUrl: "http://127.0.0.1:1" },
    { "api.json": documentOf({ "/a": { $ref: "part.json" } }), "part.json": { get: operation("look") } },
  );
  const names = async () => (await request("GET /v1/operators")).json.results.map(({ name }) => name);
  expect(await names()).toEqual(["s_look"]);
  save("part.json", { get: operation("look"), post: operation("make") });
  await expect.poll(names).toEqual(["s_look", "s_make"]);
});
