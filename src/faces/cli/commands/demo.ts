import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { createKernel } from "../../../app/kernel.ts";
import type { Kernel } from "../../../app/types.ts";
import { stringifyJson } from "../../../core/json.ts";
import type { Outcome } from "../../../core/outcome.ts";
import { busyShop } from "../../../demo/busy-shop.ts";
import { openShop } from "../../../demo/shop.ts";
import { type Scene, tour } from "../../../demo/tour.ts";
import { keepBusy } from "../../../demo/traffic.ts";
import { wholeNumber } from "../../parameters.ts";
import { readOptions } from "../arguments.ts";
import type { Cli, Define } from "../cli.ts";
import { count, indent, paint, sections } from "../terminal.ts";
import { approvalCard } from "../views/approval.ts";
import { budgetTable } from "../views/budgets.ts";
import { journalTable } from "../views/journal.ts";
import { headline } from "../views/outcome.ts";

/** A line for each kind of outcome, with how many there were of it. */
function tally(outcomes: readonly Outcome[]): string[] {
  const kindOf = (outcome: Outcome) =>
    `${outcome.status} ${"error" in outcome ? outcome.error.code : outcome.replayed}`;
  const kinds = outcomes.map(kindOf);
  return outcomes.flatMap((outcome, at) => {
    if (kinds.indexOf(kindOf(outcome)) < at) return [];
    const alike = kinds.filter((kind) => kind === kinds[at]).length;
    const data = outcome.status === "ok" ? ` ${stringifyJson(outcome.data)}` : "";
    return [`← ${alike > 1 ? `${alike} × ` : ""}${headline(outcome)}${data}`];
  });
}

function sceneText({ title, operator, inputs, outcomes, approval, refundsMade }: Scene, at: number): string {
  const answers = tally(outcomes);
  if (approval) answers.splice(1, 0, "An admin sees this, and approves it:", indent(approvalCard(approval)));
  const sent = `→ ${operator} ${stringifyJson(inputs[0])}${inputs.length > 1 ? `, and ${inputs.length - 1} more` : ""}`;
  const made = operator === "createRefund" ? [`The shop made ${count(refundsMade, "refund")}.`] : [];
  return `${paint("bold", `${at + 1}. ${title}`)}\n${indent([paint("dim", sent), ...answers, ...made].join("\n"), 3)}`;
}

/** Serves the console on loopback, and gives a link that signs in. */
async function openConsole(cli: Cli, kernel: Kernel, shop: ReturnType<typeof openShop>, port: number) {
  const { serveHttp } = await import("../../server.ts");
  const token = randomBytes(24).toString("base64url");
  await kernel.reload(busyShop(shop, kernel.folder, token));
  const { url, close } = await serveHttp(kernel, { port, graceMs: 1000 });
  cli.defer(close);
  return `${url}/#token=${token}`;
}

export const define: Define = (command, cli) => {
  command
    .option("--serve", "then serve the console, with live traffic, until Ctrl-C (default: on a terminal)")
    .option("--no-serve", "end after the tour")
    .option("-p, --port <number>", "the console's port (default: a free one)");
  command.action(async (options) => {
    const { port } = readOptions(z.object({ port: wholeNumber(0, 65535).optional() }), options);
    const serves = options.serve ?? (port !== undefined || (cli.interactive && process.stdout.isTTY));
    const signal = serves ? cli.interruption() : undefined;
    const folder = mkdtempSync(join(tmpdir(), "toolkernel-demo-"));
    cli.defer(() => rmSync(folder, { recursive: true, force: true }));
    const shop = openShop();
    const env = { TOOLKERNEL_KEY: randomBytes(32).toString("base64") };
    const kernel = await createKernel(shop.config, { folder, env, log: () => {} });
    cli.defer(() => kernel.close());

    const scenes = await tour(kernel, shop.refunds);
    const budgets = await kernel.budgets();
    const { results: journal } = await kernel.calls({ order: "oldest" });
    const link = signal && (await openConsole(cli, kernel, shop, port ?? 0));
    cli.print({ scenes, budgets, journal, console: link }, () =>
      sections(
        "A support agent works on a shop's billing, through toolkernel. Every call below has just been made.",
        ...scenes.map(sceneText),
        `${paint("bold", "The budget")}\n${budgetTable(budgets)}`,
        `${paint("bold", `The journal holds ${count(journal.length, "call")}; without the replays:`)}\n${journalTable(journal.filter((entry) => !entry.replayOf))}`,
        "To do this with your own tools: toolkernel init --from FILE, with your MCP client's config file.",
        link
          ? `${paint("bold", "The console is open, and the agents go on working. Ctrl-C ends it.")}\n${paint("cyan", link)}`
          : "To watch such calls in the web console: toolkernel demo --serve",
      ),
    );
    if (signal) await keepBusy(kernel, signal);
  });
};
