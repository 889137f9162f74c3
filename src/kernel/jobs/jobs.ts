// Takes up calls that were waiting: approved, deferred, unpaused or orphaned. A call goes back to the process that
// made it while that one lives, and otherwise to any process that has its operator. Taking it raises its fence.

import { messageOf } from "../../core/failure.ts";
import type { JournalEntry } from "../../core/journal.ts";
import type { StoreTransaction } from "../../store/batch.ts";
import { Call } from "../call/call.ts";
import { enter } from "../call/path.ts";
import { type WorkerRecord, workerTable } from "../policy/callers.ts";
import type { Runtime } from "../runtime.ts";
import { type OpenCall, openCalls, type Request, sortable, wake, wakes } from "../state/tables.ts";
import { save, unseal } from "../state/transitions.ts";
import { endCall } from "./cancel.ts";
import { reconcile } from "./reconcile.ts";

type Job =
  | { do: "resume" | "reconcile"; open: OpenCall; worker: WorkerRecord | undefined }
  | { do: "cancel"; id: string }
  | { do: "announce"; entry: JournalEntry };

const PAGE = 200;
const MOST_AT_ONCE = 256;
/** Programs with different operators may share a store, so a call that we cannot run is left for a day. */
const LEFT_FOR_OTHERS_MS = 86_400_000;
const AWAITED_FOR_MS = 2000;

export class Jobs {
  readonly #runtime: Runtime;
  /** Calls that someone here is waiting for, and when they last asked. */
  readonly #awaited = new Map<string, number>();
  #active = 0;
  #taking: Promise<void> | undefined;
  #again = false;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    runtime.events.on("decided", () => void this.takeDue());
    runtime.events.on("awaited", (id) => {
      const known = this.#awaited.has(id);
      this.#awaited.set(id, performance.now());
      if (!known && !runtime.running.has(id)) void this.takeDue();
    });
  }

  /** Resolves once what is due has been started. Never rejects. */
  takeDue(): Promise<void> {
    this.#again = true;
    this.#taking ??= (async () => {
      while (this.#again && this.#runtime.phase === "open") {
        this.#again = false;
        await this.#takeAll().catch((error) =>
          this.#runtime.log.warn(`Waiting calls cannot be read: ${messageOf(error)}`),
        );
      }
    })().finally(() => {
      this.#taking = undefined;
    });
    return this.#taking;
  }

  async #takeAll(): Promise<void> {
    const { store, clock } = this.#runtime;
    for (const [id, at] of this.#awaited) if (at < performance.now() - AWAITED_FOR_MS) this.#awaited.delete(id);
    const before = sortable(clock() + 1);
    for (let after: string | undefined = ""; after !== undefined && this.#active < MOST_AT_ONCE; ) {
      const due: { id: string; value: string }[] = await store.list(wakes, { after, before, limit: PAGE });
      if (due.length === 0 || this.#runtime.phase !== "open") return;
      const jobs = await store.transact((tx) => due.flatMap(({ id, value }) => this.#take(tx, id, value) ?? []));
      for (const job of jobs) this.#start(job);
      after = due[PAGE - 1]?.id;
    }
  }

  #isAwaited(tx: StoreTransaction, { entry, waiters = [] }: OpenCall): boolean {
    if (this.#awaited.has(entry.id)) return true;
    return waiters.some((id) => {
      const waiter = tx.get(openCalls, id);
      return waiter !== undefined && this.#isAwaited(tx, waiter);
    });
  }

  #take(tx: StoreTransaction, wakeId: string, id: string): Job | undefined {
    const runtime = this.#runtime;
    const { lease, registry } = runtime;
    if (tx.get(wakes, wakeId) === undefined) return undefined;
    const open = tx.get(openCalls, id);
    const done = <Done extends Job | undefined>(job: Done) => {
      tx.delete(wakes, wakeId);
      return job;
    };
    if (!open || open.state === "paused") return done(undefined);
    if (open.state === "approval") {
      if ((open.approval?.expiresAt ?? 0) > tx.now) return done(undefined);
      const message = "Nobody approved this call in time. Make it again if it is still wanted.";
      return done({
        do: "announce",
        entry: endCall(tx, runtime, open, { code: "expired", message }, { type: "expired" }),
      });
    }
    const ours = open.owner === lease.owner;
    if (open.state === "running") {
      if (!open.cancel) return done(undefined);
      return ours ? done({ do: "cancel", id }) : undefined;
    }
    if (open.state === "held" && (open.entry.status !== "unknown" || !open.lookups)) return done(undefined);
    if (!ours && (lease.isAlive(tx, open.owner) || !(runtime.takesJobs || this.#isAwaited(tx, open)))) return undefined;

    const { operator, worker: workerId } = open.entry;
    const overdue = wakeId < sortable(tx.now - LEFT_FOR_OTHERS_MS);
    const up = runtime.isUp(operator);
    const runnable = registry.find(operator) ? up : ours && !registry.awaits(operator);
    if (!runnable && !overdue && !open.cancel) return undefined;
    const worker = workerId === undefined ? undefined : tx.get(workerTable, workerId);
    lease.hold(tx);
    if (open.state === "held") {
      const lookups = (open.lookups ?? 1) - 1;
      tx.put(openCalls, id, { ...open, lookups, owner: lease.owner });
      // From seconds to hours, as the lookups run out.
      if (lookups > 0) wake(tx, id, tx.now + 1000 * 4 ** (8 - lookups));
      return done({ do: "reconcile", open, worker });
    }
    const taken = save(tx, {
      ...open,
      state: "running",
      owner: lease.owner,
      fence: open.fence + 1,
      pausedOn: undefined,
    });
    return done({ do: "resume", open: taken, worker });
  }

  #start(job: Job): void {
    if (job.do === "announce") this.#runtime.events.emit("entry", job.entry);
    else if (job.do === "cancel") this.#runtime.running.get(job.id)?.cancel();
    else {
      this.#active++;
      void this.#run(job).then(() => {
        this.#active--;
        void this.takeDue();
      });
    }
  }

  #run(job: Extract<Job, { open: OpenCall }>): Promise<unknown> {
    const runtime = this.#runtime;
    const { open, worker } = job;
    const { agent, operator, conversation } = open.entry;
    // A worker whose record has gone has no rights left.
    const caller = runtime.callers.of(open.entry.worker !== undefined && !worker ? "" : agent, worker);
    if (job.do === "reconcile") return reconcile(runtime, caller, open);
    const { input, hidden, mask, ...options } = unseal<Request>(runtime.vault, open.request ?? "");
    const lineage = { resumes: open, hidden, mask };
    const call = new Call(runtime, caller, operator, input, { ...options, conversation }, lineage);
    if (open.cancel) call.cancel();
    return enter(call);
  }
}
