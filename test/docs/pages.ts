// The manual's pages, and the examples on them.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../support/paths.ts";

const inFolder = (folder) => readdirSync(join(root, folder)).map((name) => `${folder}/${name}`);

export const pages = ["README.md", ...inFolder("docs").filter((name) => name.endsWith(".md"))];
export const exampleConfigs = inFolder("examples").map((folder) => `${folder}/toolkernel.yaml`);
export const textOf = (page) => readFileSync(join(root, page), "utf8");

/** A line that starts with a space goes on with the command above it. */
const commandsIn = (script) => script.trim().split(/\n+(?=\S)/);

/** Each fenced block, as `{ language, code }`. Each command is an example of its own, in a config's comments too. */
export function examplesOn(page) {
  const text = textOf(page);
  const blocks = page.endsWith(".md")
    ? Array.from(text.matchAll(/^( *)(```+|~~~+) *(\w*).*\n([\s\S]*?)^ *\2$/gm), ([, indent, , language, code]) => {
        return { language, code: code.replace(new RegExp(`^${indent}`, "gm"), "") };
      })
    : Array.from(text.matchAll(/^# {3}(.*)/gm), ([, code]) => ({ language: "sh", code }));
  return blocks.flatMap(({ language, code }) =>
    (language === "sh" ? commandsIn(code) : [code]).map((each) => ({ language, code: each })),
  );
}
