import { expect, test } from "vitest";
import { randomSchemas } from "../../test/support/random-schemas.ts";
import { validatorFor } from "../core/contract/validate.ts";
import { linkAll } from "./linker.ts";

const random = randomSchemas(2);
const { pick, chance, NAMES } = random;

function path(root) {
  let text = root;
  while (chance(45)) text += pick([`.${pick(NAMES)}`, `.${pick(NAMES)}`, `.?${pick(NAMES)}`, "[0]", "[1]", "[?0]"]);
  return text;
}

const constant = () => pick(["1", "1.5", "'a'", "null", "true", "[]"]);

function condition(root) {
  const subject = path(root);
  const simple = pick([
    `has(${subject}.${pick(NAMES)})`,
    `${subject} ${pick(["==", "!="])} ${constant()}`,
    `${subject} in [${constant()}, ${constant()}]`,
    `type(${subject}) ${pick(["==", "!="])} ${pick(["string", "int", "double", "list", "map"])}`,
    `${subject} > 0`,
    `${subject}.hasValue()`,
    subject,
  ]);
  return chance(25) ? `${pick(["", "!"])}(${simple} ${pick(["&&", "||"])} ${condition(root)})` : simple;
}

function expression(root, depth = 2) {
  if (depth === 0 || chance(35)) return chance(90) ? path(root) : constant();
  const inner = (from = root) => expression(from, depth - 1);
  return pick([
    () => `(${condition(root)} ? ${inner()} : ${inner()})`,
    () => `(${condition(root)} ? ${inner()} : optional.none())`,
    () => `(${inner()} ${pick(["+", "*", "/", "-"])} ${inner()})`,
    () => `(${pick([inner(), `size(${path(root)})`, "3", "1.5"])} ${pick(["+", "*", "/", "%"])} ${pick(["2", "0.5"])})`,
    () => `${path(root)}.orValue(${inner()})`,
    () => `${path(root)}.map(x, ${inner("x")})`,
    () => `${path(root)}.filter(x, ${condition("x")})`,
    () => `${pick(["size", "sum", "max", "flatten", "distinct", "string", "abs", "keys"])}(${inner()})`,
    () => `[${inner()}, ${inner()}]`,
    () => `{'a': ${inner()}, 'b': ${inner()}}`,
  ])();
}

/** A skill that maps what `from` gives into what `to` takes, and returns the same mapping. */
function linked(output, input, source, guard) {
  const contracts = { from: { input: {}, output }, to: { input } };
  const catalog = { get: (name) => ({ contract: contracts[name], settings: {} }), all: () => [], awaits: () => false };
  const mapping = { value: `\${{ ${source} }}` };
  const steps = [
    { id: "from", call: "from", expect: guard },
    { id: "to", call: "to", with: mapping },
  ];
  const version = { recipe: { name: "s", version: 1, input: {}, steps, return: mapping }, path: [] };
  return linkAll(new Map([["s", [version]]]), catalog).get(version);
}

test("where the checker accepts a mapping, what it gives for generated results passes the target's validation", () => {
  const seen = { accepted: 0, values: 0 };
  for (let round = 0; round < 2500; round++) {
    const from = random.schema();
    const source = expression("steps.from");
    const guard = chance(30) ? condition("result") : undefined;
    const first = linked(from, {}, source, guard);
    if (first.problems.length > 0) continue;
    // The inferred schema is the tightest target. A mutation of it is often wrong, and must then be refused.
    const tightest = { allOf: [first.callee.output], $defs: from.$defs };
    const to = chance(50) ? tightest : random.mutated(tightest);
    const { problems, notes, steps } = linked(from, to, source, guard);
    if (problems.length + notes.length > 0) continue;
    seen.accepted++;
    for (let draw = 0; draw < 25; draw++) {
      const result = random.valueFor(from);
      if (validatorFor(from)(result).issues) continue;
      let mapped;
      try {
        if (steps[0].expect?.holds({ result }) === false) continue;
        mapped = steps[1].input({ steps: { from: result } });
      } catch {
        // The step fails there, and nothing is sent.
        continue;
      }
      seen.values++;
      if (validatorFor(to)(mapped).issues) expect.fail(JSON.stringify({ source, guard, result, mapped, from, to }));
    }
  }
  expect(seen.accepted).toBeGreaterThan(500);
  expect(seen.values).toBeGreaterThan(5000);
}, 300_000);
