import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { Option } from "commander";
import type { JournalEntry, JournalFilter } from "../../../core/journal.ts";
import type { Space } from "../../../kernel/api.ts";
import { exportJournal } from "../../../telemetry/export.ts";
import { exportFormat, journalFilter } from "../../parameters.ts";
import { callTree } from "../../space-view.ts";
import { reserveStdout } from "../../stdout.ts";
import { visibleJson } from "../../visible.ts";
import { readOptions } from "../arguments.ts";
import { type Cli, type Define, UsageError } from "../cli.ts";
import { writeLine } from "../terminal.ts";
import { journalTable, timeline } from "../views/journal.ts";

const POLL_MS = 200;

function fits(entry: JournalEntry, filter: JournalFilter): boolean {
  const exact = ["agent", "operator", "status", "resource", "parent", "conversation"] as const;
  return (
    exact.every((name) => filter[name] === undefined || filter[name] === entry[name]) && entry.at >= (filter.since ?? 0)
  );
}

/** Prints the latest entries, and then each one as any process writes it, until Ctrl-C. */
async function follow(cli: Cli, space: Space, filter: JournalFilter): Promise<void> {
  const show = (entries: JournalEntry[]) => {
    if (cli.json) for (const entry of entries) cli.print(entry, () => "");
    else cli.print(undefined, () => journalTable(entries, false));
  };
  const signal = cli.interruption();
  let { cursor } = await space.changes();
  const latest = (await space.calls({ limit: 10, ...filter })).results.reverse();
  show(latest);
  const shown = new Set(latest.map(({ id, status }) => `${id} ${status}`));
  while (!signal.aborted) {
    const changed = await space.changes(cursor);
    cursor = changed.cursor;
    show(changed.results.filter((entry) => fits(entry, filter) && !shown.has(`${entry.id} ${entry.status}`)));
    shown.clear();
    if (changed.results.length === 0) await sleep(POLL_MS);
  }
}

async function exportTo(lines: AsyncIterable<string>): Promise<void> {
  if (!process.stdout.isTTY) {
    return pipeline(lines, reserveStdout(), { end: false }).catch((thrown) => {
      if (thrown?.code !== "EPIPE") throw thrown;
    });
  }
  for await (const text of lines) writeLine("stdout", visibleJson(text.replaceAll("\r\n", "\n").trimEnd()));
}

export const define: Define = (command, cli) => {
  command
    .argument("[id]", "one call: shows its timeline, and its steps as a tree")
    .option("-f, --follow", "keep printing calls as they are journaled; with --json, one object a line")
    .option("-n, --limit <number>", "how many of the latest to show (default: 50, at most 1000)")
    .option("-a, --agent <name>", "only this agent's")
    .option("-o, --operator <name>", "only calls to this operator")
    .option("-s, --status <status>", "ok, pending, refused, failed or unknown")
    .option("--resource <id>", "only the writes that made or changed this resource")
    .option("--parent <id>", "only the steps and fallbacks of this call")
    .option("--conversation <id>", "only this conversation's")
    .option("--since <time>", "how long ago (15m, 2d), or an ISO date or time")
    .option("--until <time>", "as --since")
    .option("--before <id>", "only calls older than this one, to page back")
    .addOption(
      new Option("--export <format>", "write every call that matches, oldest first")
        .choices(exportFormat.options)
        .conflicts(["follow", "limit"]),
    )
    .action(async (id: string | undefined, options) => {
      const given = Object.entries(readOptions(journalFilter, options)).filter(([, value]) => value !== undefined);
      const filter: JournalFilter = Object.fromEntries(given);
      if (id !== undefined && (given.length > 0 || options.follow || options.export)) {
        throw new UsageError("Give one call's id, or filters with --follow or --export, but not both.");
      }
      if (options.follow && (filter.until ?? filter.before) !== undefined) {
        throw new UsageError("--follow shows new calls, so it takes no --until or --before.");
      }
      const space = await cli.space();
      if (id !== undefined) {
        const tree = await callTree(space, id);
        return cli.print(tree, () => timeline(tree));
      }
      if (options.export) return exportTo(exportJournal(space, options.export, filter));
      if (options.follow) return follow(cli, space, filter);
      const { results, next } = await space.calls(filter);
      cli.print(results, () =>
        results.length ? journalTable(results.toReversed()) : "The journal holds no such calls.",
      );
      if (next && !cli.json) cli.note(`For older calls, add --before ${next}`);
    });
};
