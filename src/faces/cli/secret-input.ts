// A secret is never taken as an argument, where the shell's history and the list of processes would keep it.

import { isUtf8 } from "node:buffer";
import { createInterface } from "node:readline/promises";
import { Writable } from "node:stream";
import { LONGEST_SECRET } from "../../secrets/secrets.ts";
import { readStdin } from "./arguments.ts";
import { type Cli, UsageError } from "./cli.ts";

async function promptFor(what: string, cli: Cli): Promise<string> {
  const unseen = new Writable({ write: (_chunk, _encoding, done) => done() });
  const prompt = createInterface({ input: process.stdin, output: unseen, terminal: true });
  const lines: string[] = [];
  // The lines of one paste arrive together, and the rest of it must not be left for the shell to run.
  prompt.on("line", (line) => lines.push(line) === 1 && setTimeout(() => prompt.close(), 50));
  cli.note(`Type or paste ${what}, then press Enter. It is not shown.`);
  await new Promise((resolve) => prompt.on("close", resolve));
  if (lines.length === 0) throw new UsageError("No value was given.");
  return [...lines, prompt.line].join("\n");
}

async function readPiped(): Promise<string> {
  const value = await readStdin(LONGEST_SECRET * 4, `A secret can have at most ${LONGEST_SECRET} characters.`);
  if (!isUtf8(value) || value.includes(0)) throw new UsageError("A secret must be UTF-8 text.");
  return new TextDecoder().decode(value);
}

/** From a prompt that does not show it, or from standard input. Line ends at its end are dropped. */
export async function readSecret(what: string, cli: Cli): Promise<string> {
  return (await (process.stdin.isTTY ? promptFor(what, cli) : readPiped())).replace(/[\r\n]+$/, "");
}

export const NOT_AN_ARGUMENT = "A value is not taken on the command line. Type it at the prompt, or pipe it in.";
