// Changed contracts as an admin sees them, and the one way to take them: only after their consumers have been
// checked against the new contracts.

import { RequestError } from "../core/failure.ts";
import { didYouMean, matches } from "../core/names.ts";
import type { Change } from "../kernel/contracts/pins.ts";
import { type Breakage, breakageIn, type Consumer, consumersIn } from "./consumers.ts";
import type { Reviewable } from "./reviewable.ts";

export interface ContractChange extends Omit<Change, "offered"> {
  /** Whether calls are refused until it is accepted. */
  held: boolean;
  consumers: Consumer[];
  /** The checks and example cases that would fail once it is accepted. */
  breaks: Breakage[];
}

/** The pending changes, under the names that the catalog gives their operators. */
function pending(space: Reviewable): Change[] {
  const changes = space.contracts.changes();
  if (changes.length === 0) return changes;
  const names = new Map(space.catalog.all().map(({ source, tool, name }) => [`${source} ${tool}`, name]));
  return changes
    .map((change) => ({ ...change, operator: names.get(`${change.source} ${change.tool}`) ?? change.operator }))
    .sort((a, b) => (a.operator < b.operator ? -1 : 1));
}

type Broken = (changes: readonly Change[]) => Promise<Breakage[]>;

/** Each check reads the whole config, so changes are checked together, and halved only where something breaks. */
async function breaksOf(changes: readonly Change[], broken: Broken): Promise<Breakage[][]> {
  const breaks = changes.length === 0 ? [] : await broken(changes);
  if (changes.length === 1 || breaks.length === 0) return changes.map(() => breaks);
  const half = changes.length >> 1;
  return [...(await breaksOf(changes.slice(0, half), broken)), ...(await breaksOf(changes.slice(half), broken))];
}

async function describe(space: Reviewable, changes: readonly Change[], broken: Broken): Promise<ContractChange[]> {
  const consumersOf = consumersIn(space);
  const described = changes.map((change) => ({ change, consumers: consumersOf(change.operator) }));
  // Two changes that meet in a skill, or a fallback, may fit together and each break it alone.
  const linked = ({ consumers }: (typeof described)[number]) => consumers.some(({ kind }) => kind !== "rule");
  const apart = described.filter((each) => !linked(each)).map(({ change }) => change);
  const found = await breaksOf(apart, broken);
  const breaks = new Map(apart.map((change, at) => [change, found[at] ?? []]));
  for (const { change } of described.filter(linked)) breaks.set(change, await broken([change]));
  return described.map(({ change, consumers }) => {
    const { offered, ...shown } = change;
    return { ...shown, held: change.class === "breaking", consumers, breaks: breaks.get(change) ?? [] };
  });
}

export async function contractChanges(space: Reviewable): Promise<ContractChange[]> {
  const changes = pending(space);
  return changes.length === 0 ? [] : describe(space, changes, await breakageIn(space));
}

export interface AcceptOptions {
  /** Operators, patterns or sources. By default, every change. */
  names?: readonly string[] | undefined;
  /** The `digest` of each change as it was read. Any other contract is refused. */
  digests?: readonly string[] | undefined;
  /** Accepts even what breaks a consumer. */
  force?: boolean | undefined;
  by?: string | undefined;
}

export interface Acceptance {
  /** All of the changes were taken, or none was. */
  accepted: boolean;
  changes: ContractChange[];
  /** What they break when they are taken together. */
  breaks: Breakage[];
}

function select(space: Reviewable, names: readonly string[]): Change[] {
  const changes = pending(space);
  const fits = (name: string, { operator, source }: Change) => source === name || matches(name, operator);
  for (const name of names) {
    if (changes.some((change) => fits(name, change))) continue;
    if (space.catalog.awaits(name) || space.catalog.awaits(`${name}_`)) {
      throw new RequestError("conflict", `The source of ${name} cannot be reached, so its contract is not known.`);
    }
    const near = didYouMean(
      name,
      changes.map((change) => change.operator),
    );
    throw new RequestError("not_found", `${name} has no change to accept.${near}`);
  }
  return names.length === 0 ? changes : changes.filter((change) => names.some((name) => fits(name, change)));
}

/** Checks the consumers of the chosen changes and, if none would break, makes the new contracts the pinned ones. */
export async function acceptChanges(space: Reviewable, options: AcceptOptions = {}): Promise<Acceptance> {
  const { names = [], digests, force = false, by } = options;
  const chosen = select(space, names);
  const read = digests && new Set(digests);
  const unread = read && chosen.find((change) => !read.has(change.digest));
  if (unread) {
    throw new RequestError("conflict", `${unread.operator} has changed again since it was read. Review it anew.`);
  }
  if (chosen.length === 0) return { accepted: true, changes: [], breaks: [] };
  const broken = await breakageIn(space);
  const changes = await describe(space, chosen, broken);
  const breaks = await broken(chosen);
  const accepted = breaks.length === 0 || force;
  if (accepted) await space.contracts.accept(chosen, by);
  return { accepted, changes, breaks };
}
