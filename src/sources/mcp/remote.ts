// The ways to a server at a URL. This file and undici are loaded only when a source has one.

import type { Connection } from "../../core/connection.ts";
import { ConfigError, Failure, toFailure, unavailable } from "../../core/failure.ts";
import type { SourceHost } from "../../core/source.ts";
import { openOutlet } from "../../network/proxy.ts";
import { Endpoint } from "./endpoint.ts";
import { HttpTransport } from "./http.ts";
import type { Dialer, Route } from "./link.ts";
import type { RemoteSettings } from "./settings.ts";
import { SseTransport } from "./sse.ts";

/** What a server that has only the older transport answers to a POST. */
const NOT_STREAMABLE: unknown[] = [400, 404, 405];

export function remoteRoute(settings: RemoteSettings, host: SourceHost): Route {
  if (!settings.url.includes("${secret:")) {
    const url = URL.parse(settings.url);
    const problem = (message: string) => new ConfigError([{ path: ["url"], message }]);
    if (!url) throw problem("this is not a URL");
    if (url.username || url.password) throw problem("put the user and the password in auth: { username, password }");
  }
  let connected: { url: string; connection: Connection } | undefined;
  const outlet = openOutlet();
  // A proxy that is set wrongly is reported by each dial.
  outlet.catch(() => {});
  let probe = true;

  async function dialAs(agent: string | undefined, make: Parameters<Dialer["dial"]>[0]) {
    const dispatcher = await outlet;
    const filled = host.credentials.expand(settings.url);
    const url = URL.parse(filled);
    if (!url) throw unavailable("With its secrets filled in, url is not a URL.");
    if (connected?.url !== filled) {
      connected = { url: filled, connection: host.credentials.connect(settings, { url: filled, discover: true }) };
    }
    const endpoint = new Endpoint(dispatcher, connected.connection, agent, host.maxReplyBytes);
    const bySse = async () => {
      const session = make((receiver) => new SseTransport(endpoint, url, receiver));
      await session.open(false);
      return session;
    };
    if (settings.transport === "sse") return bySse();
    const session = make((receiver) => new HttpTransport(endpoint, url, receiver));
    try {
      await session.open(probe);
      probe = session.modern;
      return session;
    } catch (thrown) {
      if (settings.transport === "http" || !NOT_STREAMABLE.includes(toFailure(thrown).details?.status)) throw thrown;
      return bySse().catch(() => Promise.reject(thrown));
    }
  }

  const owners = Object.keys(settings.credentials ?? {});
  const own = new Map(
    owners.map((agent): [string, Dialer] => [agent, { exclusive: false, dial: (make) => dialAs(agent, make) }]),
  );

  // Where only agents have credentials, the tools are listed with one of theirs. That session then serves no calls.
  const borrowed = new WeakSet<object>();
  const dial: Dialer["dial"] = async (make) => {
    try {
      return await dialAs(undefined, make);
    } catch (thrown) {
      for (const agent of !settings.auth && toFailure(thrown).code === "denied" ? owners : []) {
        const session = await dialAs(agent, make).catch(() => undefined);
        if (!session) continue;
        borrowed.add(session);
        return session;
      }
      throw thrown;
    }
  };
  const admit: Dialer["admit"] = (session, agent) => {
    if (!borrowed.has(session)) return;
    const message = `The source ${host.name} has no credential for ${agent}. An admin can add one under its credentials.`;
    throw new Failure(message, { code: "denied", delivery: "unsent" });
  };

  return {
    shared: { exclusive: false, dial, admit },
    own: (agent) => own.get(agent),
    async close() {
      await outlet.then(
        (dispatcher) => dispatcher.destroy(),
        () => {},
      );
    },
  };
}
