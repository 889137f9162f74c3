// The demo's tools: a small shop's billing. Like many real services it never deduplicates, so `refunds` shows
// exactly how many requests reached it.

import * as z from "zod";
import { defineOperator } from "../core/define.ts";
import { Rejection } from "../core/failure.ts";

const invoice = z.object({ id: z.string(), customerId: z.string(), amount: z.number() });

const INVOICES: z.output<typeof invoice>[] = [
  { id: "inv_1", customerId: "cus_1", amount: 40 },
  { id: "inv_2", customerId: "cus_1", amount: 250 },
  { id: "inv_3", customerId: "cus_2", amount: 800 },
];

export function openShop() {
  const refunds: { id: string; invoiceId: string; amount: number }[] = [];
  const operators = [
    defineOperator({
      name: "listInvoices",
      description: "Lists a customer's invoices. An empty list means that they have none.",
      effect: "read",
      input: z.object({ customerId: z.string() }),
      output: z.object({ results: z.array(invoice) }),
      run: ({ customerId }) => ({ results: INVOICES.filter((one) => one.customerId === customerId) }),
    }),
    defineOperator({
      name: "createRefund",
      description: "Pays back all or part of an invoice, in US dollars, once for each support ticket.",
      input: z.object({ ticket: z.string(), invoiceId: z.string(), amount: z.number().positive() }),
      output: z.object({ id: z.string(), invoiceId: z.string(), amount: z.number() }),
      idempotency: { key: "input.ticket", resource: "result.id" },
      cost: { usd: "input.amount" },
      run({ invoiceId, amount }) {
        if (!INVOICES.some(({ id }) => id === invoiceId)) throw new Rejection(`There is no invoice ${invoiceId}.`);
        const refund = { id: `re_${refunds.length + 1}`, invoiceId, amount };
        refunds.push(refund);
        return refund;
      },
    }),
    defineOperator({
      name: "deleteCustomer",
      description: "Erases a customer for good.",
      risk: "high",
      input: z.object({ customerId: z.string() }),
      run: ({ customerId }) => ({ deleted: customerId }),
    }),
  ];
  const agents = {
    support: {
      allow: ["listInvoices", "createRefund"],
      ask: [{ match: "createRefund", when: "input.amount > 100" }],
      budgets: [{ unit: "usd", limit: 500 }],
    },
  };
  return { config: { operators, agents }, refunds };
}
