// The stages of the import. Each is an ordinary operator, which can be called and tested alone.

import { appendFile, readFile } from "node:fs/promises";
import { defineOperator, Rejection } from "toolkernel";
import * as z from "zod";

const here = (path) => new URL(path, import.meta.url);
const append = (file, rows) => appendFile(here(file), rows.map((row) => `${JSON.stringify(row)}\n`).join(""));

const Rows = z.object({ rows: z.array(z.object({ Order: z.string(), Email: z.string(), Total: z.string() })) });
const Orders = z.object({ orders: z.array(z.object({ id: z.int(), email: z.string(), cents: z.int() })) });

export const fetch = defineOperator({
  name: "fetch",
  description: "Reads the rows of a feed, as its supplier wrote them.",
  effect: "read",
  input: z.object({ feed: z.string().regex(/^[a-z]+$/) }),
  output: Rows,
  run: async ({ feed }) => ({ rows: JSON.parse(await readFile(here(`feeds/${feed}.json`), "utf8")) }),
});

export const transform = defineOperator({
  name: "transform",
  description: "Turns a feed's rows into orders.",
  effect: "read",
  input: Rows,
  output: Orders,
  run: ({ rows }) => ({
    orders: rows.map((row) => ({
      id: Number(row.Order),
      email: row.Email.trim().toLowerCase(),
      cents: Math.round(Number(row.Total) * 100),
    })),
  }),
});

export const validate = defineOperator({
  name: "validate",
  description: "Passes orders on unchanged, or rejects the batch.",
  effect: "read",
  input: Orders,
  output: Orders,
  run({ orders }) {
    const bad = orders.find(({ email, cents }) => !email.includes("@") || cents <= 0);
    if (bad) throw new Rejection(`Order ${bad.id} needs an email address and a total above zero.`);
    return { orders };
  },
});

export const store = defineOperator({
  name: "store",
  description: "Appends orders to orders.jsonl.",
  input: Orders,
  output: z.object({ stored: z.int() }),
  async run({ orders }) {
    await append("orders.jsonl", orders);
    return { stored: orders.length };
  },
});

export const reject = defineOperator({
  name: "reject",
  description: "Notes a failed import in rejected.jsonl.",
  input: z.object({ step: z.string(), error: z.object({ code: z.string(), message: z.string() }) }),
  output: z.object({ noted: z.boolean() }),
  async run(failure) {
    await append("rejected.jsonl", [failure]);
    return { noted: true };
  },
});
