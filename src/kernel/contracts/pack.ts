// One source's contracts as they are stored and as they stand in toolkernel.lock. The operations of an API repeat the
// same definitions and parameters hundreds of times, so what several tools use is written once. A tool's definitions
// are found again by following its references.

import { hash } from "node:crypto";
import { propertiesOf, unescapePointer } from "../../core/contract/schema.ts";
import { canonicalJson, isObject, type JsonObject } from "../../core/json.ts";
import type { Contract } from "../../core/operator.ts";

const SIDES = ["input", "output"] as const;
type Side = (typeof SIDES)[number];

/** A shorter field is easier to review where it is used. */
const LONG_FIELD = 200;

export interface Pack {
  tools: Record<string, Contract>;
  /** The `$defs` that the tools' schemas refer to and do not hold, and the fields that stand there as `$shared`. */
  shared?: Partial<Record<Side, { $defs: JsonObject; fields: JsonObject }>>;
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

const measure = memoized((schema) => {
  const text = canonicalJson(schema);
  return { digest: shortHash(text), size: text.length };
});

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
    const fields = mapFields(own, (_, field) => measure(field).digest);
    return [fields, Array.from(definitions, ([name, each]) => name + measure(each).digest).sort()];
  });
  return shortHash(canonicalJson([rest, sides]));
}

export const sorted = <Value>(entries: Iterable<[string, Value]>) => [...entries].sort(([a], [b]) => (a < b ? -1 : 1));

/** For each name that is given the same schema more than once, the schema that it saves most to write once. */
function repeated(entries: [string, unknown][]): Map<string, unknown> {
  const saved = new Map<string, number>();
  const best = new Map<string, { saving: number; schema: unknown }>();
  for (const [name, schema] of entries) {
    const { digest, size } = measure(schema);
    const saving = (saved.get(name + digest) ?? -size) + size;
    saved.set(name + digest, saving);
    if (saving > (best.get(name)?.saving ?? 0)) best.set(name, { saving, schema });
  }
  return new Map(sorted(best).map(([name, { schema }]) => [name, schema]));
}

const fieldsOf = (schema: JsonObject) => Object.entries(propertiesOf(schema));
const keyOf = (name: string, field: unknown) => `${name} ${measure(field).digest.slice(0, 12)}`;
const ownValue = (holder: JsonObject, key: string) => (Object.hasOwn(holder, key) ? holder[key] : undefined);

function mapFields(schema: JsonObject, change: (name: string, field: unknown) => unknown): JsonObject {
  if (!isObject(schema.properties)) return schema;
  return {
    ...schema,
    properties: Object.fromEntries(fieldsOf(schema).map(([name, field]) => [name, change(name, field)])),
  };
}

export function pack(contracts: ReadonlyMap<string, Contract>): Pack {
  const tools = sorted(contracts).map(([name, contract]): [string, Contract] => [name, { ...contract }]);
  const shared: Pack["shared"] = {};
  for (const side of SIDES) {
    const schemas = tools.map(([, contract]) => contract[side]).filter(isObject);
    const pool = repeated(schemas.flatMap((schema) => [...split(schema)[1]]));
    const long = schemas.flatMap(fieldsOf).filter(([, field]) => measure(field).size >= LONG_FIELD);
    const fields = repeated(long.map(([name, field]) => [keyOf(name, field), field]));
    if (pool.size + fields.size === 0) continue;
    shared[side] = { $defs: Object.fromEntries(pool), fields: Object.fromEntries(fields) };
    for (const [, contract] of tools) {
      const schema = contract[side];
      if (!schema) continue;
      const [own, definitions] = split(schema);
      const reached = reach(own, (name) => definitions.get(name));
      const isShared = (name: string) =>
        reached.has(name) && pool.has(name) && measure(pool.get(name)).digest === measure(reached.get(name)).digest;
      contract[side] = join(
        mapFields(own, (name, field) => (fields.has(keyOf(name, field)) ? { $shared: keyOf(name, field) } : field)),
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
    const [own, definitions] = split(
      mapFields(schema, (_, field) => (isObject(field) && ownValue(pool.fields, String(field.$shared))) || field),
    );
    const reached = reach(own, (name) => definitions.get(name) ?? ownValue(pool.$defs, name));
    contract[side] = join(own, new Map([...reached, ...definitions]));
  }
  return contract;
}

const unpackAll = (packed: Pack | undefined): Map<string, Contract> =>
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
