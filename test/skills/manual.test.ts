import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import * as z from "zod";
import { defineOperator } from "../../src/index.ts";
import { root } from "../support/paths.ts";
import { shop } from "./shop.ts";

test("the manual's skill loads, runs, and passes the manual's example case", async () => {
  const blocks = [...readFileSync(join(root, "docs/skills.md"), "utf8").matchAll(/```yaml\n(.*?)```/gs)].map(
    ([, text]) => text,
  );
  const Invoice = z.object({ id: z.string(), amount: z.number() });
  const operators = [
    defineOperator({
      name: "billing_listInvoices",
      description: "Lists invoices.",
      effect: "read",
      input: z.object({ customerId: z.string() }),
      output: z.object({ invoices: z.array(Invoice) }),
      run: () => ({ invoices: [{ id: "in_9", amount: 12.5 }] }),
    }),
    defineOperator({
      name: "billing_createRefund",
      description: "Refunds an invoice.",
      input: z.object({ body: z.object({ requestId: z.string(), invoiceId: z.string(), amount: z.number() }) }),
      output: z.object({ id: z.string() }),
      run: ({ body }) => ({ id: Object.values(body).join() }),
    }),
  ];
  const kernel = await shop().open({ ...parse(blocks[0] + blocks.find((text) => text.includes("tests:"))), operators });
  const outcome = await kernel.agent().call("refund_latest", { customerId: "c", ticket: "T" });
  expect(outcome.data).toEqual({ refundId: "T,in_9,12.5" });
  const seen = kernel.skills.inspect(kernel.catalog);
  expect([seen.notes, await seen.test()]).toMatchObject([[], [{ failures: [] }]]);
});
