// What the faces that put a call to a person have in common.

import { RequestError } from "../core/failure.ts";
import type { Approval, Space } from "../kernel/api.ts";

/** How often a face that waits looks for something new to ask. */
export const LOOK_AGAIN_MS = 500;

/** What a pending call waits for: its own approval, or those of its steps. */
export async function approvalsFor(space: Space, call: string): Promise<Approval[]> {
  const own = await space.approval(call);
  if (own) return [own];
  const { results } = await space.calls({ parent: call, status: "pending", limit: 1000 });
  return (await Promise.all(results.map(({ id }) => approvalsFor(space, id)))).flat();
}

/** For a decision that may come too late: an admin decided first, or it expired. The call's outcome says which. */
export function unlessDecided(thrown: unknown): void {
  if (!(thrown instanceof RequestError)) throw thrown;
}
