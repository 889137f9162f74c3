// Every command, and every desktop client that starts `serve --stdio`, pays for loading the command line, and Node
// spends more on finding three hundred modules than on running them. So it is bundled, with the three libraries that
// it always needs. What it loads lazily stays lazy, and the library's own modules stay as tsc wrote them.

import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { build } from "esbuild";

const root = join(import.meta.dirname, "..");
const outdir = join(root, "dist/faces/cli");
const INLINED = ["commander", "yaml", "zod"];

/** A module finds its workers and its package by its own place, so it keeps the place that tsc gave it. */
const keepPlaces = {
  name: "keep-places",
  setup(bundler) {
    bundler.onResolve({ filter: /^[^./]/ }, ({ path, kind }) =>
      kind === "entry-point" || INLINED.includes(path) ? undefined : { path, external: true },
    );
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const compiled = join(root, "dist", relative(join(root, "src"), path)).replace(/ts$/, "js");
      const url = `new URL(${JSON.stringify(`./${relative(outdir, compiled).replaceAll("\\", "/")}`)}, import.meta.url)`;
      const contents = readFileSync(path, "utf8").replace(/import\.meta\.(url|dirname)/g, (_, which) =>
        which === "url" ? `${url}.href` : `process.getBuiltinModule("node:url").fileURLToPath(new URL(".", ${url}))`,
      );
      return { contents, loader: "ts" };
    });
  },
};

for (const name of readdirSync(outdir)) if (name.startsWith("chunk-")) rmSync(join(outdir, name));
await build({
  entryPoints: [join(root, "src/faces/cli/bin.ts")],
  outdir,
  chunkNames: "chunk-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
  plugins: [keepPlaces],
});

const licences = INLINED.map(
  (name) => `${name}\n\n${readFileSync(join(root, "node_modules", name, "LICENSE"), "utf8")}`,
);
writeFileSync(join(outdir, "LICENSES.txt"), licences.join("\n\n"));
