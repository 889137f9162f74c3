// Starting a run and moving it on. The journal is read first, and the move is then one transaction that holds only
// if the run is still on the step that was judged, so calls that arrive together move it once.

import { randomBytes } from "node:crypto";
import { Failure } from "../core/failure.ts";
import type { JournalEntry } from "../core/journal.ts";
import type { Result, RunContext } from "../core/operator.ts";
import type { Records, Transaction, Vault } from "../core/records.ts";
import { conversationKey, markBulk } from "../kernel/call/turns.ts";
import { evidenceFor, type ReadJournal } from "./evidence.ts";
import type { LinkedPlan } from "./link.ts";
import { NEXT_STEP, presentStep, type Run, resultOf, runs, started, stepRemark, underWay } from "./run.ts";

export interface PlansHost {
  records: Records;
  vault: Vault;
  journal: ReadJournal;
  entry(id: string): Promise<JournalEntry | undefined>;
  scrub(text: string): string;
}

export interface Move {
  run?: string;
  step?: number;
  reason?: string;
  skip?: boolean;
  stop?: boolean;
}

type Caller = { agent: string; conversation?: string | undefined };

const KEPT_MS = 30 * 86_400_000;
const MOST_UNDER_WAY = 20;
const MOST_CONVERSATIONS = 8;

const refusal = (code: "denied" | "not_found" | "invalid_input", message: string, rule?: string) =>
  new Failure(message, { code, delivery: "unsent", ...(rule && { details: { rule } }) });

/** Stores the run, and keeps its conversations' lists and bulk marks in step with it. */
function save(tx: Transaction, { vault }: PlansHost, run: Run): Run {
  const expiresAt = tx.now + KEPT_MS;
  tx.put(runs, run.id, run, expiresAt);
  for (const conversation of run.conversations) {
    const key = conversationKey(vault, run.agent, conversation ?? undefined);
    const step = conversation === run.conversations.at(-1) ? presentStep(run) : undefined;
    tx.put(started, `${key}/${run.marks[0]}`, run.id, expiresAt);
    markBulk(tx, key, run.id, step?.bulk ?? false);
    // Callers that mark no conversation cannot be told apart, so only its id leads to such a run.
    if (conversation === null) continue;
    const others = (tx.get(underWay, key) ?? []).filter((each) => each.run !== run.id);
    const list = step ? [...others, { run: run.id, plan: run.plan }].slice(-MOST_UNDER_WAY) : others;
    if (list.length > 0) tx.put(underWay, key, list, expiresAt);
    else tx.delete(underWay, key);
  }
  return run;
}

/** The conversation's latest run that is under way, of any plan or of one. */
export function latestRun(tx: Transaction, { vault }: PlansHost, caller: Caller, plan?: string): Run | undefined {
  const list = tx.get(underWay, conversationKey(vault, caller.agent, caller.conversation));
  const latest = list?.findLast((each) => each.plan === (plan ?? each.plan));
  return latest && tx.get(runs, latest.run);
}

export function start(host: PlansHost, plan: LinkedPlan, restart: boolean, context: RunContext): Promise<Result> {
  const { name, version, order, verify } = plan;
  const run: Run = {
    id: `run_${randomBytes(8).toString("hex")}`,
    agent: context.agent,
    plan: name,
    version,
    order,
    verify,
    steps: plan.steps.map((step) => ({ name: step.name, do: step.do, tools: step.tools, bulk: step.bulk })),
    ended: [],
    conversations: [context.conversation ?? null],
    marks: [context.id],
  };
  return host.records.transact((tx) => {
    const earlier = latestRun(tx, host, context, name);
    if (earlier && !restart) {
      const note = `This plan is already under way, and goes on where it was. For a new request, call ${name} with {"restart": true}.`;
      return resultOf(save(tx, host, earlier), [note]);
    }
    if (earlier)
      save(tx, host, { ...earlier, stopped: "It was started again.", marks: [...earlier.marks, context.id] });
    return resultOf(save(tx, host, run));
  });
}

