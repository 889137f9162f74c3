import type { JournalEntry } from "../../../core/journal.ts";
import type { CallTree } from "../../space-view.ts";
import { fields, paint, sections, table } from "../terminal.ts";
import { costText } from "./budgets.ts";
import { paintStatus } from "./outcome.ts";
import { elapsed, moment } from "./time.ts";

function detail(entry: JournalEntry): string {
  const notes = [
    entry.error && `${entry.error.code}: ${entry.error.message}`,
    entry.status === "pending" && entry.reason,
    entry.replayOf && "replayed",
    entry.servedBy && `served by ${entry.servedBy}`,
    entry.attempts > 1 && `${entry.attempts} attempts`,
    entry.empty && "empty",
    entry.resource,
    entry.cost && costText(entry.cost),
  ];
  return notes.filter(Boolean).join(", ");
}

export function journalTable(entries: readonly JournalEntry[], headed = true): string {
  const rows = entries.map((entry) => {
    const { at, id, agent, operator, status, durationMs } = entry;
    return [moment(at), paint("dim", id), agent, operator, paintStatus(status), elapsed(durationMs), detail(entry)];
  });
  return table(rows, headed ? ["time", "id", "agent", "operator", "status", "took", "detail"] : undefined);
}

function treeRows({ children, childrenCut, id }: CallTree, start: number, stem: string): string[][] {
  const rows = children.flatMap((child, at) => {
    const last = at === children.length - 1 && !childrenCut;
    const name = `${stem}${last ? "└─" : "├─"} ${child.step ? `${child.step}: ` : ""}${child.operator}`;
    const timing = [`+${elapsed(child.at - start)}`, elapsed(child.durationMs)];
    const row = [name, paintStatus(child.status), ...timing, paint("dim", child.id), detail(child)];
    return [row, ...treeRows(child, start, stem + (last ? "   " : "│  "))];
  });
  return childrenCut ? [...rows, [`${stem}└─ …`, "", "", "", "", `toolkernel log --parent ${id}`]] : rows;
}

export function timeline(call: CallTree): string {
  const events = (call.events ?? []).map(({ at, type, message, by }) => {
    return [`+${elapsed(at - call.at)}`, type, by ?? "", message];
  });
  return sections(
    fields({
      call: call.id,
      operator: paint("bold", call.operator) + (call.version ? `, version ${call.version}` : ""),
      agent: call.agent + (call.worker ? `, as worker ${call.worker}` : ""),
      status: paintStatus(call.status) + (call.status === "pending" ? ` (${call.reason})` : ""),
      error: call.error && [`${call.error.code}: ${call.error.message}`, call.error.details ?? ""].join("\n").trim(),
      began: moment(call.at),
      took: elapsed(call.durationMs),
      attempts: call.attempts,
      "replay of": call.replayOf,
      "served by": call.servedBy,
      resource: call.resource,
      cost: call.cost && costText(call.cost),
      parent: call.parent,
      conversation: call.conversation,
      input: call.input,
      output: call.output,
      warnings: call.warnings?.join("\n"),
    }),
    events.length > 0 && table(events, ["when", "event", "by", "detail"]),
    call.children.length > 0 && table(treeRows(call, call.at, ""), ["step", "status", "began", "took", "id", "detail"]),
  );
}
