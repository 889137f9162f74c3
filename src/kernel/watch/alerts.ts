// What an admin should hear of. An alert is logged, kept for a week and sent to the webhook; none of that can hold
// up or fail the call that raised it.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { backoff, type Clock } from "../../core/clock.ts";
import { messageOf } from "../../core/failure.ts";
import type { JournalEntry } from "../../core/journal.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Log } from "../../core/log.ts";
import { type Records, table } from "../../core/records.ts";
import type { Scrubber } from "../../core/redaction/scrubber.ts";
import { fetchOut } from "../../network/proxy.ts";
import type { Alert } from "../api.ts";
import type { KernelSettings } from "../settings.ts";
import { type OpenCall, sortable } from "../state/tables.ts";

/** Ids count down, so the newest is listed first. */
export const alertTable = table<Alert>("alert");

const KEPT_MS = 7 * 86_400_000;
const QUIET_MS = 300_000;
const FALLBACKS_TO_ALERT = 5;
const MOST_DELIVERIES = 100;
const END_OF_TIME = 36 ** 9 - 1;

interface Surroundings {
  name: string;
  store: Records;
  log: Log;
  clock: Clock;
  scrubber: Scrubber;
  events: { emit(event: "alert", alert: Alert): unknown };
  settings: KernelSettings;
}

export class Alerts {
  readonly #space: () => Surroundings;
  readonly #expand: (template: string) => string;
  readonly #raised = new Map<string, number>();
  readonly #fallbacks = new Map<string, number[]>();
  readonly #deliveries = new Set<Promise<void>>();

  constructor(space: () => Surroundings, expand: (template: string) => string) {
    this.#space = space;
    this.#expand = expand;
  }

  /** Alerts of one type and `subject` are raised at most once in five minutes. */
  raise(raised: Omit<Alert, "at">, subject?: string): void {
    const { store, log, clock, scrubber, events, settings } = this.#space();
    const alert = { at: clock(), ...scrubber.value(raised) };
    if (subject !== undefined) {
      if (alert.at < (this.#raised.get(`${alert.type} ${subject}`) ?? 0)) return;
      this.#raised.set(`${alert.type} ${subject}`, alert.at + QUIET_MS);
    }
    log[alert.type === "approval" ? "info" : "warn"](alert.message, { alert: alert.type, call: alert.call });
    const id = `${sortable(END_OF_TIME - alert.at)} ${randomUUID().slice(0, 8)}`;
    store.transact((tx) => tx.put(alertTable, id, alert, tx.now + KEPT_MS)).catch(() => {});
    events.emit("alert", alert);
    this.#post(settings.alerts.webhook, { ...alert, text: alert.message });
  }

  approval({ entry: { id, agent, worker, operator, input }, approval }: OpenCall): void {
    const message = `${agent} asks to call ${operator}, and waits for approval.`;
    this.raise({ type: "approval", message, call: id, agent, operator });
    // The webhook gets the journal's preview. The exact arguments are for an admin to read.
    const { rule, risk, cost, expiresAt } = approval ?? {};
    const body = {
      type: "approval",
      text: `${message} (${id})`,
      id,
      agent,
      worker,
      operator,
      input,
      rule,
      risk,
      cost,
      expiresAt,
    };
    this.#post(this.#space().settings.approvals.webhook, body);
  }

  unknown({ id, agent, operator }: JournalEntry): void {
    this.raise({
      type: "unknown",
      message: `A write by ${operator} may have happened, and needs resolving.`,
      call: id,
      agent,
      operator,
    });
  }

  /** A write was adopted as unknown, and may have been resolved as failed, while its answer was on its way. */
  late({ id, agent, operator, output }: JournalEntry): void {
    const message = `A write by ${operator} did happen: the process that had sent it woke with the answer ${output}`;
    this.raise({ type: "unknown", message, call: id, agent, operator });
  }

  /** A fallback hides its primary's failures from callers, so a run of them is raised here. */
  fellBack(operator: string, fallback: string): void {
    const now = this.#space().clock();
    const times = [...(this.#fallbacks.get(operator) ?? []), now]
      .filter((at) => at > now - QUIET_MS)
      .slice(-FALLBACKS_TO_ALERT);
    this.#fallbacks.set(operator, times);
    if (times.length < FALLBACKS_TO_ALERT) return;
    this.raise(
      { type: "fallback", message: `${operator} keeps failing, and ${fallback} is answering in its place.`, operator },
      operator,
    );
  }

  /** Resolves when the webhooks have been told, or have failed. */
  delivered(): Promise<unknown> {
    return Promise.all(this.#deliveries);
  }

  #post(webhook: string | undefined, body: JsonObject): void {
    if (webhook === undefined) return;
    const { name, log } = this.#space();
    if (this.#deliveries.size >= MOST_DELIVERIES) {
      log.warn("The webhook is too slow, so an alert was not sent to it.");
      return;
    }
    const send = async (attempt: number): Promise<void> => {
      try {
        const response = await fetchOut(this.#expand(webhook), {
          method: "POST",
          headers: { "content-type": "application/json" },
          body: JSON.stringify({ space: name, ...body }),
          redirect: "error",
          signal: AbortSignal.timeout(5000),
        });
        await response.body?.cancel();
        if (!response.ok) throw new Error(`it answered ${response.status}`);
      } catch (error) {
        if (attempt === 3) return log.warn(`The webhook could not be told: ${messageOf(error)}`);
        await sleep(backoff(attempt, 500, 2000));
        return send(attempt + 1);
      }
    };
    const delivery = send(1).finally(() => this.#deliveries.delete(delivery));
    this.#deliveries.add(delivery);
  }
}
