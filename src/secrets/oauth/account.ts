// One OAuth credential: a source's, or one agent's at that source. It hands out the present access token, and gets
// another when that one is about to expire or has been turned away.

import type { Clock } from "../../core/clock.ts";
import type { OAuthSettings, Service } from "../../core/connection.ts";
import { Failure, messageOf, unavailable, unusable } from "../../core/failure.ts";
import type { Keeping } from "../keeping.ts";
import { type AuthorizationServer, findServer } from "./discovery.ts";
import { Declined, type Exchange, exchange } from "./exchange.ts";
import { type Client, type Grant, type Grants, joinScopes, RENEWAL_MS } from "./grants.ts";

export interface AccountOptions extends Keeping {
  source: string;
  agent: string | undefined;
  /** Undefined for an MCP server with no credential in the config, which may or may not ask for a login. */
  settings: OAuthSettings | undefined;
  service: Service;
  grants: Grants;
  expand(template: string): string;
}

/** After a renewal that failed or did not help, the authorization server is left alone for this long. */
const REST_MS = 3000;

export const grantId = (source: string, agent: string | undefined) => (agent ? `${source}/${agent}` : source);

function parameter(header: string | undefined, name: string): string | undefined {
  const found = new RegExp(`(?:^|[\\s,])${name}=(?:"([^"]*)"|([^\\s,]+))`, "i").exec(header ?? "");
  return found?.[1] ?? found?.[2];
}

export class Account {
  readonly id: string;
  readonly settings: OAuthSettings;
  readonly grants: Grants;
  advice = "";
  readonly #options: AccountOptions;
  readonly #clock: Clock;
  readonly #logIn: string;
  #binding: string | undefined;
  #renewal: Promise<string | undefined> | undefined;
  #failed: { until: number; failure: Failure } | undefined;
  #replacement: { until: number; token: string | undefined } | undefined;

  constructor(options: AccountOptions) {
    const { source, agent } = options;
    this.id = grantId(source, agent);
    this.settings = options.settings ?? { oauth: "authorization_code" };
    this.grants = options.grants;
    this.#options = options;
    this.#clock = options.clock ?? Date.now;
    this.#logIn = `An admin must run \`toolkernel login ${source}${agent ? ` --agent ${agent}` : ""}\`.`;
  }

