// The shop on a working day, for the console: more tools and agents, a skill and a plan. Its tools take time, and now
// and then fail or lose an answer, as real ones do.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { defineOperator } from "../core/define.ts";
import { Failure } from "../core/failure.ts";
import type { openShop } from "./shop.ts";

const TICKETS = `id,customerId,subject,state
T-101,cus_1,Charged twice for March,open
T-102,cus_2,Parcel arrived broken,open
T-103,cus_1,Wrong size delivered,closed
`;

const about = (ms: number) => sleep(ms * (0.5 + Math.random() ** 3 * 3));

const operators = [
  defineOperator({
    name: "getCustomer",
    description: "Gives a customer's name, email address and plan.",
    effect: "read",
    input: z.object({ customerId: z.string().describe("Such as cus_1.") }),
    output: z.object({ id: z.string(), email: z.string(), plan: z.enum(["free", "pro"]) }),
    mask: ["email"],
    async run({ customerId }) {
      await about(25);
      return { id: customerId, email: `${customerId}@shop.example`, plan: "pro" as const };
    },
  }),
  defineOperator({
    name: "trackParcel",
    description: "Asks the carrier where a customer's latest parcel is.",
    effect: "read",
    input: z.object({ customerId: z.string() }),
    retry: 1,
    async run() {
      await about(70);
      if (Math.random() < 0.25) throw new Failure("The carrier answered 503.", { transient: true });
      return { state: "delivered" };
    },
  }),
  defineOperator({
    name: "sendEmail",
    description: "Sends a customer an email about a ticket.",
    input: z.object({ ticket: z.string(), to: z.string(), text: z.string() }),
    idempotency: { key: "input.ticket" },
    mask: ["to"],
    timeout: "1s",
    async run({ text }) {
      await (text.includes("sorry") ? sleep(1500) : about(60));
      return { sent: true };
    },
  }),
];

const customer = { customerId: "${{ input.customerId }}" };
const refundTicket = {
  description: "Refunds part of a customer's first invoice, and tells them.",
  input: {
    type: "object",
    properties: { ticket: { type: "string" }, customerId: { type: "string" }, amount: { type: "number", minimum: 1 } },
    required: ["ticket", "customerId", "amount"],
  },
  steps: [
    { id: "customer", call: "getCustomer", with: customer },
    { id: "invoices", call: "listInvoices", with: customer, expect: "size(result.results) > 0" },
    { id: "parcel", call: "trackParcel", with: customer, onError: "skip" as const },
    {
      id: "refund",
      call: "createRefund",
      with: {
        ticket: "${{ input.ticket }}",
        invoiceId: "${{ steps.invoices.results[0].id }}",
        amount: "${{ input.amount }}",
      },
    },
    {
      id: "notify",
      call: "sendEmail",
      with: { ticket: "${{ input.ticket }}", to: "${{ steps.customer.email }}", text: "Your refund is on its way." },
    },
  ],
  return: { refundId: "${{ steps.refund.id }}" },
};

const lostParcel = {
  description: "What to do when a customer says that a parcel has not come.",
  steps: [
    { name: "Find the customer", do: "Look the customer up with getCustomer." },
    { name: "Ask the carrier", do: "Find the parcel with trackParcel." },
    { name: "Tell the customer", do: "Say where it is with sendEmail." },
  ],
};

export function busyShop({ config }: ReturnType<typeof openShop>, folder: string, token: string) {
  writeFileSync(join(folder, "tickets.csv"), TICKETS);
  const { support } = config.agents;
  return {
    sources: { tickets: { dataset: "./tickets.csv" } },
    operators: [...config.operators, ...operators],
    skills: { refundTicket },
    plans: { lostParcel },
    admins: { you: { token } },
    agents: {
      support: {
        allow: [...support.allow, ...operators.map(({ name }) => name), "refundTicket", "lostParcel", "tickets_*"],
        ask: support.ask,
        budgets: [{ unit: "usd", limit: 5000, per: "hour" as const }],
      },
      analyst: { allow: ["listInvoices", "getCustomer", "tickets_*"] },
    },
  };
}
