// Going through the tools once. Grants are by exact name, so a tool that a server adds later is not granted unseen.

import { createInterface } from "node:readline/promises";
import type { Listing } from "../../../core/operator.ts";
import type { Cli } from "../cli.ts";
import { count, indent, paint, sections } from "../terminal.ts";
import { operatorTable } from "../views/operators.ts";

export type Grant = "allow" | "ask" | "deny";

/** Gives the first letter of the answer, which is one of `letters`; the first of them when it is empty. */
export type Ask = (question: string, letters: string) => Promise<string>;

export function questions(cli: Cli): Ask {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const lines = terminal[Symbol.asyncIterator]();
  cli.defer(() => terminal.close());
  return async (question, letters) => {
    for (;;) {
      terminal.setPrompt(`${question} [${letters[0]}] `);
      terminal.prompt();
      const line = await lines.next();
      if (line.done) throw new Error("Stopped. No config was written.");
      const letter = (line.value.trim() || letters).charAt(0).toLowerCase();
      if (letters.includes(letter)) return letter;
    }
  };
}

const safeGrant = ({ effect, risk }: Listing): Grant => (effect === "read" && risk === "low" ? "allow" : "ask");

/** With nobody to ask, reads are allowed and every write goes to a person. */
export async function chooseGrants(cli: Cli, source: string, tools: readonly Listing[], ask: Ask | undefined) {
  const grants = new Map(tools.map((tool) => [tool, safeGrant(tool)]));
  if (!ask || tools.length === 0) return grants;

  cli.note(
    `\n${sections(`${paint("bold", source)} has ${count(tools.length, "tool")}:`, indent(operatorTable(tools)))}\n`,
  );
  const plan = await ask("(c)onfirm each write and allow reads, (r)eads only, (n)one, or choose (e)ach?", "crne");
  for (const [tool, safe] of grants) {
    if (plan === "n" || (plan === "r" && safe === "ask")) grants.set(tool, "deny");
    if (plan !== "e") continue;
    // High risk goes to a person whatever is granted, so it is not offered as a choice.
    const choices = tool.risk === "high" ? "(c)onfirm or (d)eny" : "(a)llow, (c)onfirm or (d)eny";
    const answer = await ask(
      `  ${tool.name}: ${choices}?`,
      tool.risk === "high" ? "cd" : safe === "ask" ? "cad" : "acd",
    );
    grants.set(tool, answer === "a" ? "allow" : answer === "c" ? "ask" : "deny");
  }
  return grants;
}
