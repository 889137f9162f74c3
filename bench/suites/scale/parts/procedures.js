// Long skills, plans and conversations.

import { once } from "node:events";
import { createServer } from "node:http";
import { openChat } from "../../../../dist/index.js";
import { inTurn, many, named, records } from "../records.js";
import { answering, calling, everywhere, MODULE, realTools } from "../scenery.js";

const from = (expression) => `\${{ ${expression} }}`;
const skill = (steps) => ({ description: "Stands for a procedure.", input: { type: "object" }, steps });
const chained = (count) =>
  skill(
    many(count, (n) => ({ id: `s${n}`, call: "t_echo", with: { n: n === 0 ? 1 : from(`steps.s${n - 1}.n + 1`) } })),
  );

export const skills = {
  sizes: [2, 20, 200],
  unit: "steps; 25 times as many items, 5 times as many skills",
  scene(size) {
    const loop = skill([
      { id: "all", call: "t_list", with: { count: size * 25 } },
      { id: "each", call: "t_take", forEach: from("steps.all.results"), with: { row: from("item") } },
    ]);
    const { library, mcp } = calling("loop", {});
    const tree = async (request) => {
      const { id } = JSON.parse(await request(["agent", "/v1/operators/loop/call", {}]));
      return request(["admin", `/v1/calls/${id}/entry`]);
    };
    return {
      config: {
        sources: { t: MODULE },
        skills: { long: chained(size), loop, ...named(size * 5, (n) => [`skill${n}`, chained(5)]) },
      },
      work: {
        "a long skill": everywhere("long", {}, String(size)),
        "a loop": { expect: "taken", library, mcp },
        "a loop, and its tree": { expect: "t_take", rest: tree },
        "a skill's graph": { expect: "t_echo", rest: ["admin", "/v1/operators/long/steps"] },
        "set a status": { expect: "deprecated", library: (_, kernel) => kernel.setStatus("t_write", "deprecated") },
      },
    };
  },
};

export const plans = {
  sizes: [2, 20, 200],
  unit: "steps, and plans",
  scene(size, folder) {
    const plan = (steps) => ({
      description: "Use when asked to.",
      steps: many(steps, (n) => `Find order ${n} with t_take, and note its order_id and dueDate.`),
    });
    const follow = async (agent) => {
      const options = { conversation: String(performance.now()) };
      await agent.call("long", {}, options);
      return inTurn(size, async () => {
        await agent.call("t_take", {}, options);
        return agent.call("toolkernel_next_step", {}, options);
      });
    };
    const sources = { t: MODULE, s: answering(folder, "s", { "tools/list": { tools: realTools(500) } }) };
    return {
      config: { sources, plans: { long: plan(size), ...named(size, (n) => [`plan${n}`, plan(5)]) } },
      work: {
        "start a plan": calling("long", { restart: true }, "Find order 0"),
        "follow it to its end": { expect: '"status":"finished"', library: follow },
        "set a status": { expect: "deprecated", library: (_, kernel) => kernel.setStatus("t_write", "deprecated") },
      },
    };
  },
};

/** A model that makes one call for each message, and then says that it is done. */
function answerAsModel(request, response) {
  let end = "";
  request.on("data", (chunk) => {
    end += chunk;
  });
  request.on("end", () => {
    const call = {
      id: `c${performance.now()}`,
      type: "function",
      function: { name: "t_list", arguments: '{"count":3}' },
    };
    const asked = end.lastIndexOf('"role":"user"') > end.lastIndexOf('"role":"tool"');
    const message = asked ? { tool_calls: [call] } : { content: "All done." };
    response.end(JSON.stringify({ choices: [{ message, finish_reason: "stop" }] }));
  });
}

export const chat = {
  sizes: [3, 30, 300],
  unit: "turns",
  async scene(size) {
    const server = createServer(answerAsModel);
    await once(server.listen(0, "127.0.0.1"), "listening");
    const model = { url: `http://127.0.0.1:${server.address().port}/v1`, name: "scripted" };
    const message = `What do you make of this? ${JSON.stringify(records(1))}`;
    const send = (_, kernel) => openChat(kernel, { conversation: "long" }).send(message);
    return {
      config: { sources: { t: MODULE }, model },
      fill: (agent, kernel) => inTurn(size, () => send(agent, kernel)),
      work: {
        "one more turn": {
          expect: "All done.",
          library: send,
          rest: ["agent", "/v1/chat", { message, conversation: "long" }],
        },
      },
      close: () => server.close(),
    };
  },
};
