// What the build makes beside the compiled source: the config's JSON Schema, for editors.

import { chmodSync, writeFileSync } from "node:fs";
import { configJsonSchema } from "../dist/app/config/schema.js";

const dist = (path) => new URL(`../dist/${path}`, import.meta.url);

writeFileSync(dist("toolkernel.schema.json"), `${JSON.stringify(configJsonSchema(), undefined, 2)}\n`);
chmodSync(dist("faces/cli/bin.js"), 0o755);
