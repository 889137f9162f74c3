import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import Anthropic from "@anthropic-ai/sdk";
import { tool as langChainTool } from "@langchain/core/tools";
import { ChatOpenAI } from "@langchain/openai";
import { Agent, OpenAIChatCompletionsModel, Runner } from "@openai/agents";
import { generateText, stepCountIs, tool } from "ai";
import { createAgent } from "langchain";
import OpenAI from "openai";
import { describe, expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { govern as governAiSdk, toAiSdk } from "../../src/faces/adapters/ai-sdk.ts";
import { toAnthropic } from "../../src/faces/adapters/anthropic.ts";
import { govern as governLangChain, toLangChain } from "../../src/faces/adapters/langchain.ts";
import { toOpenAi, toOpenAiResponses } from "../../src/faces/adapters/openai.ts";
import { toOpenAiAgents } from "../../src/faces/adapters/openai-agents.ts";
import { Failure } from "../../src/index.ts";
import { openKernel, read, write } from "../support/kernel.ts";
import { startModel } from "../support/model-server.ts";
import { scratch } from "../support/paths.ts";
import { office, revoke, SYSTEMS } from "./office.ts";

const model = "scripted";
const prompt = "Take away Ada's access.";

async function aiSdkLoop(baseURL, tools) {
  const provider = createOpenAICompatible({ name: "test", baseURL });
  return (await generateText({ model: provider(model), tools, prompt, stopWhen: stepCountIs(10) })).text;
}

async function langChainLoop(baseURL, tools) {
  const llm = new ChatOpenAI({ model, apiKey: "none", configuration: { baseURL } });
  const { messages } = await createAgent({ model: llm, tools }).invoke({
    messages: [{ role: "user", content: prompt }],
  });
  return messages.at(-1).content;
}

/** Each runs a tool loop in its own framework, and gives the model's last words. */
const LOOPS = {
  "the AI SDK": (baseURL, ...given) => aiSdkLoop(baseURL, toAiSdk(...given)),
  LangChain: (baseURL, ...given) => langChainLoop(baseURL, toLangChain(...given)),
  async "the OpenAI Agents SDK"(baseURL, ...given) {
    const llm = new OpenAIChatCompletionsModel(new OpenAI({ baseURL, apiKey: "none" }), model);
    const agent = new Agent({ name: "it", model: llm, tools: toOpenAiAgents(...given) });
    return (await new Runner({ tracingDisabled: true }).run(agent, prompt)).finalOutput;
  },
  async "OpenAI Chat Completions"(baseURL, ...given) {
    const { tools, run } = toOpenAi(...given);
    for (const messages = [{ role: "user", content: prompt }]; ; ) {
      const { choices } = await new OpenAI({ baseURL, apiKey: "none" }).chat.completions.create({
        model,
        messages,
        tools,
      });
      if (!choices[0].message.tool_calls) return choices[0].message.content;
      messages.push(choices[0].message, ...(await run(choices[0].message)));
    }
  },
  async "OpenAI Responses"(baseURL, ...given) {
    const { tools, run } = toOpenAiResponses(...given);
    for (const input = [{ role: "user", content: prompt }]; ; ) {
      const response = await new OpenAI({ baseURL, apiKey: "none" }).responses.create({ model, input, tools });
      if (response.output_text) return response.output_text;
      input.push(...response.output, ...(await run(response)));
    }
  },
  async "Anthropic Messages"(url, ...given) {
    const client = new Anthropic({ baseURL: url.replace(/\/v1$/, ""), apiKey: "none" });
    const { tools, run } = toAnthropic(...given);
    for (const messages = [{ role: "user", content: prompt }]; ; ) {
      const reply = await client.messages.create({ model, max_tokens: 100, messages, tools });
      if (reply.stop_reason !== "tool_use") return reply.content[0].text;
      messages.push({ role: "assistant", content: reply.content }, { role: "user", content: await run(reply) });
    }
  },
};

const shape = (kind, more) => ({ type: "object", properties: { kind: { const: kind }, ...more }, required: ["kind"] });
/** Schemas that model APIs refuse as they stand. */
const AWKWARD = [
  read("draw-it", undefined, {
    input: { oneOf: [shape("dot"), shape("group", { of: { type: "array", items: { $ref: "#" } } })] },
  }),
  read("old", undefined, {
    input: {
      $schema: "http://json-schema.org/draft-04/schema#",
      type: "object",
      properties: { pair: { type: "array", items: [{ type: "number", minimum: 0, exclusiveMinimum: true }] } },
    },
  }),
];

describe.each(Object.entries(LOOPS))("%s", (_, loop) => {
  async function agentIn() {
    const { done, config } = office();
    const kernel = await openKernel({ ...config, operators: [...config.operators, ...AWKWARD] });
    return { done, kernel, agent: kernel.agent() };
  }

  test("runs a tool loop, with errors as results and the call's id as its key", async () => {
    const drawing = { kind: "group", of: [{ kind: "dot" }] };
    const server = await startModel([
      [
        [...revoke("s1"), "call_a"],
        ["draw-it", { input: drawing }],
      ],
      [["access_revoke", { user: 7 }], revoke("nowhere")],
      "Done.",
    ]);
    const { done, agent, kernel } = await agentIn();
    expect(await loop(server.url, agent)).toBe("Done.");
    expect(server.results).toEqual([
      '{"revoked":"s1"}',
      JSON.stringify(drawing),
      expect.stringContaining("invalid_input"),
      expect.stringContaining("There is no system nowhere."),
    ]);
    expect((await kernel.calls()).total).toBe(4);
    expect((await agent.call(...revoke("s1"), { key: "call_a" })).replayed).toBe(true);
    expect(done).toEqual(["s1"]);
  });

  test("holds a marked turn to its limit", async () => {
    const server = await startModel([SYSTEMS.map(revoke), "I paused."]);
    const { done, agent } = await agentIn();
    await loop(server.url, agent, { request: prompt });
    expect([done.length, server.results.filter((result) => result.startsWith("Paused")).length]).toEqual([20, 10]);
  });
});

test("a model's repeat, under a new id, of a write that is unknown or waits for a person is not a second write", async () => {
  let sent = 0;
  const pay = write("pay", () => Promise.reject(new Failure(`lost ${++sent}`, { delivery: "lost" })));
  const kernel = await openKernel({ operators: [pay, write("wipe")], agents: { a: { allow: ["pay", "w*"] } } });
  const server = await startModel([[["pay"], ["wipe"]], [["pay"], ["wipe"]], "Done."]);
  await LOOPS["OpenAI Chat Completions"](server.url, kernel.agent());
  expect([sent, (await kernel.approvals()).length]).toEqual([1, 1]);
});

describe("a framework's own tools, once governed", () => {
  const schema = z.object({ amount: z.number(), currency: z.string().default("usd") });
  const description = "Refunds.";
  const CASES = {
    "the AI SDK": [
      governAiSdk,
      aiSdkLoop,
      (execute) => ({ refund: tool({ description, inputSchema: schema, execute }) }),
    ],
    LangChain: [governLangChain, langChainLoop, (run) => [langChainTool(run, { name: "refund", description, schema })]],
  };

  test.each(Object.entries(CASES))("of %s are budgeted, journaled and filtered", async (_, [govern, loop, toolsOf]) => {
    const paid = [];
    const own = toolsOf(async (input) => ({ id: `r${paid.push(input)}`, card: "4111-1111" }));
    const operators = { refund: { cost: { usd: "input.amount" }, omit: ["card"] } };
    const config = { operators, budgets: [{ unit: "usd", limit: 100 }] };
    const { tools, kernel } = await govern(own, config, { folder: scratch(), log() {} });
    onTestFinished(() => kernel.close());
    const server = await startModel([[["refund", { amount: 60 }]], [["refund", { amount: 70 }]], "Done."]);
    expect(await loop(server.url, tools)).toBe("Done.");
    expect(paid).toEqual([{ amount: 60, currency: "usd" }]);
    expect(server.results).toEqual(['{"id":"r1"}', expect.stringContaining("over_budget")]);
    expect((await kernel.calls()).total).toBe(2);
  });

  test("still go to a person where they said so", async () => {
    const own = {
      refund: tool({ description, inputSchema: schema, needsApproval: true, execute: async () => "paid" }),
    };
    const { kernel } = await governAiSdk(own, {}, { folder: scratch(), log() {} });
    onTestFinished(() => kernel.close());
    expect((await kernel.agent().call("refund", { amount: 1 })).reason).toBe("approval");
  });
});
