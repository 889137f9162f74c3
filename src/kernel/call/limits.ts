// Passing the rate and concurrency limits of an operator, its source and the agent, before each attempt.

import { table } from "../../core/records.ts";
import { formatDuration } from "../../core/units.ts";
import type { Runtime } from "../runtime.ts";
import { type Closed, closedGate, enter, type Gate, type Holder, leave } from "../state/gates.ts";
import type { Call, Vetted } from "./call.ts";

/** By operator: until when its service has asked, by Retry-After, to be left alone. */
export const backoffs = table<number>("backoff", { watched: true });

const NONE: readonly Gate[] = [];
const isLimited = (limits: Omit<Gate, "id">) => limits.rateLimit !== undefined || limits.concurrency !== undefined;
const held = new WeakMap<Call, readonly Gate[]>();

export function gatesFor({ call, target }: Pick<Vetted, "call" | "target">): readonly Gate[] {
  const { name, source, settings, kind } = target.listing;
  const { profile } = target.placement;
  // A skill's steps count against the agent's limits, so the skill does not.
  const agent = kind === "skill" ? {} : (call.caller.grants[0]?.settings ?? {});
  if (!isLimited(settings) && !isLimited(profile) && !isLimited(agent)) return NONE;
  const levels: [string, Omit<Gate, "id">][] = [
    [`operator ${name}`, settings],
    [`source ${source}`, profile],
    [`agent ${call.caller.name}`, agent],
  ];
  // A child works in its ancestor's slot, or the two would wait for each other.
  const inherits = (id: string, { parent }: Call): boolean =>
    parent !== undefined && (held.get(parent)?.some((gate) => gate.id === id) || inherits(id, parent));
  return levels
    .map(([id, { rateLimit, concurrency }]) => ({
      id,
      rateLimit,
      concurrency: inherits(id, call) ? undefined : concurrency,
    }))
    .filter(isLimited);
}

export function describeClosed(closed: Closed): string {
  const { id, rateLimit, concurrency } = closed.gate;
  if (closed.full) return `The ${id} is at its limit of ${concurrency} calls at once.`;
  const what = rateLimit ? `is at its limit of ${rateLimit.text}` : "has been asked by its service to wait";
  return `The ${id} ${what}. Try again in ${formatDuration(Math.ceil(closed.waitMs))}.`;
}

/** What would stop the call now. With `entering`, it is counted when nothing does. */
export async function tryGates(vetted: Vetted, entering: boolean): Promise<Closed | undefined> {
  const { call } = vetted;
  const { store, lease, running, clock } = call.runtime;
  const waitMs = (call.runtime.backoffs.values.get(call.name) ?? 0) - clock();
  if (waitMs > 0) return { gate: { id: `operator ${call.name}` }, full: false, waitMs };
  const gates = gatesFor(vetted);
  if (gates.length === 0) return undefined;
  const closed = await store.transact((tx) => {
    const isLive = ({ owner, call }: Holder) => (owner === lease.owner ? running.has(call) : lease.isAlive(tx, owner));
    const found = closedGate(tx, gates, isLive);
    if (found || !entering) return found;
    lease.hold(tx);
    enter(tx, gates, { owner: lease.owner, call: call.id }, isLive);
    return undefined;
  });
  const slots = gates.filter(({ concurrency }) => concurrency);
  if (entering && !closed && slots.length > 0) held.set(call, slots);
  return closed;
}

/** Waits in line for a slot. Resolves to what still stops the call: a rate, or the same gate when time is up. */
export function waitForSlot(vetted: Vetted, full: Closed, until: number): Promise<Closed | undefined> {
  const { call } = vetted;
  return new Promise((resolve, reject) => {
    let trying = false;
    let again = false;
    let over = call.stop.aborted;
    const end = () => {
      clearTimeout(timer);
      call.stop.removeEventListener("abort", giveUp);
      leaveLine();
    };
    const attempt = async () => {
      again = trying;
      if (trying) return;
      trying = true;
      try {
        const closed = over ? full : await tryGates(vetted, true);
        trying = false;
        if (closed?.full && !over) return void (again && attempt());
        end();
        resolve(closed);
      } catch (error) {
        end();
        reject(error);
      }
    };
    const giveUp = () => {
      over = true;
      void attempt();
    };
    const timer = setTimeout(giveUp, over ? 0 : until - Date.now());
    const leaveLine = call.runtime.lines.join(full.gate.id, attempt);
    call.stop.addEventListener("abort", giveUp);
  });
}

export function leaveGates(call: Call): void {
  const gates = held.get(call);
  if (!gates) return;
  held.delete(call);
  const { store, lines } = call.runtime;
  // Should this commit fail, the slot is still freed: its holder is no longer among this process's calls.
  store.transact((tx) => leave(tx, gates, call.id)).catch(() => {});
  for (const { id } of gates) lines.nudge(id);
}

const LONGEST_BACKOFF_MS = 3_600_000;

export async function openBackoff({ store, backoffs: known, clock }: Runtime, operator: string, ms: number) {
  const until = clock() + Math.min(ms, LONGEST_BACKOFF_MS);
  if (until <= (known.values.get(operator) ?? 0) + 100) return;
  await store.transact((tx) => tx.put(backoffs, operator, until, until)).catch(() => {});
}
