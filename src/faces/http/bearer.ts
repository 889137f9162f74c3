// Bearer tokens, and how a caller without one is told where to get one.

import type { Kernel } from "../../app/types.ts";
import { protectedResource } from "../../secrets/jwt/metadata.ts";

export const bearerToken = (authorization: string | undefined) => /^Bearer +(\S+)$/i.exec(authorization ?? "")?.[1];

export const jwtSettingsOf = (kernel: Kernel) => kernel.spaces().map((space) => space.config.jwt);

/** The WWW-Authenticate header of a 401. */
export function challenge(kernel: Kernel, host = ""): string {
  return protectedResource(jwtSettingsOf(kernel), host)?.challenge ?? "Bearer";
}
