// One measurement of loading, in a process of its own: `node load.js parse|first|later DOCUMENT FOLDER`. A load is timed
// through `createKernel`, less the time that the same takes for a document of one operation.

import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { load } from "js-yaml";
import { createKernel } from "../../dist/index.js";

const [what, document, folder] = process.argv.slice(2);
const agents = { bench: { allow: ["*"] } };
const log = () => {};

async function timed(work) {
  const start = performance.now();
  const value = await work();
  return [performance.now() - start, value];
}

const open = (openapi, where) =>
  timed(() =>
    createKernel(
      { sources: { api: { openapi, baseUrl: "http://127.0.0.1:9" } }, agents },
      { folder: where, log, startMs: 120_000 },
    ),
  );

const spare = mkdtempSync(join(folder, "spare-"));
writeFileSync(join(spare, "one.yaml"), "openapi: 3.0.3\npaths: { /a: { get: {} } }");
let bareMs = Infinity;
for (let turn = 0; turn < 3; turn++) {
  const [ms, kernel] = await open("one.yaml", spare);
  bareMs = Math.min(bareMs, ms);
  await kernel.close();
}
if (what === "parse") {
  const [ms] = await timed(() => (document.endsWith(".json") ? JSON.parse : load)(readFileSync(document, "utf8")));
  console.log(JSON.stringify({ ms }));
} else {
  // The store is made beforehand, as it was for the small document.
  if (what === "first") await (await createKernel({ agents }, { folder, log })).close();
  const [ms, kernel] = await open(document, folder);
  const operators = kernel.catalog.all().filter(({ source }) => source === "api");
  const [contractMs] = await timed(() => operators[100].contract.input);
  const [restMs] = await timed(() => kernel.close());
  console.log(JSON.stringify({ ms: ms - bareMs, contractMs, restMs, operators: operators.length }));
}
