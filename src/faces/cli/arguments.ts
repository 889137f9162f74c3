// Reading what several commands take: JSON, options that have a schema, and who is deciding.

import { userInfo } from "node:os";
import { Option } from "commander";
import type * as z from "zod";
import { messageOf } from "../../core/failure.ts";
import { parseJson } from "../../core/json.ts";
import { formatSize } from "../../core/units.ts";
import type { Decision } from "../../kernel/api.ts";
import { describeProblems } from "../parameters.ts";
import { UsageError } from "./cli.ts";

export const agentOption = () => new Option("-a, --agent <name>", "the agent; needed where there are several");
export const reasonOption = () => new Option("-r, --reason <text>", "why, for the journal");

/** The options that `schema` names, read as it says. */
export function readOptions<Schema extends z.ZodObject>(schema: Schema, options: Record<string, unknown>) {
  const result = schema.safeParse(Object.fromEntries(Object.keys(schema.shape).map((name) => [name, options[name]])));
  if (result.success) return result.data;
  throw new UsageError(describeProblems(result.error, (field) => `--${field}`));
}

export async function readStdin(limit: number, tooLarge: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > limit) throw new UsageError(tooLarge);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** A JSON argument; `-` reads it from standard input, up to `limit` bytes. */
export async function readJsonArgument(argument: string, limit: number): Promise<unknown> {
  const piped =
    argument === "-"
      ? await readStdin(limit, `The input is larger than ${formatSize(limit)} (limits.input).`)
      : undefined;
  try {
    return parseJson(piped ? new TextDecoder("utf-8", { fatal: true }).decode(piped) : argument);
  } catch (thrown) {
    const hint = piped ? "" : ` Quote it for the shell, as in '{"id": "c_1"}', or give - and pipe it in.`;
    throw new UsageError(`The input is not valid JSON: ${messageOf(thrown)}.${hint}`);
  }
}

/** The words of a command line, without the quotes that hold them together. */
export function wordsOf(line: string): string[] {
  const words = line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under a user id that has no name.
    return String(process.getuid?.());
  }
}

/** Whoever can run the command line on a config is its admin, and is journaled under their system name. */
export const decisionOf = ({ reason }: { reason?: string }): Decision => ({ by: `cli:${userName()}`, reason });
