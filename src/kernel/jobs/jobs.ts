// Takes up calls that were waiting: approved, deferred, unpaused or orphaned. Their wakes are offered by the store's job
// engine, or else looked for.

import { messageOf } from "../../core/failure.ts";
import { type Verdict, wakes } from "../../store/wakes.ts";
import { Call } from "../call/call.ts";
import { keepTrying } from "../call/ownership.ts";
import { enter } from "../call/path.ts";
import type { Runtime } from "../runtime.ts";
import { type OpenCall, type Request, sortable } from "../state/tables.ts";
import { unseal } from "../state/transitions.ts";
import { reconcile } from "./reconcile.ts";
import { type Job, take, verdictOn, wasTaken } from "./take.ts";

const PAGE = 200;
const MOST_AT_ONCE = 256;
const AWAITED_FOR_MS = 2000;
const BACKLOG_EVERY_MS = 5000;

export class Jobs {
  readonly #runtime: Runtime;
  /** Calls that someone here is waiting for, and when they last asked. */
  readonly #awaited = new Map<string, number>();
  /** Whole pages of wakes that were left, for a source that is down say, are passed over until a later sweep. */
  #backlog = { after: "", until: 0 };
  #active = 0;
  /** It grows when a commit fails, so that a later one that takes the same call is not mistaken for that one. */
  #stride = 1;
  #looking: Promise<void> | undefined;
  #again = false;
  #lastCommit: Promise<unknown> | undefined;
  #stopListening: (() => void) | undefined;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    runtime.events.on("decided", () => void this.look());
    runtime.events.on("awaited", (id) => {
      const known = this.#awaited.has(id);
      this.#awaited.set(id, performance.now());
      if (!known && !runtime.running.has(id)) void this.look();
    });
  }

  /** A process that will soon end only looks, since starting a job engine would take longer than it has. */
  start(): void {
    const { store, takesJobs, log } = this.#runtime;
    const stopped = (error: unknown) =>
      log.warn(`The job engine has stopped, and is started again: ${messageOf(error)}`);
    if (takesJobs) this.#stopListening = store.onWake((id) => this.#offered(id), stopped);
  }

  /** Once the Space takes no new calls: resolves when the last jobs that it took have been started. */
  async stop(): Promise<void> {
    this.#stopListening?.();
    await Promise.allSettled([this.#looking, this.#lastCommit]);
  }

  /** Looks for what is due, unless that is being offered. Resolves once it has been started, and never rejects. */
  async look(evenIfOffered = false): Promise<void> {
    for (const [id, at] of this.#awaited) if (at < performance.now() - AWAITED_FOR_MS) this.#awaited.delete(id);
    if (this.#stopListening && this.#runtime.store.offersWakes && !evenIfOffered) return;
    this.#again = true;
    this.#looking ??= (async () => {
      while (this.#again && this.#runtime.phase === "open") {
        this.#again = false;
        await this.#takeDue().catch((error) =>
          this.#runtime.log.warn(`Waiting calls cannot be read: ${messageOf(error)}`),
        );
      }
    })().finally(() => {
      this.#looking = undefined;
    });
    return this.#looking;
  }

  get #full(): boolean {
    return this.#active >= MOST_AT_ONCE;
  }

  async #offered(wakeId: string): Promise<Verdict> {
    if (this.#runtime.phase !== "open") return "lane";
    const [verdict = "lane"] = await this.#commit([wakeId]).catch(() => []);
    return verdict;
  }

  async #takeDue(): Promise<void> {
    const { store, clock } = this.#runtime;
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

  /** Takes those of the wakes that are ours, and says what became of each. */
  #commit(wakeIds: readonly string[]): Promise<Verdict[]> {
    let jobs: Job[] = [];
    const committed = this.#runtime.store
      .transact((tx) => {
        const taker = { runtime: this.#runtime, awaited: this.#awaited, full: this.#full, stride: this.#stride };
        jobs = wakeIds.flatMap((id) => take(tx, taker, id) ?? []);
        return wakeIds.map((id) => verdictOn(tx, taker, id));
      })
      .then(
        (verdicts) => {
          for (const job of jobs) this.#start(job);
          return verdicts;
        },
        (error) => {
          // The commit may have landed all the same.
          const check = () => this.#runtime.store.transact((tx) => jobs.filter((job) => wasTaken(tx, job)));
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

  #start(job: Job): void {
    if (job.do === "announce") this.#runtime.events.emit("entry", job.entry);
    else if (job.do === "cancel") this.#runtime.running.get(job.id)?.cancel();
    else {
      this.#active++;
      void this.#run(job).then(() => {
        // What was offered while there was no room is not offered here again for a while.
        const wasFull = this.#full;
        this.#active--;
        void this.look(wasFull);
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
