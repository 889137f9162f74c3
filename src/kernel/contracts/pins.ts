// Agents see the contract that was first seen or last accepted, whatever a source says today: a description is part
// of a model's prompt, and a hint decides whether a person is asked. Each offer is compared with its pins here.
// The usual offer is the same as the last one, and is known to be from one small record, with no contract read.

import { messageOf, RequestError } from "../../core/failure.ts";
import type { Log } from "../../core/log.ts";
import { portableName } from "../../core/names.ts";
import type { Contract, Operator } from "../../core/operator.ts";
import { pacer } from "../../core/pace.ts";
import { type Records, table } from "../../core/records.ts";
import type { ChangeClass, Difference } from "./difference.ts";
import { digestOf, shortHash } from "./pack.ts";
import { ACCEPTED, Shelf } from "./shelf.ts";

/** A cache: for this offer against this edition of the pins, the tools that are not as pinned. */
const COMPARED = table<{ offer: string; edition: string; differing: string[] }>("contract_comparisons");
/** How long an import that has never been pinned serves before its contracts are read and written down. */
const FIRST_PIN_DELAY_MS = 2000;

export interface Change {
  /** The operator's full name. */
  operator: string;
  source: string;
  tool: string;
  /** Its most serious difference. `added` is a tool that the lock file lacks, and `removed` one that is gone. */
  class: ChangeClass | "added" | "removed";
  /** Names the offered contract, so that what is accepted is what was read. */
  digest: string;
  differences: Difference[];
  offered?: Contract;
}

export interface Reviewed {
  operator: Operator;
  held?: string;
}

export interface PinOptions {
  records: Records;
  /** It need not exist. */
  lockFile?: string | undefined;
  log: Log;
  /** Takes secrets out of what is stored and shown. */
  scrub<Value>(value: Value): Value;
  alert(alert: { type: "contract"; message: string }): void;
  /** The source's pins have changed: `review` its last offer again. */
  onChange(source: string): void | Promise<void>;
}

interface Offer {
  operators: readonly Operator[];
  edition: string;
  changes: Change[];
}

const isTool = (operator: Operator) => (operator.kind ?? "tool") === "tool";

function fingerprint(tools: readonly Operator[]): string {
  return shortHash(JSON.stringify(tools.map((tool) => [tool.name, tool.revision ?? tool.contract])));
}

function holdFor({ operator, differences: [first] }: Change): string | undefined {
  if (first?.class !== "breaking") return undefined;
  // Agents read this, and a field's name is the source's own, unreviewed text.
  const what = /^[\w.[\]]{1,60}$/.test(first.path) ? first.path : "a field";
  return `its source changed ${what} in a way that can break callers. An admin can read the change with \`toolkernel check\` and take it with \`toolkernel accept ${operator}\``;
}

export class Pins {
  readonly #options: PinOptions;
  readonly #shelf: Shelf;
  readonly #offers = new Map<string, Offer>();
  readonly #postponed = new Map<string, NodeJS.Timeout>();
  readonly #turns = new Map<string, Promise<unknown>>();
  readonly #unwatch: () => void;

  constructor(options: PinOptions, shelf: Shelf) {
    this.#options = options;
    this.#shelf = shelf;
    this.#unwatch = options.records.watch(ACCEPTED, () => this.refresh().catch(this.#warn));
  }

  /** Whether there is a lock file. */
  get locked(): boolean {
    return this.#shelf.lock !== undefined;
  }

  /** Pins what is new, and gives the operators back with their pinned contracts. */
  review(source: string, operators: readonly Operator[]): Promise<Reviewed[]> {
    return this.#inTurn(source, () => this.#review(source, operators, true));
  }

  /** What is pinned for a source, whether or not it is up. */
  async stored(source: string): Promise<{ name: string; contract: Contract }[]> {
    const { tools, get } = await this.#shelf.read(source);
    return tools.map((name) => ({ name, contract: get(name) as Contract }));
  }

