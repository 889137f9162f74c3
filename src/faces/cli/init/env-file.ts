// The .env beside the config. Lines are only ever added to it, under names that mean nothing else yet.

import { spawnSync } from "node:child_process";
import { appendFileSync, chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "dotenv";

const read = (path: string) => (existsSync(path) ? readFileSync(path, "utf8") : "");

function addLines(path: string, lines: readonly string[], mode?: number): void {
  if (lines.length === 0) return;
  const gap = /[^\n]$/.test(read(path)) ? "\n" : "";
  appendFileSync(path, `${gap}${lines.join("\n")}\n`, { mode });
}

/** dotenv has no escapes, so the quoting is whichever one reads back as the value, with other lines after it. */
function lineFor(name: string, value: string): string {
  const forms = [`'${value}'`, `\`${value}\``, `"${value.replaceAll("\r", "\\r").replaceAll("\n", "\\n")}"`, value];
  const lines = [...(/^[\w+/=.:@-]*$/.test(value) ? [value] : []), ...forms].map((form) => `${name}=${form}`);
  const line = lines.find((candidate) => parse(`${candidate}\n_='\`"'`)[name] === value);
  if (line === undefined) throw new Error(`the value of ${name} mixes quotes in a way that a .env file cannot hold`);
  return line;
}

export const variableName = (text: string) =>
  text
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/[^A-Za-z0-9]+/g, "_")
    .replace(/^_|_$/g, "")
    .replace(/^(?=\d|$)/, "_")
    .toUpperCase();

export class EnvFile {
  readonly path: string;
  /** What the file will hold once it is saved. */
  readonly values: Record<string, string>;
  /** The names that the user has yet to give a value. */
  readonly missing = new Set<string>();
  readonly #folder: string;
  readonly #lines: string[] = [];

  constructor(folder: string) {
    this.#folder = folder;
    this.path = join(folder, ".env");
    this.values = parse(read(this.path));
    if (spawnSync("git", ["ls-files", "--error-unmatch", ".env"], { cwd: folder }).status === 0) {
      throw new Error(
        `git tracks ${this.path}, so secrets cannot go there. Run \`git rm --cached .env\`, or give --config another folder.`,
      );
    }
  }

  /** As the config will see it. */
  get environment() {
    return { ...this.values, ...process.env };
  }

  #add(name: string, value: string): void {
    this.#lines.push(lineFor(name, value));
    this.values[name] = value;
  }

  /** Keeps a secret under a name like `wanted`, and gives the reference to write in its place. */
  keep(wanted: string, value: string): string {
    const isFree = (name: string) => [this.values[name], process.env[name]].every((held) => (held ?? value) === value);
    let name = variableName(wanted);
    for (let copy = 2; !isFree(name); copy++) name = `${variableName(wanted)}_${copy}`;
    if (this.values[name] === undefined) this.#add(name, value);
    return `\${${name}}`;
  }

  /** The reference to a variable that the user supplies. One that is not set gets an empty line to fill in. */
  need(name: string, fallback = ""): string {
    if ((process.env[name] ?? this.values[name]) === undefined) this.#add(name, fallback);
    if (!(process.env[name] || this.values[name])) this.missing.add(name);
    return `\${${name}}`;
  }

  /** git is told to ignore the file, and others are shut out of it, before any secret is in it. */
  save(): void {
    const gitignore = join(this.#folder, ".gitignore");
    const ignored = read(gitignore)
      .split(/\r?\n/)
      .map((line) => line.replace(/^\/|\/$/g, ""));
    addLines(
      gitignore,
      [".env", ".toolkernel"].filter((name) => !ignored.includes(name)),
    );
    if (existsSync(this.path)) chmodSync(this.path, 0o600);
    addLines(this.path, this.#lines, 0o600);
  }
}
