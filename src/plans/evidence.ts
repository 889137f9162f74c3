// What the journal shows of a step. A model's word that it called a tool counts for nothing here.

import type { JournalEntry, JournalFilter, JournalPage } from "../core/journal.ts";
import { nearest } from "../core/names.ts";
import { itemList } from "../kernel/call/items.ts";
import type { Run } from "./run.ts";

export type ReadJournal = (filter: JournalFilter) => Promise<JournalPage>;

export interface Evidence {
  /** Why the step is not complete, in a sentence for each cause. */
  lacks: string[];
  failed: string[];
  early: string[];
}

/** The run's own calls after `after`, oldest first. */
export async function callsOf(journal: ReadJournal, run: Run, filter: JournalFilter): Promise<JournalEntry[]> {
  const found: JournalEntry[] = [];
  for (const conversation of run.conversations) {
    for (let { after } = filter; after !== undefined; ) {
      const page: JournalPage = await journal({
        ...filter,
        agent: run.agent,
        conversation: conversation ?? undefined,
        after,
        order: "oldest",
        limit: 1000,
      });
      found.push(...page.results.filter((entry) => (entry.conversation ?? null) === conversation));
      after = page.next;
    }
  }
  return found.sort((a, b) => (a.id < b.id ? -1 : 1));
}

const wasSent = ({ status }: JournalEntry) => status !== "refused" && status !== "pending";

async function whyUncalled(journal: ReadJournal, run: Run, tool: string, last?: JournalEntry): Promise<string> {
  if (last) return `Your call of ${tool} was refused (${last.error?.code}), so it never ran.`;
  const { results } = await journal({
    agent: run.agent,
    conversation: run.conversations.at(-1) ?? undefined,
    after: run.marks.at(-1),
  });
  const named = run.steps[run.ended.length]?.tools ?? [];
  const others = results.filter((entry) => (entry.conversation ?? null) === run.conversations.at(-1));
  const [alike] = nearest(
    tool,
    new Set(others.map(({ operator }) => operator).filter((each) => !named.includes(each))),
  );
  return `${tool} has not been called.${alike ? ` You called ${alike}, which is another tool.` : ""}`;
}

/** For the run's present step. */
export async function evidenceFor(journal: ReadJournal, run: Run): Promise<Evidence> {
  const index = run.ended.length;
  const began = run.marks[index] ?? "";
  const evidence: Evidence = { lacks: [], failed: [], early: [] };
  for (const tool of run.steps[index]?.tools ?? []) {
    // Calls up to the end of the last step that named this tool are that step's.
    const claimed = run.steps.findLastIndex((step, at) => at < index && step.tools.includes(tool));
    const since = await callsOf(journal, run, { operator: tool, after: run.marks[claimed + 1] });
    // A write that came too soon still counts, since asking for it again would make it twice.
    const calls = since.filter(({ id, effect }) => id > began || effect === "write" || run.order === "flexible");
    const sent = calls.filter(wasSent);
    const waiting = calls.find(({ status }) => status === "pending");

    // The last call with the same arguments says what became of an item. One that was held back is still owed.
    const held = (entry: JournalEntry) => entry.error?.code === "turn_limit";
    const latest = [...new Map(calls.map((entry) => [entry.inputHash, entry])).values()];
    const owed = latest.filter(held);

    if (waiting) {
      evidence.lacks.push(`Your call of ${tool} (${waiting.id}) has not ended. Follow it with toolkernel_status.`);
    } else if (owed.length > 0) evidence.lacks.push(`These were left when the turn paused: ${itemList(owed)}.`);
    else if (sent.length === 0) evidence.lacks.push(await whyUncalled(journal, run, tool, calls.at(-1)));

    const succeeded = new Set(calls.filter(({ status }) => status === "ok").map(({ inputHash }) => inputHash));
    if (sent.some(({ inputHash }) => !succeeded.has(inputHash))) evidence.failed.push(tool);
    if (sent.some(({ id }) => id < began)) evidence.early.push(tool);
  }
  return evidence;
}
