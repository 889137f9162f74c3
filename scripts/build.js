// What the build makes beside the compiled source: the config's JSON Schema, for editors, and the web console.

import { chmodSync, cpSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { configJsonSchema } from "../dist/app/config/schema.js";

const at = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

writeFileSync(at("dist/toolkernel.schema.json"), `${JSON.stringify(configJsonSchema(), undefined, 2)}\n`);
chmodSync(at("dist/faces/cli/bin.js"), 0o755);

const BUNDLED = ["preact", "eventsource-parser"];
const licences = BUNDLED.map((name) => `${name}\n\n${readFileSync(at(`node_modules/${name}/LICENSE`), "utf8")}`);

await build({
  entryPoints: [at("console/main.tsx"), at("console/main.css")],
  outdir: at("dist/console"),
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox120", "safari17.5"],
  footer: { js: `/*\n${licences.join("\n")}*/` },
});
cpSync(at("console/public"), at("dist/console"), { recursive: true });
