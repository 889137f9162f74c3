// The module that most scenes call.

import { records } from "./records.js";

// Written so, the library is not taken for one of the module's own files, each of which is read to watch it.
const { defineOperator, Failure } = await import(new URL("../../../dist/index.js", import.meta.url));

const any = { type: "object" };
const list = { type: "object", properties: { results: { type: "array", items: any } }, required: ["results"] };
const operator = (name, effect, run, output) =>
  defineOperator({ name, description: `The benchmark's ${name}.`, effect, input: any, output, run });

export default [
  operator("echo", "read", (input) => input),
  operator("take", "read", () => ({ taken: true })),
  operator("write", "write", () => ({ taken: true })),
  operator("list", "read", ({ count }) => ({ results: records(count) }), list),
  operator("text", "read", ({ bytes }) => "All work and no play. ".repeat(bytes / 22)),
  operator("lose", "write", () => {
    throw new Failure("The connection broke.", { delivery: "lost" });
  }),
];
