// Many agents, rules, Spaces and secrets.

import { createHash } from "node:crypto";
import { review } from "../../../../dist/review/testing.js";
import { inTurn, many, named } from "../records.js";
import { answering, calling, everywhere, MODULE, realTools, resting } from "../scenery.js";

const secret = (n) => `sk_live_${createHash("sha256").update(String(n)).digest("base64url")}`;
const reload = { expect: "bench", first: true, library: (_, kernel) => kernel.reload().then(() => kernel.agents()) };
const check = { expect: "severity", first: true, library: (_, kernel) => review(kernel) };

function withTools(folder, count) {
  const tools = realTools(count);
  const sources = { t: MODULE, s: answering(folder, "s", { "tools/list": { tools } }) };
  return { sources, names: tools.map(({ name }) => `s_${name}`) };
}

export const agents = {
  sizes: [10, 100, 1000],
  unit: "agents, of 500 operators",
  scene(size, folder) {
    const { sources, names } = withTools(folder, 500);
    const agent = (n) => ({
      token: secret(n),
      allow: ["s_get*", "s_list*", ...many(10, (at) => names[(n + at * 31) % names.length])],
      deny: ["s_delete*"],
      budgets: [{ unit: "calls", limit: 1000, per: "day" }],
    });
    return {
      config: { sources, agents: named(size, (n) => [`agent${n}`, agent(n)]) },
      work: {
        "first call": { ...everywhere("t_take", {}, "taken"), first: true },
        "list the agents": { expect: "agent1", first: true, rest: ["admin", "/v1/agents"], cli: ["list", "--agents"] },
        "list them again": { expect: "agent1", rest: ["admin", "/v1/agents"] },
        budgets: { expect: "agent1", library: (_, kernel) => kernel.budgets(), rest: ["admin", "/v1/budgets"] },
        check,
        reload,
      },
    };
  },
};

/** Grants by exact name are what `init` writes. */
export const rules = {
  sizes: [30, 300, 3000],
  unit: "operators, each with rules and settings",
  scene(size, folder) {
    const { sources, names } = withTools(folder, size);
    const ask = names.map((match) => ({ match, when: "size(dyn(input)) > 20" }));
    const operators = Object.fromEntries(names.map((name) => [name, { timeout: "10s", cost: { usd: 1 } }]));
    return {
      config: { sources, operators, agents: { bench: { allow: ["t_*", ...names], ask } } },
      work: {
        "first list": { expect: names[1], first: true, library: (agent) => agent.list(), mcp: ["tools/list"] },
        "a call": everywhere("t_take", {}, "taken"),
        "a worker for a task": { expect: "tkw_", rest: ["agent", "/v1/workers", { task: "find the weather" }] },
        check,
        reload,
      },
    };
  },
};

export const spaces = {
  sizes: [3, 30, 300],
  unit: "Spaces",
  scene(size) {
    const space = (n) => ({ sources: { t: MODULE }, agents: { support: { token: secret(n), allow: ["*"] } } });
    return {
      config: { sources: { t: MODULE }, spaces: named(size, (n) => [`space${n}`, space(n)]) },
      work: {
        "a call": everywhere("t_take", {}, "taken"),
        "an unknown token": { expect: "unauthenticated", rest: ["nobody", "/v1/me"] },
        "half a second at rest": resting(500),
        reload,
      },
    };
  },
};

export const secrets = {
  sizes: [20, 200, 2000],
  unit: "secrets",
  scene: (size) => ({
    config: { sources: { t: MODULE } },
    fill: (_, kernel) => Promise.all(many(size, (n) => kernel.secrets.set(`name${n}`, secret(n)))),
    work: {
      "first call": { ...everywhere("t_echo", { text: secret(1) }, "[redacted]"), first: true },
      "a result of 400 kB": calling("t_list", { count: 900 }, "BARKSDALE"),
      "a result with each of them": calling("t_echo", { text: many(size, secret).join(" ") }, "[redacted]"),
      "set ten more": {
        expect: "name1",
        library: (_, { secrets }) => inTurn(10, (n) => secrets.set(`more${n}`, secret(-n))).then(() => secrets.list()),
      },
    },
  }),
};
