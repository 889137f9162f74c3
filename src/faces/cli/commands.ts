// Every command, as `--help` lists it. A command's file is imported only when it is named, so that none of them
// pays for another's libraries.

import type { Command } from "commander";
import type { Cli } from "./cli.ts";

/** What a command's file exports: it adds the arguments, the options and the action. */
export type Define = (command: Command, cli: Cli) => void;

type Entry = [name: string, summary: string, load: () => Promise<{ define: Define }>];

export const commands: Record<string, Entry[]> = {
  Governing: [["budgets", "show what has been spent of each budget", () => import("./commands/budgets.ts")]],
};
