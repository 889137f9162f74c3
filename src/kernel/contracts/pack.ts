// One source's contracts as they are stored and as they stand in toolkernel.lock. The operations of an API repeat the
// same definitions hundreds of times, so a definition that several tools use is written once, and found again by
// following their references.

import { hash } from "node:crypto";
import { unescapePointer } from "../../core/contract/schema.ts";
import { canonicalJson, isObject, type JsonObject } from "../../core/json.ts";
import type { Contract } from "../../core/operator.ts";

const SIDES = ["input", "output"] as const;
type Side = (typeof SIDES)[number];

export interface Pack {
  tools: Record<string, Contract>;
  /** The `$defs` that the tools' schemas refer to and do not hold themselves. */
  shared?: Partial<Record<Side, JsonObject>>;
}

export const shortHash = (text: string) => hash("sha256", text, "base64url").slice(0, 22);

function memoized<Value>(compute: (schema: unknown) => Value): (schema: unknown) => Value {
  const known = new WeakMap<object, Value>();
  return (schema) => {
    if (!isObject(schema)) return compute(schema);
    if (!known.has(schema)) known.set(schema, compute(schema));
    return known.get(schema) as Value;
  };
}

const digestOfDefinition = memoized((schema) => shortHash(canonicalJson(schema)));

const namesUsedBy = memoized((schema) =>
  Array.from(JSON.stringify(schema).matchAll(/"\$ref":"#\/\$defs\/([^"/\\]+)/g), ([, name = ""]) =>
    unescapePointer(name),
  ),
);

function split(schema: JsonObject): [own: JsonObject, definitions: Map<string, unknown>] {
  const { $defs, ...own } = schema;
  return isObject($defs) ? [own, new Map(Object.entries($defs))] : [schema, new Map()];
}

/** The definitions that `own` leads to. */
function reach(own: JsonObject, find: (name: string) => unknown): Map<string, unknown> {
  const found = new Map<string, unknown>();
  const waiting = [...namesUsedBy(own)];
  for (const name of waiting) {
    const definition = found.has(name) ? undefined : find(name);
    if (definition === undefined) continue;
    found.set(name, definition);
    waiting.push(...namesUsedBy(definition));
  }
  return found;
}

const join = (own: JsonObject, definitions: Iterable<[string, unknown]>): JsonObject => {
  const $defs = Object.fromEntries(definitions);
  return Object.keys($defs).length > 0 ? { ...own, $defs } : own;
};

/** The same text for equal contracts, whatever the order of their keys. */
export function digestOf({ input, output, ...rest }: Contract): string {
  const sides = [input, output].map((schema) => {
    if (!schema) return null;
    const [own, definitions] = split(schema);
    return [own, Array.from(definitions, ([name, each]) => name + digestOfDefinition(each)).sort()];
  });
  return shortHash(canonicalJson([rest, sides]));
}

/** For each name, its most used definition, if more than one tool uses it. */
function shareable(schemas: JsonObject[]): Map<string, unknown> {
  const uses = new Map<string, number>();
  const best = new Map<string, { uses: number; definition: unknown }>();
  for (const schema of schemas) {
    for (const [name, definition] of split(schema)[1]) {
      const key = name + digestOfDefinition(definition);
      const count = (uses.get(key) ?? 0) + 1;
      uses.set(key, count);
      if (count > (best.get(name)?.uses ?? 1)) best.set(name, { uses: count, definition });
    }
  }
  return new Map(sorted(best).map(([name, { definition }]) => [name, definition]));
}

export const sorted = <Value>(entries: Iterable<[string, Value]>) => [...entries].sort(([a], [b]) => (a < b ? -1 : 1));

export function pack(contracts: ReadonlyMap<string, Contract>): Pack {
  const tools = sorted(contracts).map(([name, contract]): [string, Contract] => [name, { ...contract }]);
  const shared: Pack["shared"] = {};
  for (const side of SIDES) {
    const pool = shareable(tools.map(([, contract]) => contract[side]).filter(isObject));
    if (pool.size === 0) continue;
    shared[side] = Object.fromEntries(pool);
    for (const [, contract] of tools) {
      const schema = contract[side];
      if (!schema) continue;
      const [own, definitions] = split(schema);
      const reached = reach(own, (name) => definitions.get(name));
      const isShared = (name: string) =>
        reached.has(name) &&
        pool.has(name) &&
        digestOfDefinition(pool.get(name)) === digestOfDefinition(reached.get(name));
      contract[side] = join(
        own,
        [...definitions].filter(([name]) => !isShared(name)),
      );
    }
  }
  return { tools: Object.fromEntries(tools), ...(Object.keys(shared).length > 0 && { shared }) };
}

export function unpack({ tools, shared = {} }: Pack, tool: string): Contract | undefined {
  if (!Object.hasOwn(tools, tool)) return undefined;
  const contract = { ...tools[tool] } as Contract;
  for (const side of SIDES) {
    const [schema, pool] = [contract[side], shared[side]];
    if (!schema || !pool) continue;
    const [own, definitions] = split(schema);
    const reached = reach(own, (name) => definitions.get(name) ?? (Object.hasOwn(pool, name) ? pool[name] : undefined));
    contract[side] = join(own, new Map([...reached, ...definitions]));
  }
  return contract;
}

export const unpackAll = (packed: Pack | undefined): Map<string, Contract> =>
  new Map(packed && Object.keys(packed.tools).map((tool) => [tool, unpack(packed, tool) as Contract]));

/** The pack with these tools set, or for undefined taken out. */
export function repack(packed: Pack | undefined, changes: ReadonlyMap<string, Contract | undefined>): Pack {
  const contracts = unpackAll(packed);
  for (const [tool, contract] of changes) {
    if (contract) contracts.set(tool, contract);
    else contracts.delete(tool);
  }
  return pack(contracts);
}
