// Compiled, never run: each line holds only if the types are inferred as they should be.

import { type } from "arktype";
import * as v from "valibot";
import { expectTypeOf } from "vitest";
import * as z from "zod";
import { defineOperator, type SignaturesOf } from "../../src/core/define.ts";
import type { Agent } from "../../src/kernel/api.ts";

const description = "";
const operators = [
  defineOperator({
    name: "zod",
    description,
    input: z.object({ id: z.string(), limit: z.number().default(10) }),
    output: z.object({ total: z.string().transform(Number) }),
    run: async (input, { signal }) => {
      expectTypeOf(input).toEqualTypeOf<{ id: string; limit: number }>();
      expectTypeOf(signal).toEqualTypeOf<AbortSignal>();
      return { total: "1" };
    },
  }),
  defineOperator({
    name: "valibot",
    description,
    input: v.object({ tags: v.array(v.string()) }),
    output: v.object({ state: v.picklist(["open", "paid"]) }),
    run: ({ tags }) => ({ state: tags.length > 0 ? "open" : "paid" }),
  }),
  defineOperator({
    name: "arktype",
    description,
    input: type({ n: "number" }),
    run: async ({ n }) => ({ twice: n * 2 }),
  }),
  defineOperator({ name: "plain", description, input: { type: "object" }, run: (input) => Object.keys(input) }),
];

const Invoices = z.object({ invoices: z.array(z.object({ state: z.enum(["open", "paid"]) })) });
defineOperator({ name: "a", description, output: Invoices, run: () => ({ invoices: [{ state: "open" }] }) });
defineOperator({ name: "a", description, output: Invoices, run: async () => ({ invoices: [{ state: "open" }] }) });
defineOperator({ name: "a", description, output: Invoices, run: () => ({ invoices: [] }) });
const listed = { name: "a", description, input: z.object({ id: z.string() }), output: Invoices };
defineOperator({ ...listed, run: async ({ id }) => ({ invoices: [{ state: id ? "open" : "paid" }] }) });

// @ts-expect-error The result does not fit the output schema.
defineOperator({ name: "a", description, output: z.object({ total: z.number() }), run: () => ({ total: "1" }) });
// @ts-expect-error There is no such state.
defineOperator({ name: "a", description, output: Invoices, run: () => ({ invoices: [{ state: "late" }] }) });
// @ts-expect-error There is no such field.
defineOperator({ name: "a", description, input: z.object({ id: z.string() }), run: ({ di }) => di });
// @ts-expect-error There is no such setting.
defineOperator({ name: "a", description, efect: "read", run() {} });

declare const agent: Agent<SignaturesOf<typeof operators>>;
const dataOf = <Data>(
  outcome: { status: "ok"; data: Data } | { status: "pending" | "refused" | "failed" | "unknown" },
) => (outcome as { data: Data }).data;

expectTypeOf(dataOf(await agent.call("zod", { id: "c" }))).toEqualTypeOf<{ total: number }>();
expectTypeOf(dataOf(await agent.call("valibot", { tags: [] }))).toEqualTypeOf<{ state: "open" | "paid" }>();
expectTypeOf(dataOf(await agent.call("arktype", { n: 1 }))).toEqualTypeOf<{ readonly twice: number }>();
expectTypeOf(dataOf(await agent.call("plain", { any: 1 }))).toEqualTypeOf<string[]>();
expectTypeOf(dataOf(await agent.call("files_read", { path: "a" }))).toBeUnknown();
// @ts-expect-error The id is a string.
await agent.call("zod", { id: 1 });
// @ts-expect-error The tags are strings.
await agent.call("valibot", { tags: [1] });
// @ts-expect-error The number is missing.
await agent.call("arktype", {});
