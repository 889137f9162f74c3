// A model that follows a script, behind OpenAI's Chat Completions and Responses APIs and Anthropic's Messages API.
// It refuses what those refuse: a tool's name or schema that they do not take, and a call with no result.

import { once } from "node:events";
import { createServer } from "node:http";
import { Ajv2020 } from "ajv/dist/2020.js";
import { onTestFinished } from "vitest";

const ajv = new Ajv2020({ strict: false, validateFormats: false });

function faultIn({ tools = [], messages = [] }) {
  for (const tool of tools) {
    const { name, parameters, input_schema: schema = parameters } = tool.function ?? tool;
    if (!/^[\w-]{1,64}$/.test(name)) return `bad tool name ${name}`;
    if (schema.type !== "object" || ["oneOf", "anyOf", "allOf", "enum", "not"].some((key) => key in schema))
      return `${name}: the schema must be an object, with no oneOf, anyOf, allOf, enum or not at the top`;
    try {
      ajv.compile(schema);
    } catch (error) {
      return `${name}: ${error.message}`;
    }
  }
  const answered = new Set(messages.map((message) => message.tool_call_id));
  const open = messages.flatMap((message) => message.tool_calls ?? []).find(({ id }) => !answered.has(id));
  return open && `the call ${open.id} has no result`;
}

const textOf = (content) => (typeof content === "string" ? content : content.map((part) => part.text).join(""));

/** The text of every tool result in a request, in any of the three forms. */
function resultsIn({ messages, input = messages }) {
  return input.flatMap((item) => {
    if (item.role === "tool" || item.type === "function_call_output") return textOf(item.content ?? item.output);
    const blocks = Array.isArray(item.content) ? item.content : [];
    return blocks.flatMap((block) => (block.type === "tool_result" ? textOf(block.content) : []));
  });
}

const usage = { prompt_tokens: 90, completion_tokens: 10, input_tokens: 90, output_tokens: 10, total_tokens: 100 };

function completion(text, calls) {
  const toolCalls = calls.map(({ id, name, json }) => ({ id, type: "function", function: { name, arguments: json } }));
  const message = { role: "assistant", content: text, ...(calls.length > 0 && { tool_calls: toolCalls }) };
  const choice = { index: 0, message, finish_reason: calls.length > 0 ? "tool_calls" : "stop" };
  return { object: "chat.completion", choices: [choice], usage };
}

function chunks(text, calls) {
  const halves = (whole) => [whole.slice(0, whole.length >> 1), whole.slice(whole.length >> 1)];
  const deltas = [
    ...halves(text).map((content) => ({ role: "assistant", content })),
    ...calls.flatMap(({ id, name, json }, index) => [
      { tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] },
      ...halves(json).map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
    ]),
  ];
  return [
    ...deltas.map((delta) => ({ choices: [{ index: 0, delta }] })),
    { choices: [{ index: 0, delta: {}, finish_reason: calls.length > 0 ? "tool_calls" : "stop" }] },
    { choices: [], usage },
  ];
}

function response(text, calls) {
  const words = { type: "message", id: "m", role: "assistant", status: "completed" };
  const output = calls.map(({ id, name, json }) => ({ type: "function_call", call_id: id, name, arguments: json }));
  const content = [{ type: "output_text", text, annotations: [] }];
  return { object: "response", status: "completed", output: text ? [{ ...words, content }] : output, usage };
}

function anthropicMessage(text, calls) {
  const uses = calls.map(({ id, name, json }) => ({ type: "tool_use", id, name, input: JSON.parse(json) }));
  const content = text ? [{ type: "text", text }] : uses;
  return { type: "message", role: "assistant", content, stop_reason: text ? "end_turn" : "tool_use", usage };
}

/**
 * `script` is a list of replies, or one function for them all. A reply is text, a list of `[name, input, id?]` calls,
 * `{ status, type, body }` to be sent as it is, `{ hangUp: true }`, or a function that gives one from `{ request, results, last }`.
 * Each answer uses 100 tokens. `requests` has what was asked, and `results` the tool results of the last request.
 */
export async function startModel(script) {
  const model = { url: "", requests: [], results: [] };
  let ids = 0;
  const server = createServer(async (incoming, outgoing) => {
    const request = JSON.parse(Buffer.concat(await incoming.toArray()).toString());
    const send = (status, type, body) => outgoing.writeHead(status, { "content-type": type }).end(body);
    const json = (status, value) => send(status, "application/json", JSON.stringify(value));
    const at = model.requests.push({ ...request, headers: incoming.headers }) - 1;
    const results = resultsIn(request);
    model.results = results;
    const step = Array.isArray(script) ? script[at] : script;
    const fault = faultIn(request) ?? (step === undefined && "the script has ended");
    if (fault) return json(400, { error: { message: fault } });

    const reply = typeof step === "function" ? await step({ request, results, last: results.at(-1) }) : step;
    if (reply.hangUp) return incoming.socket.destroy();
    if (reply.status) return send(reply.status, reply.type ?? "application/json", reply.body);
    const text = typeof reply === "string" ? reply : "";
    const calls = (text ? [] : reply).map(([name, input = {}, id = `call_${++ids}`]) => {
      return { id, name, json: typeof input === "string" ? input : JSON.stringify(input) };
    });
    const common = { id: `answer_${at}`, model: request.model, created: 1 };
    if (incoming.url.endsWith("/messages")) return json(200, { ...common, ...anthropicMessage(text, calls) });
    if (incoming.url.endsWith("/responses")) return json(200, { ...common, ...response(text, calls) });
    if (!request.stream) return json(200, { ...common, ...completion(text, calls) });
    const lines = [...chunks(text, calls).map((chunk) => JSON.stringify({ ...common, ...chunk })), "[DONE]"];
    return send(200, "text/event-stream", lines.map((line) => `data: ${line}\n\n`).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  model.url = `http://127.0.0.1:${server.address().port}/v1`;
  return model;
}