/** A run follows its id into another conversation of its agent: a client's session may not outlive a restart. */
function find(tx: Transaction, host: PlansHost, id: string | undefined, caller: Caller): Run | undefined {
  const named = id === undefined ? undefined : tx.get(runs, id);
  // A model that makes an id up, and is told that there is no run, starts over and repeats its writes.
  const run = named?.agent === caller.agent ? named : latestRun(tx, host, caller);
  if (!run) return undefined;
  const here = caller.conversation ?? null;
  if (run.conversations.at(-1) === here) return run;
  const conversations = [...run.conversations.filter((each) => each !== here), here].slice(-MOST_CONVERSATIONS);
  return save(tx, host, { ...run, conversations });
}

/** How the present step ends, and any that are skipped with it. Throws when the run must stay where it is. */
async function endings(host: PlansHost, run: Run, { step, skip }: Move, reason?: string): Promise<Run["ended"]> {
  const number = run.ended.length + 1;
  const here = `You are on step ${number}: ${presentStep(run)?.do}`;
  const more = (step ?? number) - number;
  if (more > 0 && (run.order === "strict" || !skip || number + more > run.steps.length)) {
    const how = run.order === "strict" ? "steps go in order" : 'to pass over steps, add "skip": true and a "reason"';
    throw refusal("denied", `Step ${step} has not been reached, and ${how}. ${here}`, `plans.${run.plan}.order`);
  }
  if (skip) {
    if (run.order === "strict")
      throw refusal("denied", `No step of this plan can be skipped. ${here}`, `plans.${run.plan}.order`);
    if (!reason) throw refusal("invalid_input", 'Say why the step is skipped, as "reason".');
    return Array.from({ length: more + 1 }, () => ({ state: "skipped", reason }));
  }
  const { lacks, failed, early } = await evidenceFor(host.journal, run);
  const marks = { ...(failed.length > 0 && { failed }), ...(early.length > 0 && { early }) };
  if (lacks.length > 0 && run.verify && !reason) {
    const message = `Step ${number} is not complete. ${lacks.join(" ")} Do the step now: ${presentStep(run)?.do}\nOnly if it cannot or should not be done, call ${NEXT_STEP} with a "reason", which the person will see.`;
    throw refusal("denied", message, `plans.${run.plan}.verify`);
  }
  const excused = reason && (lacks.length > 0 || presentStep(run)?.tools.length === 0);
  return [excused ? { state: "excused", reason, ...marks } : { state: "done", ...marks }];
}

export async function advance(host: PlansHost, move: Move, context: RunContext): Promise<Result> {
  const run = await host.records.transact((tx) => find(tx, host, move.run, context));
  if (!run) {
    const message = `No plan is under way here. If one has finished, tell the person. If you are in the middle of one, give its exact "run".`;
    throw refusal("not_found", message);
  }
  const index = run.ended.length;
  if (!presentStep(run)) return resultOf(run);
  const reason = host.scrub(move.reason ?? "").trim() || undefined;
  if (move.stop && !reason) throw refusal("invalid_input", 'Say why the plan is stopped, as "reason".');
  if (!move.stop && (move.step ?? Infinity) <= index) return resultOf(run, [`Step ${move.step} is already over.`]);

  const ended = move.stop ? [] : await endings(host, run, move, reason);
  const now = await host.records.transact((tx) => {
    const latest = tx.get(runs, run.id) ?? run;
    if (latest.ended.length !== index || latest.stopped !== undefined) return latest;
    if (move.stop) return save(tx, host, { ...latest, stopped: reason, marks: [...latest.marks, context.id] });
    const marks = [...latest.marks, ...ended.map(() => context.id)];
    return save(tx, host, { ...latest, ended: [...latest.ended, ...ended], marks });
  });

  const { early } = await evidenceFor(host.journal, now);
  const notes = presentStep(now)
    ? early.map((tool) => `You have already called ${tool}: do not repeat that call.`)
    : [];
  // As warnings, these reach the caller and the journal both.
  const warnings = ended.flatMap((ending, at) => {
    const name = run.steps[index + at]?.name ?? "";
    return ending.reason
      ? `Step ${index + at + 1} of ${run.plan} (${name}) was ${stepRemark({ name, ...ending })}`
      : [];
  });
  return resultOf(now, notes, move.stop ? [`${run.plan} was stopped at step ${index + 1}: ${reason}`] : warnings);
}
