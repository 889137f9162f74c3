// Compiled, never run. A line marked as an expected error fails the compilation if it is accepted.

import * as z from "zod";
import { defineOperator } from "../../src/core/define.ts";
import { defineChain, defineSkill, operatorNamed } from "../../src/skills/builder.ts";
import { expression, orValue } from "../../src/skills/references.ts";

const Invoice = z.object({
  id: z.string(),
  amount: z.number(),
  note: z.string().optional(),
  po: z.string().nullable(),
});
const Invoices = z.object({ invoices: z.array(Invoice) });
const operator = <Input extends z.ZodType, Output extends z.ZodType>(input: Input, output: Output) =>
  defineOperator({ name: "any", description: "", input, output, run: () => undefined as never });

const list = operator(z.object({ customer: z.string() }), Invoices);
const total = operator(Invoices, z.object({ total: z.number() }));
const refund = operator(
  z.object({
    body: z.object({ id: z.string(), amount: z.number(), reason: z.enum(["late", "broken"]).optional() }),
    tags: z.array(z.string()).optional(),
  }),
  z.object({ refundId: z.string() }),
);
const say = operator(z.object({ text: z.string(), note: z.string().optional() }), z.null());

const begun = defineSkill({ name: "refund", description: "", input: z.object({ customer: z.string() }) }).step(
  "open",
  list,
  ({ input }) => ({ customer: input.customer }),
);

const whole = begun
  .step("refund", refund, ({ steps }) => ({
    body: { id: steps.open.invoices[0].id, amount: expression<number>("1 + 1"), reason: "late" },
    tags: ["a", steps.open.invoices[0].id],
  }))
  .step("sum", total, ({ steps }) => steps.open)
  .step("tell", say, ({ steps }) => ({ text: `Refund ${steps.refund.refundId}`, note: steps.open.invoices[0].note }))
  .step("again", say, ({ steps }) => ({ text: orValue(steps.open.invoices[0].po, "none") }))
  .step("untyped", operatorNamed("crm_note"), ({ steps }) => ({ anything: { at: steps.sum.total } }))
  .forEach(
    "each",
    ({ steps }) => steps.open.invoices,
    refund,
    ({ item }) => ({ body: { id: item.id, amount: item.amount } }),
  )
  .returns(({ steps }) => ({ id: steps.refund.refundId, all: steps.each }));

export const result: { id: string; all: { refundId: string }[] } | undefined = whole.signature?.output;
// @ts-expect-error the result's type is known
export const wrong: { id: number } | undefined = whole.signature?.output;

begun.step("nested", whole, ({ input }) => input);
// @ts-expect-error a nested skill's input
begun.step("nested", whole, () => ({ customer: 1 }));
// @ts-expect-error a wrong type
begun.step("x", say, ({ steps }) => ({ text: steps.open.invoices[0].amount }));
// @ts-expect-error a missing field
begun.step("x", refund, ({ steps }) => ({ body: { id: steps.open.invoices[0].id } }));
// @ts-expect-error a misspelt source
begun.step("x", say, ({ steps }) => ({ text: steps.open.invoices[0].idd }));
// @ts-expect-error a misspelt optional target
begun.step("x", say, () => ({ text: "a", noet: "b" }));
// @ts-expect-error a misspelt optional target, deeper down
begun.step("x", refund, () => ({ body: { id: "a", amount: 1, raeson: "late" } }));
// @ts-expect-error optional into required
begun.step("x", say, ({ steps }) => ({ text: steps.open.invoices[0].note }));
// @ts-expect-error nullable into not nullable
begun.step("x", say, ({ steps }) => ({ text: steps.open.invoices[0].po }));
// @ts-expect-error a string into an enum
begun.step("x", refund, ({ input }) => ({ body: { id: "a", amount: 1, reason: input.customer } }));
// @ts-expect-error the wrong items
begun.step("x", refund, ({ steps }) => ({ body: { id: "a", amount: 1 }, tags: steps.open.invoices }));
// @ts-expect-error a step that does not exist yet
begun.step("x", say, ({ steps }) => ({ text: steps.later }));

const maybe = begun.step("maybe", refund, () => ({ body: { id: "a", amount: 1 } }), { onError: "skip" });
// @ts-expect-error a step that may be skipped
maybe.step("x", say, ({ steps }) => ({ text: steps.maybe.refundId }));

const promised = defineSkill({ name: "s", description: "", output: z.object({ n: z.number() }) });
promised.returns(() => ({ n: 1 }));
// @ts-expect-error a result that is not the declared output
promised.returns(() => ({ n: "1" }));

const chain = defineChain({ name: "sum", description: "" }).pipe(list);
export const summed: { total: number } | undefined = chain.pipe(total).build().signature?.output;
// @ts-expect-error a stage that cannot take the output before it
chain.pipe(say);
