// What pinning adds to a start, and what a check of one input costs beside ajv on its own.

import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import { validatorFor } from "../../dist/core/contract/validate.js";
import { openPins } from "../../dist/kernel/contracts/pins.js";
import { openStore } from "../../dist/store/store.js";
import { scratchFolder } from "../harness/processes.js";
import { interleave } from "../harness/rounds.js";
import { printTable } from "../harness/table.js";

const object = (properties) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});
const line = object({ sku: { type: "string", pattern: "^[A-Z]+$" }, count: { type: "integer", minimum: 1 } });
const order = object({ id: { type: "string" }, lines: { type: "array", items: line } });

const catalog = (changed) =>
  Array.from({ length: 1000 }, (_, at) => ({
    name: `tool${at}`,
    contract: {
      description: `Does thing ${at === changed ? "anew" : at}. ${"Words. ".repeat(30)}`,
      input: structuredClone(order),
    },
  }));

async function pinning() {
  const store = await openStore(join(scratchFolder(), "state.db"), Date.now);
  const options = {
    records: await store.space("bench"),
    log: console,
    scrub: (value) => value,
    alert() {},
    onChange() {},
  };
  const start = async (operators, changes) => {
    const began = performance.now();
    const pins = await openPins(options);
    await pins.review("source", operators);
    const ms = performance.now() - began;
    if (pins.changes().length !== changes) throw new Error("The pins gave a wrong answer");
    await pins.close();
    return ms;
  };
  const row = {
    first: await start(catalog(), 0),
    same: await start(catalog(), 0),
    changed: await start(catalog(7), 1),
  };
  await store.close();
  return row;
}

function checking(fits) {
  const each = (lines, times) => {
    const value = { id: "o_1", lines: Array.from({ length: lines }, () => ({ sku: "ABC", count: 2 })) };
    const began = performance.now();
    for (let turn = 0; turn < times; turn++) if (!fits(value)) throw new Error("A valid input was refused");
    return ((performance.now() - began) * 1000) / times;
  };
  return async () => ({ small: each(2, 200_000), large: each(5000, 100) });
}

export default async function contracts({ rounds }) {
  printTable("pins of 1,000 MCP tools, ms", await interleave({ toolkernel: pinning }, { rounds }), {
    first: "first sight",
    same: "unchanged",
    changed: "one changed",
  });
  const validate = validatorFor(order);
  const contenders = {
    toolkernel: checking((value) => !validate(value).issues),
    ajv: checking(new Ajv2020().compile(order)),
  };
  printTable("a valid input, µs", await interleave(contenders, { rounds }), { small: "2 items", large: "5,000 items" });
}
