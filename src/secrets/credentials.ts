// One Space's secrets and logins: what its admins manage, and what its sources are given to reach their services.

import type { Credentials } from "../core/connection.ts";
import { messageOf, RequestError } from "../core/failure.ts";
import { connect } from "./connection.ts";
import type { Keeping } from "./keeping.ts";
import { grantId } from "./oauth/account.ts";
import { openGrants } from "./oauth/grants.ts";
import type { LoginOptions } from "./oauth/login.ts";
import { type NamedSecrets, openNamedSecrets } from "./secrets.ts";

export interface Login {
  scopes: string[];
  /** When the access token expires. */
  expiresAt: number | undefined;
  /** Whether the server gave a refresh token. Without one, the login ends at `expiresAt`. */
  renews: boolean;
}

export interface Secrets extends NamedSecrets {
  /** Has a person log in to a source that has been started. Every process uses the login from then on. */
  login(source: string, options: LoginOptions): Promise<Login>;
  /** Forgets the stored tokens. */
  logout(source: string, options?: { agent?: string | undefined }): Promise<void>;
}

export async function openSecrets(
  keeping: Keeping,
): Promise<{ secrets: Secrets; credentials: (source: string) => Credentials; close(): Promise<void> }> {
  const listeners = new Set<() => void>();
  let revision = 0;
  const changed = () => {
    revision++;
    for (const listener of [...listeners]) listener();
  };
  const [named, grants] = await Promise.all([openNamedSecrets(keeping, changed), openGrants(keeping, changed)]);
  const connected = new Map<string, ReturnType<typeof connect>>();

  const credentials = (source: string): Credentials => ({
    expand: named.expand,
    scrub: (text) => keeping.scrubber.text(text),
    onChange(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    connect(settings, service) {
      const made = connect(
        { ...keeping, source, grants, expand: named.expand, revision: () => revision },
        settings,
        service,
      );
      connected.set(source, made);
      return made.connection;
    },
  });

  function accountFor(source: string, agent: string | undefined) {
    const refuse = (message: string) => new RequestError("invalid_input", message);
    const made = connected.get(source);
    if (!made) throw new RequestError("not_found", `${source} is not a started source that speaks HTTP.`);
    if (agent !== undefined && !made.owners.includes(agent)) {
      throw refuse(`${agent} has no credential of its own at ${source}. Add it under sources.${source}.credentials.`);
    }
    const account = made.accountOf(agent);
    if (account?.settings.oauth === "authorization_code") return account;
    throw refuse(`${source} takes no login: that needs auth: { oauth: authorization_code }.`);
  }

  const secrets: Secrets = {
    ...named.secrets,
    async login(source, options) {
      const account = accountFor(source, options.agent);
      const { logIn } = await import("./oauth/login.ts");
      return logIn(account, options).catch((thrown) => {
        throw new RequestError("denied", keeping.scrubber.text(messageOf(thrown)));
      });
    },
    async logout(source, { agent } = {}) {
      if (await grants.logOut(grantId(source, agent))) return;
      throw new RequestError("not_found", `${agent ?? "Nobody"} is ${agent ? "not " : ""}logged in to ${source}.`);
    },
  };

  return {
    secrets,
    credentials,
    async close() {
      named.close();
      await grants.close();
    },
  };
}
