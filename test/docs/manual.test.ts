import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { transform } from "esbuild";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { parseConfig } from "../../src/app/config/parse.ts";
import { rootSchema } from "../../src/app/config/schema.ts";
import { fillVariables } from "../../src/app/config/variables.ts";
import { root, scratch } from "../support/paths.ts";

const pages = [
  "README.md",
  ...readdirSync(join(root, "docs")).flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
];
const textOf = (page) => readFileSync(join(root, page), "utf8");
const blocksOf = (page, language) =>
  Array.from(textOf(page).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "gms")), ([, code]) => code);
const anchorsOf = (page) =>
  Array.from(textOf(page).matchAll(/^#+ (.*)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test.each(pages)("every link in %s leads somewhere", (page) => {
  const broken = Array.from(textOf(page).matchAll(/\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)/g)).filter(
    ([, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return !existsSync(join(root, target)) || (anchor && !anchorsOf(target).includes(anchor));
    },
  );
  expect(broken.map(([link]) => link)).toEqual([]);
});

test("every config in the manual has a shape that loads", () => {
  const env = new Proxy({}, { get: (_, name) => (/URL$/.test(String(name)) ? "https://example.com" : "a-value") });
  const configs = pages.flatMap((page) => blocksOf(page, "yaml").map((code) => ({ page, raw: parse(code) })));
  const whole = configs.filter(({ raw }) => Object.keys(raw).some((key) => key in rootSchema.shape));
  expect(whole.length).toBeGreaterThan(20);
  expect(
    whole.flatMap(
      ({ page, raw }) =>
        parseConfig(rootSchema, fillVariables(raw, env).raw).problems?.map((problem) => ({ page, ...problem })) ?? [],
    ),
  ).toEqual([]);
});

test.each([
  ["README.md", "ok true"],
  ["docs/library.md", "Acme"],
])("the program in %s runs", async (page, printed) => {
  const cwd = scratch();
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(root, join(cwd, "node_modules/toolkernel"));
  symlinkSync(join(root, "node_modules/zod"), join(cwd, "node_modules/zod"));
  writeFileSync(join(cwd, "main.mjs"), (await transform(blocksOf(page, "ts")[0], { loader: "ts" })).code);
  expect((await promisify(execFile)(process.execPath, ["main.mjs"], { cwd })).stdout.trim()).toBe(printed);
});
