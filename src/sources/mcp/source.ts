// An MCP server as a source. One link serves the catalog and every caller, except that an agent with a credential of
// its own has a link of its own: nothing that a server keeps for a session passes between credentials.

import { hash } from "node:crypto";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { backoff, within } from "../../core/clock.ts";
import { type Failure, messageOf, toFailure } from "../../core/failure.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Source, SourceHost } from "../../core/source.ts";
import { formatDuration } from "../../core/units.ts";
import { expandAll, onRotation } from "../process/rotation.ts";
import { doorOperator } from "./doors.ts";
import { type Dialer, Link, type LinkEvents, type Route } from "./link.ts";
import { allPages } from "./paging.ts";
import type { Session } from "./session.ts";
import type { McpSettings, StdioSettings } from "./settings.ts";
import { StdioTransport } from "./stdio.ts";
import { type LinkFor, toolOperators } from "./tools.ts";

/** However often a server says that its tools have changed, they are fetched no more often than this. */
const RELIST_PAUSE_MS = 200;
const ANNOUNCED = /^notifications\/(resources\/updated|(resources|prompts)\/list_changed)$/;

function stdioRoute(settings: StdioSettings, host: SourceHost): Route {
  const dial: Dialer["dial"] = async (make) => {
    const program = {
      command: settings.command,
      args: settings.args.map((arg) => host.credentials.expand(arg)),
      env: expandAll(host.credentials, settings.env),
      cwd: resolve(host.folder, settings.cwd ?? "."),
    };
    const session = make((receiver) => new StdioTransport(program, host, receiver));
    await session.open(false);
    return session;
  };
  return { shared: { exclusive: true, dial } };
}

class McpSource implements Source {
  readonly #settings: McpSettings;
  readonly #host: SourceHost;
  readonly #links = new Map<Dialer, Link>();
  readonly #closing = new AbortController();
  #route: Route | undefined;
  #shared: Link | undefined;
  #stopListening: (() => void) | undefined;
  #offered: string | undefined;
  #changed = false;
  #relisting = false;
  #degraded = false;

  constructor(settings: McpSettings, host: SourceHost) {
    this.#settings = settings;
    this.#host = host;
  }

  async start(): Promise<void> {
    const settings = this.#settings;
    const host = this.#host;
    this.#route =
      "command" in settings ? stdioRoute(settings, host) : (await import("./remote.ts")).remoteRoute(settings, host);
    if (this.#closing.signal.aborted) return;
    this.#followSecrets();
    const link = this.#link(this.#route.shared, {
      up: (session) => this.#up(session),
      down: (failure, lastWords) => this.#down(failure, lastWords),
      gap: () => void this.#relist(),
    });
    this.#shared = link;
    if (await within(settings.startTimeout, link.open())) return;
    this.#degrade(`The server is not ready after ${formatDuration(settings.startTimeout)}. Still waiting for it.`);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#stopListening?.();
    await Promise.all([...this.#links.values()].map((link) => link.close()));
    await this.#route?.close?.();
  }

  readonly #linkFor: LinkFor = (caller) => {
    const dialer = this.#route?.own?.(caller.agent);
    if (!dialer || this.#closing.signal.aborted) return this.#shared as Link;
    const known = this.#links.get(dialer);
    if (known) return known;
    const down = ({ message }: Failure) => this.#host.log.warn(message, { agent: caller.agent });
    const link = this.#link(dialer, { up: async () => {}, down, gap() {} });
    void link.open();
    return link;
  };

  #link(dialer: Dialer, events: Pick<LinkEvents, "up" | "down" | "gap">): Link {
    const link = new Link(dialer, this.#settings, {
      ...events,
      notification: (method, params) => {
        if (method === "notifications/tools/list_changed") events.gap();
        else this.#hear(method, params);
      },
    });
    this.#links.set(dialer, link);
    return link;
  }

  #hear(method: string, { _meta, ...params }: JsonObject): void {
    if (ANNOUNCED.test(method)) this.#host.announce(method, params);
    else if (method === "notifications/message") this.#host.log.debug("The server logged a message.", { params });
  }

  #followSecrets(): void {
    const settings = this.#settings;
    const templates = "command" in settings ? [...settings.args, ...Object.values(settings.env)] : [settings.url];
    this.#stopListening = onRotation(this.#host.credentials, templates, (touched) => {
      for (const link of this.#links.values()) {
        if (touched) link.renew();
        else link.hurry();
      }
    });
  }

  async #up(session: Session): Promise<void> {
    const isReturn = this.#offered !== undefined;
    this.#changed = false;
    await this.#list(session);
    if (this.#closing.signal.aborted) return;
    this.#recover();
    for (const door of isReturn ? ["resources", "prompts"] : []) {
      if (session.has(door)) this.#host.announce(`notifications/${door}/list_changed`, {});
    }
    if (this.#changed) setImmediate(() => this.#relist());
  }

  #down({ message }: Failure, lastWords?: string): void {
    this.#degrade(lastWords ? `${message}\nIts last output:\n${lastWords}` : message);
  }

  #degrade(reason: string): void {
    this.#degraded = true;
    if (!this.#closing.signal.aborted) this.#host.setHealth({ state: "degraded", reason });
  }

  #recover(): void {
    this.#degraded = false;
    this.#host.setHealth({ state: "up" });
  }

  async #list(session: Session): Promise<void> {
    const limit = this.#host.maxReplyBytes;
    // Some servers have tools and do not declare them, so all are asked.
    const tools = await allPages("tools", limit, (params) => session.own("tools/list", params)).catch((thrown) => {
      if (session.has("tools") || toFailure(thrown).code !== "tool_error") throw thrown;
      return [];
    });
    const doors = (["resources", "prompts"] as const).filter((door) => session.has(door));
    const mirrors = session.modern && session.peer.transport.streams;
    const offered = hash("sha256", JSON.stringify([tools, doors, mirrors]));
    if (offered === this.#offered || this.#closing.signal.aborted) return;
    this.#offered = offered;
    const { operators, withheld } = await toolOperators(tools, mirrors, this.#linkFor);
    // A later list may have come meanwhile.
    if (offered !== this.#offered || this.#closing.signal.aborted) return;
    for (const door of doors) {
      if (!tools.some(({ name }) => name === door)) operators.push(doorOperator(door, limit, this.#linkFor));
      else withheld.push({ name: `${door}/*`, reason: `the server has a tool that is named ${door} too` });
    }
    await this.#host.offer(operators, withheld);
  }

  /** Fetches the tools again, until no change is left that came after the fetch began. */
  async #relist(): Promise<void> {
    this.#changed = true;
    if (this.#relisting) return;
    this.#relisting = true;
    for (let failures = 0; this.#changed && this.#shared?.session; ) {
      const { session } = this.#shared;
      this.#changed = false;
      try {
        await this.#list(session);
        failures = 0;
        if (this.#degraded && session === this.#shared.session) this.#recover();
      } catch (thrown) {
        if (session !== this.#shared.session) continue;
        this.#changed = true;
        failures++;
        this.#degrade(`The server's tools could not be listed again: ${messageOf(thrown)}`);
        session.peer.doubt();
      }
      const pauseMs = failures === 0 ? RELIST_PAUSE_MS : backoff(failures, 2 * RELIST_PAUSE_MS, 30_000);
      await sleep(pauseMs, undefined, { ref: false });
    }
    this.#relisting = false;
  }
}

export const openMcpSource = (settings: McpSettings, host: SourceHost): Source => new McpSource(settings, host);
