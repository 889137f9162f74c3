// Takes up calls that were waiting: approved, deferred, unpaused or orphaned. A call goes back to the process that
// made it while that one lives, and otherwise to any process that has its operator. Taking it raises its fence.

import { messageOf } from "../../core/failure.ts";
import type { JournalEntry } from "../../core/journal.ts";
import type { StoreTransaction } from "../../store/batch.ts";
import { wakes } from "../../store/wakes.ts";
import { Call } from "../call/call.ts";
import { keepTrying } from "../call/ownership.ts";
import { enter } from "../call/path.ts";
import { type WorkerRecord, workerTable } from "../policy/callers.ts";
import type { Runtime } from "../runtime.ts";
import { LOOKUPS, type OpenCall, openCalls, type Request, sortable, wake } from "../state/tables.ts";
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
const BACKLOG_EVERY_MS = 5000;

export class Jobs {
  readonly #runtime: Runtime;
  /** Calls that someone here is waiting for, and when they last asked. */
  readonly #awaited = new Map<string, number>();
  /** Whole pages of wakes that were left, for a source that is down say, are passed over until a later sweep. */
  #backlog = { after: "", until: 0 };
  #active = 0;
  /** By how much taking a call raises its fence. It grows when a commit fails, so a later one is not taken for that. */
  #stride = 1;
  #looking: Promise<void> | undefined;
  #again = false;
  #lastCommit: Promise<unknown> | undefined;
  /** Set where the store offers wakes, so that they need not be looked for. */
  #stopListening: (() => void) | undefined;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    runtime.events.on("decided", () => void this.look());
    runtime.events.on("awaited", (id) => {
      if (this.#stopListening) return;
      const known = this.#awaited.has(id);
      this.#awaited.set(id, performance.now());
      if (!known && !runtime.running.has(id)) void this.look();
    });
  }

  /** A process that will soon end only looks, since starting a job engine would take longer than it has. */
  start(): void {
    const { store, takesJobs } = this.#runtime;
    if (takesJobs) this.#stopListening = store.onWake((id) => this.#offered(id), this.#warn);
  }

  /** Once the Space takes no new calls: resolves when the last jobs that it took have been started. */
  async stop(): Promise<void> {
    this.#stopListening?.();
    await Promise.allSettled([this.#looking, this.#lastCommit]);
  }

  /** Resolves once what is due has been started. Never rejects. */
  async look(): Promise<void> {
    if (this.#stopListening) return;
    this.#again = true;
    this.#looking ??= (async () => {
      while (this.#again && this.#runtime.phase === "open") {
        this.#again = false;
        await this.#takeDue().catch(this.#warn);
      }
    })().finally(() => {
      this.#looking = undefined;
    });
    return this.#looking;
  }

  readonly #warn = (error: unknown) => this.#runtime.log.warn(`Waiting calls cannot be read: ${messageOf(error)}`);

  get #full(): boolean {
    return this.#active >= MOST_AT_ONCE;
  }

  async #offered(wakeId: string): Promise<boolean> {
    if (this.#runtime.phase !== "open") return false;
    return this.#commit([wakeId]).catch(() => false);
  }

