// Who a bearer token stands for. The token alone decides the Space.

import { hash } from "node:crypto";
import type { Clock } from "../core/clock.ts";
import type { Origin } from "../kernel/policy/spawn.ts";
import { expiryOf, jwtVerifier } from "../secrets/jwt/verifier.ts";
import type { Holder } from "../secrets/tokens.ts";
import type { TenantHandle } from "./tenant.ts";
import type { Principal } from "./types.ts";

/** Tokens are looked up by their hashes, so the time that a lookup takes says nothing about them. */
const digest = (token: string) => hash("sha256", token, "base64");

function principalOf(space: TenantHandle, holder: Holder | undefined, origin: () => Origin): Principal | undefined {
  if (!holder) return undefined;
  const { role, name } = holder;
  if (!Object.hasOwn(role === "agent" ? space.config.agents : space.config.admins, name)) return undefined;
  if (role === "admin") return { role, space, name };
  return { role, space, agent: space.agent(name), spawn: (options) => space.spawnFrom(origin(), name, options) };
}

const revocable = (space: TenantHandle, token: string) => () => ({ hash: space.vault.hash(token) });

export function authenticator(spaces: readonly TenantHandle[], clock: Clock | undefined) {
  const configured = new Map<string, Principal | undefined>();
  for (const space of spaces) {
    for (const [role, holders] of [
      ["agent", space.config.agents],
      ["admin", space.config.admins],
    ] as const) {
      for (const [name, { token }] of Object.entries(holders)) {
        if (token !== undefined)
          configured.set(digest(token), principalOf(space, { role, name }, revocable(space, token)));
      }
    }
  }
  const providers = spaces.flatMap((space) => {
    const { config, scrubber, log } = space;
    return config.jwt ? { space, verify: jwtVerifier(config.jwt, { scrubber, log, clock }) } : [];
  });

  return (token: string): Principal | undefined | Promise<Principal | undefined> => {
    const known = configured.get(digest(token));
    if (known) return known;
    for (const space of spaces) {
      const issued = principalOf(space, space.tokens.lookup(token), revocable(space, token));
      if (issued) return issued;
      const worker = space.workerFor(token);
      if (worker)
        return Promise.resolve(worker).then(
          (agent) => agent && { role: "agent", space, agent, spawn: (options) => agent.spawn(options) },
        );
    }
    if (providers.length === 0) return undefined;
    const expiring = () => ({ expiresAt: expiryOf(token) });
    // A JWT that two Spaces would take belongs to neither.
    return Promise.all(
      providers.map(async ({ space, verify }) => principalOf(space, await verify(token), expiring)),
    ).then((found) => {
      const [principal, another] = found.filter(Boolean);
      return another ? undefined : principal;
    });
  };
}