  /** What a grant must have been given for. A machine's grant costs nothing to replace, so any change does that. */
  get binding(): string {
    const { service, expand, vault } = this.#options;
    const { oauth, clientId = "", clientSecret = "", tokenUrl, issuer, scopes, params } = this.settings;
    this.#binding ??= vault.hash(
      JSON.stringify([
        service.discover ? service.url.replace(/[?#].*/, "") : new URL(service.url).origin,
        [oauth, expand(clientId), tokenUrl, issuer],
        oauth === "client_credentials" && [expand(clientSecret), scopes, params],
      ]),
    );
    return this.#binding;
  }

  /** A secret or a login has changed, so what was worked out from them no longer holds. */
  reset(): void {
    this.#binding = this.#failed = this.#replacement = undefined;
    this.advice = "";
  }

  /** Undefined where the service has not asked for one. Throws an `unsent` Failure. */
  token(): string | undefined | Promise<string | undefined> {
    const tokens = this.#tokensOf(this.grants.get(this.id));
    if (!tokens && !this.#options.settings) return undefined;
    if (tokens && !this.#isPast(tokens.renewAt)) return tokens.access;
    const isStale = (grant?: Grant) => !this.#tokensOf(grant) || this.#isPast(grant?.tokens?.renewAt);
    return this.#renew(isStale).catch((thrown) => {
      if (tokens && !this.#isPast(tokens.expiresAt)) return tokens.access;
      throw thrown;
    });
  }

  /** The service turned `sent` away. Resolves to whether there is now another token. */
  async challenged(sent: string | undefined, status: number, header: string | undefined): Promise<boolean> {
    const scope = parameter(header, "scope");
    const needsScope = status === 403 && parameter(header, "error") === "insufficient_scope";
    if (status !== 401 && !needsScope) return false;
    const isMachine = this.settings.oauth === "client_credentials";
    const remedy = isMachine ? "Check the client's settings under auth." : this.#logIn;
    this.advice = needsScope ? ` It asks for more scope${scope ? ` (${scope})` : ""}. ${remedy}` : ` ${remedy}`;
    try {
      await this.grants.noteDemand(this.id, { scope, resourceMetadata: parameter(header, "resource_metadata") });
      // Only a person widens what a person granted, and scopes that the config names are all that a machine asks for.
      if (needsScope && !(isMachine && scope && !this.settings.scopes)) return false;
      const held = this.#tokensOf(this.grants.get(this.id));
      if (held && held.access !== sent) return true;
      if (!isMachine && !held?.refresh) return false;
      if (this.#replacement?.token === sent && !this.#isPast(this.#replacement?.until ?? 0)) return false;
      const token = await this.#renew((grant) => (this.#tokensOf(grant)?.access ?? sent) === sent);
      this.#replacement = { token, until: this.#clock() + REST_MS };
      return token !== sent;
    } catch (thrown) {
      this.advice = ` ${messageOf(thrown)}`;
      return false;
    }
  }

  /** The client that the config names, with the secret as it is now. */
  client(): Client | undefined {
    const { clientId, clientSecret } = this.settings;
    const { expand } = this.#options;
    return clientId === undefined ? undefined : { id: expand(clientId), secret: clientSecret && expand(clientSecret) };
  }

  params(): Record<string, string> {
    return Object.fromEntries(
      Object.entries(this.settings.params ?? {}).map(([name, value]) => [name, this.#options.expand(value)]),
    );
  }

  /** The authorization server, and the scope to ask it for. */
  async server(signal: AbortSignal): Promise<AuthorizationServer> {
    const { settings } = this;
    const { service, source } = this.#options;
    const demand = (await this.grants.demand(this.id)) ?? {};
    const server = await findServer(settings, service, demand, signal);
    const earlier = this.grants.get(this.id);
    // A service that names another authorization server must not thereby be handed the configured client's secret.
    const isUnpinned = settings.clientSecret && !settings.tokenUrl && !settings.issuer;
    const [was, now] = [earlier?.endpoint.url ?? server.endpoint.url, server.endpoint.url].map(
      (url) => new URL(url).origin,
    );
    if (isUnpinned && earlier?.client.id === this.client()?.id && was !== now) {
      throw unusable(
        `${source} now names ${now} as its authorization server, and not ${was}. If that is right, set auth.issuer.`,
      );
    }
    const configured = settings.scopes?.join(" ");
    if (configured !== undefined && settings.oauth === "client_credentials") return { ...server, scope: configured };
    const held = earlier?.endpoint.url === server.endpoint.url ? this.#tokensOf(earlier)?.scope : undefined;
    return { ...server, scope: joinScopes(configured ?? held, demand.scope) ?? configured ?? server.scope };
  }

  /** Asks for tokens, and makes a grant of them. */
  async obtain(request: Pick<Exchange, "endpoint" | "client" | "params" | "signal">): Promise<Grant> {
    const { endpoint, client } = request;
    const hide = (secret: string) => this.#options.scrubber.add(secret, `grant ${this.id} basic`);
    const { tokens, method } = await exchange({ ...request, clock: this.#clock, hide });
    const secret = this.settings.clientId ? undefined : client.secret;
    return { binding: this.binding, endpoint, client: { id: client.id, secret, method }, tokens };
  }

  #isPast(moment: number | undefined): boolean {
    return moment !== undefined && this.#clock() >= moment;
  }

  #tokensOf(grant: Grant | undefined) {
    return grant?.binding === this.binding ? grant.tokens : undefined;
  }

  #renew(isStale: (grant?: Grant) => boolean): Promise<string | undefined> {
    if (this.#failed && !this.#isPast(this.#failed.until)) return Promise.reject(this.#failed.failure);
    this.#renewal ??= this.grants
      .renew(this.id, isStale, (grant) => this.#next(grant))
      .then((grant) => {
        if (grant?.tokens) return grant.tokens.access;
        throw unusable(`The login to ${this.#options.source} has been withdrawn or has expired. ${this.#logIn}`);
      })
      .catch((thrown) => {
        const failure = thrown instanceof Failure ? thrown : unavailable(messageOf(thrown));
        if (!failure.transient) this.#failed = { failure, until: this.#clock() + REST_MS };
        throw failure;
      })
      .finally(() => {
        this.#renewal = undefined;
      });
    return this.#renewal;
  }

  async #next(grant: Grant | undefined): Promise<Grant> {
    const signal = AbortSignal.timeout(RENEWAL_MS);
    const configured = this.client();
    if (this.settings.oauth === "client_credentials") {
      if (!configured?.secret) throw unusable("client_credentials needs auth.clientId and auth.clientSecret.");
      const { endpoint, scope } = await this.server(signal);
      const client = { ...configured, method: grant?.binding === this.binding ? grant.client.method : undefined };
      return this.obtain({
        endpoint,
        client,
        params: { ...this.params(), grant_type: "client_credentials", scope },
        signal,
      });
    }
    const held = this.#tokensOf(grant);
    if (!grant || !held?.refresh) {
      throw unusable(
        `${this.#options.source} needs ${grant?.binding === this.binding ? "a new" : "a"} login. ${this.#logIn}`,
      );
    }
    try {
      const params = { grant_type: "refresh_token", refresh_token: held.refresh };
      const next = await this.obtain({
        endpoint: grant.endpoint,
        client: { ...grant.client, ...configured },
        params,
        signal,
      });
      return { ...next, tokens: next.tokens && { ...next.tokens, scope: next.tokens.scope ?? held.scope } };
    } catch (thrown) {
      if (!(thrown instanceof Declined)) throw thrown;
      if (thrown.reason === "invalid_grant") return { ...grant, tokens: undefined };
      throw unusable(`${thrown.message} ${this.#logIn}`);
    }
  }
}
