// A value is never taken as an argument, where the shell's history and the list of processes would keep it.

import { isUtf8 } from "node:buffer";
import { createInterface } from "node:readline/promises";
import { Writable } from "node:stream";
import { LONGEST_SECRET } from "../../../secrets/secrets.ts";
import { type Cli, UsageError } from "../cli.ts";
import type { Define } from "../commands.ts";
import { paint, table } from "../terminal.ts";
import { moment } from "../views/time.ts";

async function promptFor(name: string, cli: Cli): Promise<string> {
  const unseen = new Writable({ write: (_chunk, _encoding, done) => done() });
  const prompt = createInterface({ input: process.stdin, output: unseen, terminal: true });
  const lines: string[] = [];
  // The lines of one paste arrive together, and the rest of it must not be left for the shell to run.
  prompt.on("line", (line) => lines.push(line) === 1 && setTimeout(() => prompt.close(), 50));
  cli.note(`Type or paste the value of ${name}, then press Enter. It is not shown.`);
  await new Promise((resolve) => prompt.on("close", resolve));
  if (lines.length === 0) throw new UsageError("No value was given.");
  return [...lines, prompt.line].join("\n");
}

async function readPiped(): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    bytes += chunk.length;
    if (bytes > LONGEST_SECRET * 4) throw new UsageError(`A secret can have at most ${LONGEST_SECRET} characters.`);
    chunks.push(chunk);
  }
  const value = Buffer.concat(chunks);
  if (!isUtf8(value) || value.includes(0)) throw new UsageError("A secret must be UTF-8 text.");
  return new TextDecoder().decode(value);
}

export const define: Define = (command, cli) => {
  command
    .command("set")
    .description("set or rotate a secret, from a prompt or standard input")
    .argument("<name>", "the NAME in ${secret:NAME}")
    .allowExcessArguments()
    .action(async (name: string, _options, { args }) => {
      if (args.length > 1 || name.includes("=")) {
        throw new UsageError("A value is not taken on the command line. Type it at the prompt, or pipe it in.");
      }
      const { secrets } = await cli.space({ lenient: true });
      const value = await (process.stdin.isTTY ? promptFor(name, cli) : readPiped());
      const rotated = secrets.list().some((secret) => secret.name === name);
      await secrets.set(name, value.replace(/[\r\n]+$/, ""));
      cli.print(
        { name, rotated },
        () => `${rotated ? "Rotated" : "Set"} ${name}. The config names it as \${secret:${name}}.`,
      );
    });

  command
    .command("list", { isDefault: true })
    .description("list the secrets' names")
    .action(async () => {
      const all = (await cli.space({ lenient: true })).secrets.list();
      const rows = all.map(({ name, updatedAt, readable }) => [
        name,
        moment(updatedAt) + (readable ? "" : paint("red", " under another key")),
      ]);
      cli.print(all, () => (all.length ? table(rows, ["name", "set"]) : "No secrets are set."));
    });

  command
    .command("remove")
    .description("remove a secret")
    .argument("<name>")
    .action(async (name: string) => {
      await (await cli.space({ lenient: true })).secrets.remove(name);
      cli.print({ name, removed: true }, () => `Removed ${name}.`);
    });
};