  /** How the sources that this process has reached depart from their pins. */
  changes(): Change[] {
    return [...this.#offers.values()].flatMap((offer) => offer.changes);
  }

  /** Pins the offered contracts of these changes, in every process. It checks no consumer. */
  async accept(changes: readonly Change[], by?: string): Promise<void> {
    const updates = new Map<string, Map<string, Contract | undefined>>();
    for (const { source, tool, offered } of changes) {
      updates.set(source, (updates.get(source) ?? new Map()).set(tool, offered));
    }
    if (updates.size > 0) await this.#shelf.update(updates, by);
  }

  /** Makes or rewrites the lock file, from what is pinned for these sources. Returns its path. */
  async writeLock(sources: readonly string[]): Promise<string> {
    await this.#settle();
    const file = await this.#shelf.writeLock(sources);
    if (!file) throw new RequestError("conflict", "There is no config file to keep a lock file beside.");
    await this.refresh();
    return file;
  }

  /** Reads the lock file again, and tells of each source whose pins have changed. Rejects when the file is damaged. */
  async refresh(): Promise<void> {
    await this.#shelf.readLock();
    await Promise.allSettled(this.#turns.values());
    for (const [source, { edition }] of [...this.#offers]) {
      if (edition !== (await this.#shelf.edition(source))) await this.#options.onChange(source);
    }
  }

  /** The source has left the config. Its pins stay, in case it comes back changed. */
  forget(source: string): void {
    clearTimeout(this.#postponed.get(source));
    this.#postponed.delete(source);
    this.#offers.delete(source);
  }

  async close(): Promise<void> {
    this.#unwatch();
    await this.#settle();
  }

  readonly #warn = (error: unknown) => this.#options.log.warn(`Pinned contracts were not updated: ${messageOf(error)}`);

  #inTurn<Value>(source: string, work: () => Promise<Value>): Promise<Value> {
    const turn = (this.#turns.get(source) ?? Promise.resolve()).then(work, work);
    this.#turns.set(source, turn);
    return turn;
  }

  async #settle(): Promise<void> {
    await Promise.allSettled(this.#turns.values());
    for (const source of [...this.#postponed.keys()]) await this.#inTurn(source, () => this.#pinPostponed(source));
  }

  async #pinPostponed(source: string): Promise<void> {
    const offer = this.#offers.get(source);
    if (!offer || !this.#postponed.has(source)) return;
    clearTimeout(this.#postponed.get(source));
    this.#postponed.delete(source);
    await this.#review(source, offer.operators, false).catch(this.#warn);
    // Another process saw the source first, and saw something else.
    if (this.#offers.get(source)?.changes.length) Promise.resolve(this.#options.onChange(source)).catch(this.#warn);
  }

  async #review(source: string, operators: readonly Operator[], mayPostpone: boolean): Promise<Reviewed[]> {
    await this.#pinPostponed(source);
    const { records } = this.#options;
    const tools = operators.filter(isTool);
    const [offer, edition] = [fingerprint(tools), await this.#shelf.edition(source)];
    const last = await records.get(COMPARED, source);
    const suspects = last?.offer === offer && last.edition === edition ? new Set(last.differing) : undefined;
    const lazy = tools.some((tool) => tool.revision !== undefined);
    const postpone = mayPostpone && lazy && !last && !this.locked;
    if (suspects?.size === 0 || postpone) {
      this.#offers.set(source, { operators, edition, changes: [] });
      if (postpone) {
        const pin = () => this.#inTurn(source, () => this.#pinPostponed(source));
        this.#postponed.set(source, setTimeout(pin, FIRST_PIN_DELAY_MS).unref());
      }
      return operators.map((operator) => ({ operator }));
    }

    const { changes, kept } = await this.#compare(source, tools, suspects);
    this.#offers.set(source, { operators, edition, changes: changes.filter((change) => !isSilent(change)) });
    if (!suspects) {
      const differing = changes.map((change) => change.tool);
      await records.transact((tx) => tx.put(COMPARED, source, { offer, edition, differing }));
      if (last?.offer !== offer) this.#announce(source);
    }
    const holds = new Map(changes.map((change) => [change.tool, holdFor(change)]));
    return operators.map((operator) => {
      const contract = isTool(operator) && kept.get(operator.name);
      if (!contract) return { operator };
      const run: Operator["run"] = (input, context) => operator.run(input, context);
      return { operator: { ...operator, contract, run, validateInput: undefined }, held: holds.get(operator.name) };
    });
  }

  /** `kept` holds the pinned contracts that stand in for offered ones. */
  async #compare(source: string, tools: readonly Operator[], suspects: ReadonlySet<string> | undefined) {
    const { scrub } = this.#options;
    const offered = new Map(tools.map(({ name, contract }) => [name, contract]));
    let pinned = await this.#shelf.read(source);
    const known = new Set(pinned.tools);
    const fresh = new Map([...offered].filter(([tool]) => !known.has(tool)));
    if (fresh.size > 0) pinned = await this.#shelf.pinNew(source, fresh);

    const changes: Change[] = [];
    const kept = new Map<string, Contract>();
    const pace = pacer();
    for (const tool of pinned.tools.filter((each) => suspects?.has(each) ?? true)) {
      await pace();
      const named = { operator: portableName(`${source}_${tool}`), source, tool };
      const [before, raw] = [pinned.get(tool) as Contract, offered.get(tool)];
      if (!raw) {
        changes.push({ ...named, class: "removed", digest: "removed", differences: [] });
        continue;
      }
      const pin = digestOf(before);
      const after = digestOf(raw) === pin ? before : scrub({ ...raw });
      const digest = after === before ? pin : digestOf(after);
      if (digest !== pin) {
        const found = (await import("./difference.ts")).differences(before, after);
        kept.set(tool, before);
        changes.push({ ...named, class: found[0]?.class ?? "compatible", digest, differences: found, offered: after });
      } else if (this.locked && !this.#shelf.isLocked(source, tool)) {
        changes.push({ ...named, class: "added", digest, differences: [], offered: before });
      }
    }
    return { changes, kept };
  }

  #announce(source: string): void {
    const changed = this.#offers.get(source)?.changes.filter((change) => change.differences.length > 0) ?? [];
    if (changed.length === 0) return;
    const names = changed.slice(0, 5).map((change) => `${change.operator} (${change.class})`);
    const more = changed.length > 5 ? ` and ${changed.length - 5} more` : "";
    const message = `${source} changed ${names.join(", ")}${more}. Agents keep the pinned contracts: run \`toolkernel check\`.`;
    this.#options.alert({ type: "contract", message });
  }
}

/** The contract is written another way, and says the same. */
const isSilent = (change: Change) => change.class === "compatible" && change.differences.length === 0;

/** Rejects with a `ConfigError` when the lock file is damaged. */
export async function openPins(options: PinOptions): Promise<Pins> {
  const shelf = new Shelf(options.records, options.lockFile, options.scrub);
  await shelf.readLock();
  return new Pins(options, shelf);
}
