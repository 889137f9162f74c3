// Seeded schemas and values over a small alphabet, so that unrelated schemas often overlap and edges are often hit.

import fc from "fast-check";

const NAMES = ["a", "b", "c"];
const SCALARS = [null, true, false, -1, 0, 1, 1.5, 2, 3, 10, "", "a", "b", "ab", "abc", "🙂"];
const TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"];

export function randomSchemas(seed) {
  const pool = fc.sample(fc.noBias(fc.nat({ max: 999_999 })), { seed, numRuns: 100_003 });
  let turn = 0;
  const below = (limit) => (pool[turn++ % pool.length] + Math.floor(turn / pool.length) * pool[turn % 997]) % limit;
  const pick = (list) => list[below(list.length)];
  const chance = (percent) => below(100) < percent;
  const some = (list, percent = 50) => list.filter(() => chance(percent));
  const maybe = (percent, make) => (chance(percent) ? make() : {});
  const few = (make) => Array.from({ length: 1 + below(3) }, make);

  function anyValue(depth = 2) {
    if (depth === 0 || chance(60)) return pick(SCALARS);
    if (chance(50)) return some([0, 1, 2]).map(() => anyValue(depth - 1));
    return Object.fromEntries(some(NAMES).map((name) => [name, anyValue(depth - 1)]));
  }

  function typed(type, depth) {
    const inner = () => (chance(8) ? { $ref: pick(["#", "#/$defs/x"]) } : part(depth - 1));
    const bound = (keyword) => maybe(15, () => ({ [keyword]: below(4) }));
    const bounds = (...keywords) => Object.assign({}, ...keywords.map(bound));
    if (type === "string")
      return { ...bounds("minLength", "maxLength"), ...maybe(10, () => ({ pattern: pick(["^a", "b"]) })) };
    if (type === "integer" || type === "number") {
      const limits = bounds("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum");
      return { ...limits, ...maybe(10, () => ({ multipleOf: 2 })) };
    }
    if (type === "array") {
      return {
        ...maybe(80, () => ({ items: inner() })),
        ...maybe(20, () => ({ prefixItems: few(inner) })),
        ...maybe(10, () => ({ uniqueItems: true })),
        ...maybe(5, () => ({ contains: inner() })),
        ...bounds("minItems", "maxItems"),
      };
    }
    if (type !== "object") return {};
    return {
      properties: Object.fromEntries(some(NAMES, 65).map((name) => [name, inner()])),
      required: some(NAMES, 35),
      ...maybe(50, () => ({ additionalProperties: chance(70) ? false : inner() })),
      ...maybe(5, () => ({ patternProperties: { "^[ab]": inner() } })),
      ...maybe(5, () => ({ dependentRequired: { a: ["b"] } })),
      ...maybe(30, () => bounds("minProperties", "maxProperties")),
    };
  }

  function part(depth) {
    if (chance(4)) return pick([true, false, {}]);
    if (chance(12)) return chance(30) ? { const: anyValue(1) } : { enum: [...new Set(few(() => pick(SCALARS)))] };
    if (depth > 0 && chance(22)) return { [pick(["anyOf", "anyOf", "oneOf", "allOf"])]: few(() => part(depth - 1)) };
    const type = depth > 0 ? pick([...TYPES, "object", "object", "object", "array"]) : pick(TYPES.slice(0, 5));
    return {
      ...(chance(7) ? {} : { type: chance(15) ? [...new Set([type, pick(TYPES)])] : type }),
      ...typed(type, depth),
      ...maybe(depth > 0 ? 4 : 0, () => ({ not: part(0) })),
      // biome-ignore lint/suspicious/noThenProperty: a JSON Schema keyword
      ...maybe(depth > 0 ? 2 : 0, () => ({ if: part(0), then: part(0) })),
    };
  }

  const schema = () => ({ allOf: [part(3)], $defs: { x: { type: "object", ...typed("object", 1) } } });

  /** The same, with a part dropped, replaced or widened here and there. */
  function mutated(node, key = "") {
    if (key === "required") return some(node, 85);
    if (typeof node === "number" && chance(25)) return key === "multipleOf" ? 3 : below(4);
    if (typeof node !== "object" || node === null || ["enum", "const", "type", "dependentRequired"].includes(key))
      return node;
    if (Array.isArray(node)) return node.map((item) => mutated(item));
    const isSchema = !["properties", "$defs", "patternProperties"].includes(key);
    if (isSchema && !node.$defs && chance(12))
      return chance(40) ? part(1) : { [pick(["anyOf", "oneOf"])]: [node, part(1)] };
    const kept = Object.entries(node).filter(([name]) => name === "$defs" || name === "x" || node.$defs || chance(88));
    return Object.fromEntries(kept.map(([name, item]) => [name, mutated(item, name)]));
  }

  /** A value that is likely to fit. The caller validates it. */
  function valueFor(node, root = node, depth = 6) {
    if (typeof node !== "object" || depth === 0 || chance(4)) return anyValue();
    const inner = (child) => valueFor(child, root, depth - 1);
    if (node.$ref) return inner(node.$ref === "#" ? root : root.$defs.x);
    if ("const" in node) return node.const;
    if (node.enum) return pick(node.enum);
    const branches = node.anyOf ?? node.oneOf ?? node.allOf;
    if (branches) return valueFor(pick(branches), root, depth);
    const type = pick([node.type ?? (node.properties ? "object" : TYPES)].flat());
    if (type === "array")
      return Array.from({ length: below(4) }, (_, at) => inner(node.prefixItems?.[at] ?? node.items));
    if (type === "object") {
      const has = (name) => node.required?.includes(name) || chance(node.properties?.[name] ? 60 : 15);
      const field = (name) => [name, inner(node.properties?.[name] ?? node.additionalProperties)];
      return Object.fromEntries([...NAMES, "z"].filter(has).map(field));
    }
    return type === "null" ? null : pick(SCALARS.filter((value) => typeof value === type.replace("integer", "number")));
  }

  return { schema, mutated, valueFor, pick, chance, NAMES };
}
