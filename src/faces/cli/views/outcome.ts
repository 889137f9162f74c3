// An outcome for a person: the result alone on standard output, so that it can be piped, and the rest beside it.

import type { Ok, Outcome, Status } from "../../../core/outcome.ts";
import { formatSize } from "../../../core/units.ts";
import { type Cli, EXIT } from "../cli.ts";
import { fields, paint, prettyJson, type Style } from "../terminal.ts";
import { elapsed } from "./time.ts";

const COLOURS: Record<Status, Style> = {
  ok: "green",
  pending: "cyan",
  refused: "yellow",
  failed: "red",
  unknown: "red",
};

export const paintStatus = (status: Status) => paint(COLOURS[status], status);

export const exitCodeOf = ({ status }: Outcome) => (status === "refused" ? EXIT.failed : EXIT[status]);

/** One line: the status, and why. */
export function headline(outcome: Outcome): string {
  const marks = [outcome.replayed && "replayed", outcome.servedBy && `served by ${outcome.servedBy}`];
  const start = (...more: (string | false)[]) => {
    const notes = [...more, ...marks].filter(Boolean).join(", ");
    return paintStatus(outcome.status) + (notes && ` (${notes})`);
  };
  if (outcome.status === "ok") return start(elapsed(outcome.durationMs), outcome.empty && "empty");
  if (outcome.status === "pending") return `${start(outcome.reason)}: ${outcome.message}`;
  return `${start(outcome.error.code)}: ${outcome.error.message}`;
}

function nextStep(outcome: Outcome): string | undefined {
  const { id } = outcome;
  if (outcome.status === "ok" && outcome.cut) {
    return `The result has ${formatSize(outcome.cut.bytes)}, in ${outcome.cut.pages} pages: toolkernel page ${id} 1`;
  }
  if (outcome.status === "unknown")
    return `Find out whether it happened, then: toolkernel resolve ${id} --as ok|failed`;
  if (outcome.status !== "pending") return undefined;
  const wait = `toolkernel status ${id} --wait 5m`;
  return outcome.reason === "approval" ? `toolkernel approve ${id}\n${wait}` : wait;
}

function resultText({ data, content = [] }: Ok): string {
  const text = typeof data === "string" ? data : data === null && content.length ? "" : prettyJson(data);
  const others = content.filter(({ type }) => type !== "text");
  const named = others.map(({ type, mimeType }) => paint("dim", `[${mimeType ?? type}: shown whole by --json]`));
  return [text.replace(/\n$/, ""), ...named].filter(Boolean).join("\n");
}

export function printOutcome(cli: Cli, outcome: Outcome): void {
  cli.print(outcome, () => (outcome.status === "ok" ? resultText(outcome) : ""));
  if (cli.json) return;
  cli.note(headline(outcome));
  cli.note(
    fields({
      id: outcome.id,
      resource: outcome.status === "ok" && outcome.resource,
      details: "error" in outcome && outcome.error.details && prettyJson(outcome.error.details),
      partial: outcome.status === "failed" && outcome.partial !== undefined && prettyJson(outcome.partial),
      next: nextStep(outcome),
    }),
  );
  for (const warning of outcome.warnings ?? []) cli.warn(warning);
}
