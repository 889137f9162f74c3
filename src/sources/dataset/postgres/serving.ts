// The snapshots that this node serves for one source. It holds their entries, so that no node removes them, and
// after each change it removes what nobody holds.

import { within } from "../../../core/clock.ts";
import type { Catalog } from "./catalog.ts";
import type { Stored } from "./layout.ts";
import { TextSearch } from "./search.ts";
import { type Server, untilAborted } from "./server.ts";
import { sweep } from "./sweep.ts";
import type { Passages } from "./vectors.ts";

const TEND_MS = 30_000;
/** A command that makes one call would otherwise end before any sweep did. */
const LAST_SWEEP_MS = 2000;

export interface Served {
  stored: Stored;
  text: TextSearch;
  /** Its entries in the catalog. */
  ids: Set<string>;
  vectors?: { passages: Passages; graphed: boolean };
  /** How many are reading it. */
  calls: number;
}

export class Serving {
  readonly #catalog: Catalog;
  readonly #sweep: () => Promise<void>;
  readonly #closing = new AbortController();
  readonly #tending = setInterval(() => this.#tend(1), TEND_MS).unref();
  /** The present snapshot is the last. */
  #served: Served[] = [];
  /** The sweep that is under way or last ended, or one that waits behind it. It never rejects. */
  #swept: Promise<unknown> = Promise.resolve();
  #sweepWaits = false;

  constructor(server: Server, catalog: Catalog, onFailure: (error: unknown) => void) {
    const ask = server.askFor(this, untilAborted(this.#closing.signal));
    this.#catalog = catalog;
    this.#sweep = () => sweep(server, ask).catch(onFailure);
  }

  get(key: string): Served | undefined {
    return this.#served.findLast(({ stored }) => stored.snapshot.key === key);
  }

  /** Makes it the present snapshot. */
  add(stored: Stored): void {
    const known = this.#served.find((served) => served.stored.id === stored.id);
    const served = known ?? { stored, text: new TextSearch(stored), ids: new Set([stored.id]), calls: 0 };
    this.#served = [...this.#served.filter((other) => other !== served), served];
  }

  /** Keeps the snapshot before the present one for now: a call that was planned on it may not have arrived yet. */
  tidy(): void {
    this.#tend(2);
  }

  async close(): Promise<void> {
    clearInterval(this.#tending);
    await within(LAST_SWEEP_MS, this.#swept);
    this.#closing.abort();
    await within(LAST_SWEEP_MS, Promise.allSettled([this.#catalog.keepOnly([])]));
  }

  #tend(latest: number): void {
    this.#served = this.#served.filter(({ calls }, at, all) => calls > 0 || at >= all.length - latest);
    const ids = this.#served.flatMap((served) => [...served.ids]);
    const holding = Promise.allSettled([this.#catalog.renew(ids), this.#catalog.keepOnly(ids)]);
    if (this.#sweepWaits) return;
    this.#sweepWaits = true;
    this.#swept = Promise.all([this.#swept, holding]).then(() => {
      this.#sweepWaits = false;
      return this.#sweep();
    });
  }
}
