// A process holds one lease, and its unfinished calls are its own for as long as that lasts. A lapsed lease only
// invites adoption: what keeps a frozen process from settling a call that was taken from it is the call's fence.

import { randomUUID } from "node:crypto";
import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { type Transaction, table } from "../../core/records.ts";

export interface LeaseRecord {
  until: number;
  machine: string;
  pid: number;
}

export const leases = table<LeaseRecord>("lease");

const LEASE_MS = 10_000;
export const RENEW_EVERY_MS = 2500;

/** Where a process id means what it means here: containers number theirs apart, and hosts may share a name. */
function machineName(): string {
  try {
    const boot = readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim();
    return `${hostname()} ${boot} ${readlinkSync("/proc/self/ns/pid")}`;
  } catch {
    return hostname();
  }
}

function hasEnded(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}

export class Lease {
  readonly owner = randomUUID().slice(0, 13);
  readonly #machine = machineName();

  /** Renews the lease if it is due, and returns when it ends. */
  hold(tx: Transaction): number {
    const until = tx.get(leases, this.owner)?.until ?? 0;
    if (until > tx.now + LEASE_MS - RENEW_EVERY_MS / 2) return until;
    tx.put(leases, this.owner, { until: tx.now + LEASE_MS, machine: this.#machine, pid: process.pid });
    return tx.now + LEASE_MS;
  }

  /** A process on this machine that has ended need not be waited for. */
  hasLapsed({ until, machine, pid }: LeaseRecord, now: number): boolean {
    return until <= now || (machine === this.#machine && hasEnded(pid));
  }

  isAlive(tx: Transaction, owner: string): boolean {
    if (owner === this.owner) return true;
    const lease = tx.get(leases, owner);
    return lease !== undefined && !this.hasLapsed(lease, tx.now);
  }
}
