// A source's credentials, and those of each agent that has its own. What is sent is worked out once and kept until
// a secret or a token changes, since `authorize` runs on every request.

import type { Authorization, Connection, ConnectionSettings, Credential, Service } from "../core/connection.ts";
import { fixedAuthorization, plainHeaders } from "./fixed.ts";
import type { Keeping } from "./keeping.ts";
import { Account, grantId } from "./oauth/account.ts";
import type { Grants } from "./oauth/grants.ts";

export interface Connecting extends Keeping {
  source: string;
  grants: Grants;
  expand(template: string): string;
  /** Goes up whenever a secret or a login changes. */
  revision(): number;
}

function hold(connecting: Connecting, agent: string | undefined, credential: Credential, service: Service) {
  const { auth, headers = {} } = credential;
  const settings = auth && "oauth" in auth ? auth : undefined;
  const mayAskForLogin =
    service.discover && !auth && !Object.keys(headers).some((name) => /^authorization$/i.test(name));
  const account = settings || mayAskForLogin ? new Account({ ...connecting, agent, settings, service }) : undefined;
  const series = `connection ${grantId(connecting.source, agent)}`;
  const hide = (secret: string, part: string) => connecting.scrubber.add(secret, `${series} ${part}`);
  let kept: { revision: number; fixed: Authorization; token?: string; bearing?: Authorization } | undefined;

  const present = () => {
    const revision = connecting.revision();
    if (kept?.revision === revision) return kept;
    account?.reset();
    kept = { revision, fixed: fixedAuthorization(credential, service, connecting.expand, hide) };
    return kept;
  };
  const bearing = (token: string | undefined): Authorization => {
    const now = present();
    if (token === undefined) return now.fixed;
    if (now.token !== token || !now.bearing) {
      now.token = token;
      now.bearing = { headers: { ...now.fixed.headers, authorization: `Bearer ${token}` } };
    }
    return now.bearing;
  };
  try {
    present();
  } catch {
    // This was only to tell the scrubber early. The first request reports what is missing.
  }
  return {
    account,
    authorize(): Authorization | Promise<Authorization> {
      present();
      const token = account?.token();
      return token instanceof Promise ? token.then(bearing) : bearing(token);
    },
    /** Whether a secret in `sent` has been rotated since. */
    isOutdated(sent: Authorization): boolean {
      try {
        const { headers, query } = present().fixed;
        const differs = (now: object = {}, then: Authorization["query"]) =>
          Object.entries(now).some(([name, value]) => then?.[name] !== value);
        return differs(headers, sent.headers) || differs(query, sent.query);
      } catch {
        return false;
      }
    },
  };
}

export function connect(connecting: Connecting, settings: ConnectionSettings, service: Service) {
  const shared = hold(connecting, undefined, settings, service);
  const own = new Map(
    Object.entries(settings.credentials ?? {}).map(([agent, { headers, auth }]) => {
      const credential = { headers: { ...plainHeaders(settings.headers), ...headers }, auth };
      return [agent, hold(connecting, agent, credential, service)];
    }),
  );
  const heldFor = (agent: string | undefined) => (agent !== undefined && own.get(agent)) || shared;
  const connection: Connection = {
    authorize: (agent) => heldFor(agent).authorize(),
    async renew(agent, sent, { status, header }) {
      const { account, isOutdated } = heldFor(agent);
      if (isOutdated(sent)) return true;
      return account?.challenged(sent.headers.authorization?.replace("Bearer ", ""), status, header) ?? false;
    },
    advice: (agent) => heldFor(agent).account?.advice ?? "",
  };
  return { connection, owners: [...own.keys()], accountOf: (agent: string | undefined) => heldFor(agent).account };
}
