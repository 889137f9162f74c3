// The manual's programs that are excerpts, each with the code that it takes for granted and a check of what it did.

import { expect } from "vitest";

/** Imports may stand anywhere in a module, so the excerpt goes in unchanged. */
const between = (before, after, pattern) => async (desk, code) => {
  expect(await desk.program(`${before}\n${code}\n${after}`)).toMatch(pattern);
};

const MODEL_URL = '"http://127.0.0.1:11434/v1"';
const CLOSE = "await kernel.close();";

/** With a kernel in front of the billing service, where the model must have made this many refunds. */
const refunding =
  (count, before, after = "") =>
  async (desk, code) => {
    const earlier = desk.refunds.length;
    desk.save("# billing_\n");
    const kernel = 'import { loadKernel } from "toolkernel";\nconst kernel = await loadKernel("toolkernel.yaml");';
    await desk.program([kernel, before, code, after, CLOSE].join("\n"));
    expect(desk.refunds).toHaveLength(earlier + count);
  };

const sdk = (name, from, messages) => `import ${name} from "${from}";
  const agent = kernel.agent("support"), model = "any";
  const ${name.toLowerCase()} = new ${name}({ baseURL: ${MODEL_URL}, apiKey: "none" });
  const messages: ${name}.${messages}[] = [{ role: "user", content: "Refund it." }];`;

export const PROGRAMS = {
  adapters: {
    generateText: refunding(
      1,
      `import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
      const model = createOpenAICompatible({ name: "local", baseURL: ${MODEL_URL} })("any"), prompt = "Refund it.";`,
    ),
    createAgent: refunding(
      1,
      `import { ChatOpenAI } from "@langchain/openai";
      const model = new ChatOpenAI({ model: "any", apiKey: "none", configuration: { baseURL: ${MODEL_URL} } });
      const agent = kernel.agent("support"), prompt = "Refund it.";`,
    ),
    toOpenAiAgents: refunding(
      1,
      `import { OpenAIProvider, setDefaultModelProvider, setTracingDisabled } from "@openai/agents";
      setTracingDisabled(true);
      setDefaultModelProvider(new OpenAIProvider({ baseURL: ${MODEL_URL}, apiKey: "none" }));
      const agent = kernel.agent("support"), prompt = "Refund it.";`,
    ),
    "toOpenAi(": refunding(1, sdk("OpenAI", "openai", "ChatCompletionMessageParam")),
    toAnthropic: refunding(1, sdk("Anthropic", "@anthropic-ai/sdk", "MessageParam")),
    govern: between(
      `import { tool } from "ai";
      import * as z from "zod";
      const echo = tool({ inputSchema: z.object({ amount: z.number() }), execute: async (input) => input });
      const myTools = { refund: echo, lookUp: echo };`,
      `console.log(await tools.refund.execute?.({ amount: 501 }, { toolCallId: "1", messages: [] }));\n${CLOSE}`,
      /over_budget/,
    ),
  },
  chat: async (desk, code) => {
    await between("const askThePerson = async (_: unknown) => true;", CLOSE, /reason: 'done'/)(desk, code);
    expect(desk.refunds).toHaveLength(1);
  },
  rows: between(
    'import { createKernel } from "toolkernel";',
    `console.log(await kernel.agent().call("notes_count", {}));\n${CLOSE}`,
    /total: 0/,
  ),
  boundary: async (desk, code) => {
    expect(await desk.program(code, { name: "crm.test", runner: "vitest run" })).toMatch(/Tests.* \d\d+ passed/);
  },
  skills: between(
    `import { defineOperator } from "toolkernel";
    const description = "Stands in.", Invoice = z.object({ id: z.string() }), Feed = z.object({ rows: z.number() });
    const listInvoices = defineOperator({ name: "listInvoices", description, input: z.object({ customerId: z.string() }),
      output: z.object({ invoices: z.array(Invoice) }), run: () => ({ invoices: [{ id: "in_1" }] }) });
    const createRefund = defineOperator({ name: "createRefund", description, input: z.object({ invoiceId: z.string() }),
      output: Invoice, run: ({ invoiceId }) => ({ id: "re_" + invoiceId }) });
    const fetchFeed = defineOperator({ name: "fetchFeed", description, output: Feed, run: () => ({ rows: 3 }) });
    const store = defineOperator({ name: "store", description, input: Feed, run: ({ rows }) => ({ stored: rows }) });`,
    `console.log(await kernel.agent().call("refund_latest", { customerId: "c_1" }), await kernel.agent().call("ingest", {}));\n${CLOSE}`,
    /refundId: 're_in_1'.*stored: 3/s,
  ),
  message: async (desk, code) => {
    const printed = await desk.program(`import { createKernel, defineOperator } from "toolkernel";
      const text = { type: "string" }, items = { type: "array", items: { type: "object", properties: { count: { minimum: 1 } } } };
      const input = { type: "object", properties: { customerId: text, status: text, items }, required: ["customerId"] };
      const order = defineOperator({ name: "order", description: "Orders.", input, run: () => 1 });
      const kernel = await createKernel({ operators: [order], agents: { support: { allow: ["order"] } } });
      console.log(await kernel.agent().call("order", { staus: "new", items: [{ count: 1 }, { count: 0 }] } as never));
      ${CLOSE}`);
    expect(printed).toContain(code.trim());
  },
};
