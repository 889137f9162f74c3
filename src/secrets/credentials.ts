// What a source is given to reach its service with.

import type { Authorization, Credentials } from "../core/connection.ts";
import { fixedAuthorization } from "./fixed.ts";
import { type Keeping, openSecretValues, type Secrets } from "./secrets.ts";

export async function openSecrets(
  keeping: Keeping,
): Promise<{ secrets: Secrets; credentials: (source: string) => Credentials; close(): void }> {
  const { secrets, expand, onChange, close } = await openSecretValues(keeping);
  let version = 0;
  onChange(() => version++);
  const credentials = (source: string): Credentials => ({
    expand,
    onChange,
    connect(settings, service) {
      const own = new Map(Object.entries(settings.credentials ?? {}));
      const made = new Map<string, { version: number; authorization: Authorization }>();
      return {
        isOwnedBy: (agent) => own.has(agent),
        authorize(agent = "") {
          const owner = own.has(agent) ? agent : "";
          const known = made.get(owner);
          if (known?.version === version) return known.authorization;
          const hide = (value: string, part?: string) => keeping.scrubber.add(value, `${source} ${owner} ${part}`);
          const authorization = fixedAuthorization(own.get(owner) ?? settings, service, expand, hide);
          made.set(owner, { version, authorization });
          return authorization;
        },
        renew: async () => false,
      };
    },
  });
  return { secrets, credentials, close };
}
