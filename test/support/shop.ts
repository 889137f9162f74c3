// A project folder around the shop fixture, with two agents and an admin.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { run, serve, start } from "./command-line.ts";
import { root, scratch } from "./paths.ts";

export const TOKENS = {
  support: "token-of-the-support-agent",
  intern: "token-of-the-intern-agent",
  ops: "token-of-the-ops-admin",
};

export function shopConfig(tokens = TOKENS) {
  return {
    sources: { shop: { module: join(root, "test/fixtures/shop.js") } },
    agents: {
      support: {
        token: tokens.support,
        allow: ["shop_*", "echo_twice"],
        deny: ["shop_wipe"],
        ask: [{ match: "shop_refund", when: "input.amount > 100" }],
        confirm: "never",
        budgets: [{ unit: "usd", limit: 500 }],
      },
      intern: { token: tokens.intern, allow: ["shop_echo"] },
    },
    admins: { ops: { token: tokens.ops } },
    chains: { echo_twice: { description: "Echoes, and echoes the echo.", steps: ["shop_echo", "shop_echo"] } },
    limits: { input: "100kB", result: "20kB" },
  };
}

/** `more` is laid over the top level of the config. */
export function shopProject(more = {}) {
  const folder = scratch();
  const effects = join(folder, "effects");
  const options = { cwd: folder, env: { SHOP_EFFECTS: effects } };
  const configure = (changes) =>
    writeFileSync(join(folder, "toolkernel.yaml"), stringify({ ...shopConfig(), ...changes }));
  configure(more);
  writeFileSync(effects, "");
  return {
    folder,
    configure,
    effects: () => readFileSync(effects, "utf8").split("\n").filter(Boolean),
    openGate: () => writeFileSync(`${effects}.gate`, ""),
    run: (args, extra = {}) => run(args, { ...options, ...extra, env: { ...options.env, ...extra.env } }),
    start: (args, extra) => start(args, { ...options, ...extra }),
    serve: (...args) => serve(args, options),
    json: async (...args) => (await run([...args, "--json"], options)).json,
  };
}
