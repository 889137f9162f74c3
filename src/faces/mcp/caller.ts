// Who is at the other end of a connection, and the sources' resources and prompts that they can reach.

import type { Tenant } from "../../app/types.ts";
import type { Listing } from "../../core/operator.ts";
import type { Agent } from "../../kernel/api.ts";

export interface Caller {
  readonly space: Tenant;
  readonly agent: Agent;
}

/** Names a caller within the process. Sessions and waiting calls are bound to it. */
export const ownerOf = ({ space, agent }: Caller) => `${space.name}\n${agent.name}\n${agent.worker ?? ""}`;

/** A resource as its own source knows it. */
export interface Place {
  door: Listing;
  uri: string;
}

export const doorsOf = (agent: Agent, kind: "resources" | "prompts") =>
  agent.list().filter((listing) => listing.kind === kind);
