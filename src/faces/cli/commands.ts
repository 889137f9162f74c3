// Every command, as `--help` lists it. A command's file is imported only when it is named, so that none of them
// pays for another's libraries.

import type { Define } from "./cli.ts";

type Entry = [name: string, summary: string, load: () => Promise<{ define: Define }>];

export const commands: Record<string, Entry[]> = {
  "Getting started": [
    ["demo", "take a tour, on bundled tools; it needs no key, model or network", () => import("./commands/demo.ts")],
    ["init", "write a config, from your MCP client's file if you have one", () => import("./commands/init.ts")],
    ["serve", "run the gateway: MCP and the REST API", () => import("./commands/serve.ts")],
  ],
  Catalog: [
    ["list", "list the operators, sources and agents", () => import("./commands/list.ts")],
    ["show", "show one operator and its contract", () => import("./commands/show.ts")],
    ["search", "find operators for a task", () => import("./commands/search.ts")],
  ],
  Calls: [
    ["call", "call an operator as an agent", () => import("./commands/call.ts")],
    ["chat", "talk to the built-in agent, which confirms each write with you", () => import("./commands/chat.ts")],
    ["explain", "say why a call would run or not, without making it", () => import("./commands/explain.ts")],
    ["status", "show a call's present outcome, or wait for it", () => import("./commands/status.ts")],
    ["page", "read a page of a result that was cut", () => import("./commands/page.ts")],
    ["cancel", "cancel a call that has not ended", () => import("./commands/decide.ts")],
    ["log", "show the journal, or one call's timeline", () => import("./commands/log.ts")],
  ],
  Decisions: [
    ["approvals", "list the calls that wait for a person", () => import("./commands/approvals.ts")],
    ["approve", "approve a call, which then runs once", () => import("./commands/decide.ts")],
    ["reject", "reject a call; the reason reaches its agent", () => import("./commands/decide.ts")],
    ["resolve", "say what became of an unknown write", () => import("./commands/resolve.ts")],
    ["release", "free the key and the reservation of a failed write", () => import("./commands/decide.ts")],
  ],
  Control: [
    ["budgets", "show what has been spent of each budget", () => import("./commands/budgets.ts")],
    ["alerts", "list the last week's alerts", () => import("./commands/alerts.ts")],
    ["stop", "stop all writes, an agent or an operator, at once", () => import("./commands/stop.ts")],
    ["resume", "lift a stop", () => import("./commands/stop.ts")],
    ["set-status", "deprecate, disable or restore an operator", () => import("./commands/set-status.ts")],
    ["move-store", "copy a SQLite store into the config's PostgreSQL", () => import("./commands/move-store.ts")],
  ],
  Review: [
    ["check", "review the config, the tools and changed contracts", () => import("./commands/check.ts")],
    ["test", "run boundary tests made from the contracts", () => import("./commands/test.ts")],
    ["accept", "take a changed contract, once its consumers pass", () => import("./commands/accept.ts")],
  ],
  Credentials: [
    ["secret", "set, list and remove encrypted secrets", () => import("./commands/secret.ts")],
    ["token", "make, list and revoke bearer tokens", () => import("./commands/token.ts")],
    ["key", "rotate the master key that the store is kept under", () => import("./commands/key.ts")],
    ["login", "log in to a source with OAuth", () => import("./commands/login.ts")],
    ["logout", "forget a source's login", () => import("./commands/logout.ts")],
  ],
};
