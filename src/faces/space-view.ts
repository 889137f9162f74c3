// What an admin is shown of a Space, on the command line and over REST alike.

import { RequestError } from "../core/failure.ts";
import type { JournalEntry } from "../core/journal.ts";
import { didYouMean } from "../core/names.ts";
import type { Listing } from "../core/operator.ts";
import { mapPaced } from "../core/pace.ts";
import type { Agent, Space, StopTarget } from "../kernel/api.ts";
import { catalogTokens } from "./operator-view.ts";

export function agentViews(space: Space, agents: ReturnType<Space["agents"]>) {
  return mapPaced(agents, ({ name, stopped }) => {
    const agent = space.agent(name);
    return { name, stopped, operators: agent.list().length, tokens: catalogTokens(agent.tools()) };
  });
}

export type AgentView = Awaited<ReturnType<typeof agentViews>>[number];

/** What the agent may call or, with no agent, the whole catalog. Built-in tools are no one's to grant, and are left out. */
export const listOperators = (space: Space, agent?: Agent): readonly Listing[] =>
  agent?.list() ?? space.catalog.all().filter(({ kind }) => kind !== "builtin");

export function noSuchOperator(space: Space, agent: Agent | undefined, name: string): RequestError {
  const known = listOperators(space, agent).map((other) => other.name);
  const missing = agent ? `${agent.name} has no operator named ${name}.` : `There is no operator named ${name}.`;
  return new RequestError("not_found", missing + didYouMean(name, known));
}

/** One operator, of those that the agent may use or, with no agent, of the whole catalog. */
export function findOperator(space: Space, agent: Agent | undefined, name: string): Listing {
  const listing = agent ? agent.describe(name) : space.catalog.get(name);
  if (listing) return listing;
  throw noSuchOperator(space, agent, name);
}

export async function findEntry(space: Space, id: string): Promise<JournalEntry> {
  const entry = await space.entry(id);
  if (entry) return entry;
  throw new RequestError("not_found", `The journal holds no call with the id ${id}.`);
}

export type CallTree = JournalEntry & { children: CallTree[]; childrenCut?: true };

/** The most calls that one tree shows. The rest are found by listing the journal by `parent`. */
const TREE_LIMIT = 1000;

/** A call with its steps and fallbacks, and theirs, each in the order in which they began. */
export async function callTree(space: Space, id: string): Promise<CallTree> {
  const tree: CallTree = { ...(await findEntry(space, id)), children: [] };
  const nodes = [tree];
  for (const node of nodes) {
    const room = TREE_LIMIT - nodes.length;
    const { results, total } = await space.calls({ parent: node.id, order: "oldest", limit: Math.max(room, 1) });
    node.children = results.slice(0, room).map((entry) => ({ ...entry, children: [] }));
    if (total > node.children.length) node.childrenCut = true;
    nodes.push(...node.children);
  }
  return tree;
}

export function stopTarget(text: string): StopTarget {
  if (/^(writes|(agent|operator):.+)$/.test(text)) return text as StopTarget;
  throw new RequestError("invalid_input", `Expected writes, agent:NAME or operator:NAME, and got ${text}.`);
}