  async #takeDue(): Promise<void> {
    const { store, clock } = this.#runtime;
    for (const [id, at] of this.#awaited) if (at < performance.now() - AWAITED_FOR_MS) this.#awaited.delete(id);
    if (this.#backlog.until < performance.now())
      this.#backlog = { after: "", until: performance.now() + BACKLOG_EVERY_MS };
    const before = sortable(clock() + 1);
    // Another process may still commit a wake that is a moment old.
    const settled = sortable(clock() - 1000);
    for (let { after } = this.#backlog; ; ) {
      // With no room for jobs, it still has to hear of cancellations, which are new.
      const skips = this.#full && after < settled;
      const due = await store.list(wakes, { after: skips ? settled : after, before, limit: PAGE });
      if (due.length === 0 || this.#runtime.phase !== "open") return;
      const wasFull = this.#full;
      await this.#commit(due.map(({ id }) => id));
      const last = due[PAGE - 1]?.id;
      if (last === undefined) return;
      after = last;
      if (after < settled && !wasFull) this.#backlog.after = after;
    }
  }

  /** Takes those of the wakes that are ours, and says whether that was all of them. */
  #commit(wakeIds: readonly string[]): Promise<boolean> {
    let jobs: Job[] = [];
    const committed = this.#runtime.store
      .transact((tx) => {
        jobs = wakeIds.flatMap((id) => this.#take(tx, id) ?? []);
        return { jobs, all: wakeIds.every((id) => !tx.get(wakes, id)) };
      })
      .then(
        ({ all }) => {
          for (const job of jobs) this.#start(job);
          return all;
        },
        (error) => {
          // The commit may have landed all the same.
          const check = () => this.#runtime.store.transact((tx) => jobs.filter((job) => this.#wasTaken(tx, job)));
          if (jobs.length > 0) {
            this.#stride++;
            keepTrying(this.#runtime, async () => (await check()).map((job) => this.#start(job)));
          }
          throw error;
        },
      );
    this.#lastCommit = committed;
    return committed;
  }

  #wasTaken(tx: StoreTransaction, job: Job): boolean {
    if (job.do !== "resume") return job.do === "cancel";
    const { state, owner, fence } = tx.get(openCalls, job.open.entry.id) ?? {};
    return state === "running" && owner === job.open.owner && fence === job.open.fence;
  }

  #isAwaited(tx: StoreTransaction, { entry, waiters = [] }: OpenCall): boolean {
    if (this.#awaited.has(entry.id)) return true;
    return waiters.some((id) => {
      const waiter = tx.get(openCalls, id);
      return waiter !== undefined && this.#isAwaited(tx, waiter);
    });
  }

  /** Whether a call that can go on is for this process to take now. */
  #isOurs(tx: StoreTransaction, open: OpenCall, overdue: boolean): boolean {
    const { lease, registry, takesJobs } = this.#runtime;
    const { operator } = open.entry;
    const made = open.owner === lease.owner;
    if (!made && (lease.isAlive(tx, open.owner) || !(takesJobs || this.#isAwaited(tx, open)))) return false;
    const up = this.#runtime.isUp(operator);
    // The process that made a call also takes it when its operator has gone, to refuse it.
    const runnable = registry.find(operator) ? up : made && !registry.awaits(operator);
    return runnable || overdue || open.cancel === true;
  }

  #take(tx: StoreTransaction, wakeId: string): Job | undefined {
    const due = tx.get(wakes, wakeId);
    if (!due || (due.at ?? 0) > tx.now) return undefined;
    const open = tx.get(openCalls, due.call);
    const job = open && this.#jobFor(tx, open, wakeId < sortable(tx.now - LEFT_FOR_OTHERS_MS));
    if (job === "not ours") return undefined;
    tx.delete(wakes, wakeId);
    return job;
  }

  /** Undefined when the call has moved on since its wake was set, and there is nothing to do. */
  #jobFor(tx: StoreTransaction, open: OpenCall, overdue: boolean): Job | "not ours" | undefined {
    const { lease } = this.#runtime;
    const { state, entry, lookups = 0 } = open;
    if (state === "paused" || (state === "held" && (entry.status !== "unknown" || lookups === 0))) return undefined;
    if (state === "approval") {
      if ((open.approval?.expiresAt ?? 0) > tx.now) return undefined;
      const message = "Nobody approved this call in time. Make it again if it is still wanted.";
      const expired = endCall(tx, this.#runtime, open, { code: "expired", message }, { type: "expired" });
      return { do: "announce", entry: expired };
    }
    if (state === "running") {
      if (!open.cancel) return undefined;
      return open.owner === lease.owner ? { do: "cancel", id: entry.id } : "not ours";
    }
    if ((this.#full && !open.cancel) || !this.#isOurs(tx, open, overdue)) return "not ours";

    lease.hold(tx);
    const worker = entry.worker === undefined ? undefined : tx.get(workerTable, entry.worker);
    if (state === "held") {
      const looked = { ...open, lookups: lookups - 1, owner: lease.owner };
      tx.put(openCalls, entry.id, looked);
      // From seconds to hours, as the lookups run out.
      if (lookups > 1) wake(tx, looked, tx.now + 4000 * 4 ** (LOOKUPS - lookups));
      return { do: "reconcile", open, worker };
    }
    const taken = {
      state: "running" as const,
      owner: lease.owner,
      fence: open.fence + this.#stride,
      pausedOn: undefined,
    };
    return { do: "resume", open: save(tx, { ...open, ...taken }), worker };
  }

  #start(job: Job): void {
    if (job.do === "announce") this.#runtime.events.emit("entry", job.entry);
    else if (job.do === "cancel") this.#runtime.running.get(job.id)?.cancel();
    else {
      this.#active++;
      void this.#run(job).then(() => {
        this.#active--;
        void this.look();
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
