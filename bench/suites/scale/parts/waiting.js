// Many calls that wait for a person, and many workers.

import { many } from "../records.js";
import { calling, MODULE } from "../scenery.js";

export const waiting = {
  sizes: [50, 500, 5000],
  unit: "approvals, unknown writes and workers",
  scene(size) {
    const [ids, budgets] = [[], [{ unit: "calls", limit: 1e9 }]];
    return {
      config: { sources: { t: { ...MODULE, breaker: "off" } }, agents: { bench: { ask: ["t_write"], budgets } } },
      async fill(agent) {
        await Promise.all(many(size, (n) => agent.call("t_lose", { n })));
        await Promise.all(many(size, () => agent.spawn({ budgets })));
        for (const { id } of await Promise.all(many(size, (n) => agent.call("t_write", { n })))) ids.push(id);
      },
      work: {
        "a call": calling("t_take", {}, "taken"),
        "all approvals": { expect: "t_write", library: (_, kernel) => kernel.approvals(), cli: ["approvals"] },
        "the console's inbox": { expect: "t_write", rest: ["admin", "/v1/approvals?limit=100"] },
        "unknown writes": { expect: "t_lose", rest: ["admin", "/v1/calls?status=unknown&order=oldest"] },
        metrics: { expect: "approvals_waiting", rest: ["admin", "/metrics"] },
        "one more worker": { expect: "tkw_", rest: ["agent", "/v1/workers", {}] },
        "approve one, and wait for it": {
          expect: "taken",
          async library(agent, kernel) {
            const id = ids.pop();
            await kernel.approve(id);
            return agent.status(id, { waitMs: 10_000 });
          },
        },
      },
    };
  },
};
