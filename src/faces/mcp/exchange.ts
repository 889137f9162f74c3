// One request while it is being answered, whatever its era and transport.

import { randomUUID } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { isObject, type JsonObject } from "../../core/json.ts";
import {
  CAPABILITIES_KEY,
  INVALID_PARAMS,
  LOG_LEVEL_KEY,
  STATELESS_VERSION,
  UNSUPPORTED_VERSION,
  VERSION_KEY,
} from "../../core/mcp-words.ts";
import type { ClientChannel } from "../../core/operator.ts";
import type { Progress } from "../../core/outcome.ts";
import type { CancelSignal } from "../../kernel/api.ts";
import { Cancellation } from "../../kernel/cancellation.ts";
import type { Caller } from "./caller.ts";
import { capabilityLacking, LOG_LEVELS, missingCapability, objectParam, type RequestId, RpcError } from "./protocol.ts";
import type { Outlet, Session } from "./session.ts";

/** The transport's side of a request. */
export interface Link extends Outlet {
  readonly caller: Caller;
  /** Absent for a 2026 request over HTTP. */
  readonly session: Session | undefined;
  readonly headers: IncomingHttpHeaders | undefined;
  /** Aborts when the client can no longer be answered. */
  readonly gone: CancelSignal;
  /** Aborts when the server begins to stop. Requests that only wait should end then. */
  readonly stopping: CancelSignal;
}

/** What a running call holds of its caller. */
export interface Line extends ClientChannel {
  readonly signal: CancelSignal;
  readonly gone: { readonly aborted: boolean };
  readonly onProgress: ((update: Progress) => void) | undefined;
}

/** Whether a request with these params, sent under this MCP-Protocol-Version header, is of the 2026 era. */
export function isStateless(params: unknown, header: unknown): boolean {
  if (typeof header === "string" && header >= STATELESS_VERSION) return true;
  return isObject(params) && isObject(params._meta) && VERSION_KEY in params._meta;
}

export class Exchange implements Line {
  readonly id: RequestId;
  readonly method: string;
  readonly params: JsonObject;
  readonly meta: JsonObject;
  readonly link: Link;
  readonly caller: Caller;
  readonly stateless: boolean;
  readonly version: string;
  readonly capabilities: JsonObject;
  readonly signal = new Cancellation();
  readonly gone: CancelSignal;
  readonly onProgress: Line["onProgress"];
  /** Defined only when the client wants log messages. */
  readonly notify: Line["notify"];
  answered = false;

  /** Throws an `RpcError` when a 2026 request does not say what every one must. */
  constructor(id: RequestId, method: string, params: JsonObject, link: Link) {
    this.id = id;
    this.method = method;
    this.params = params;
    this.meta = objectParam(params, "_meta");
    this.link = link;
    this.caller = link.caller;
    this.gone = link.gone;

    const session = isStateless(params, undefined) ? undefined : link.session;
    const version = session ? session.version : this.meta[VERSION_KEY];
    const capabilities = session ? session.capabilities : this.meta[CAPABILITIES_KEY];
    if (typeof version !== "string" || !isObject(capabilities)) {
      const message = `params._meta must hold "${VERSION_KEY}" and "${CAPABILITIES_KEY}".`;
      throw new RpcError(INVALID_PARAMS, message, { status: 400 });
    }
    this.stateless = !session;
    this.version = version;
    this.capabilities = capabilities;

    const level = session ? session.logLevel : this.meta[LOG_LEVEL_KEY];
    this.notify = typeof level === "string" ? this.#relay.bind(this, LOG_LEVELS.indexOf(level)) : undefined;
    const { progressToken } = this.meta;
    this.onProgress = progressToken === undefined ? undefined : this.#reporter(progressToken);
  }

  checkVersion(): void {
    if (!this.stateless || this.version === STATELESS_VERSION) return;
    const message = `This server speaks ${STATELESS_VERSION}, and the 2025 revisions after an initialize request.`;
    const data = { supported: [STATELESS_VERSION], requested: this.version };
    throw new RpcError(UNSUPPORTED_VERSION, message, { data, status: 400 });
  }

  /** Sends a notification, unless the request has ended. A 2025 task outlives its request, and its progress too. */
  tell(method: string, params: JsonObject): void {
    if (this.signal.aborted) return;
    const message = { jsonrpc: "2.0", method, params };
    if (!this.answered) this.link.send(message);
    else if (!this.stateless && this.params.task) this.link.session?.send(message);
  }

  /** Asks a 2025 client. A 2026 client is asked through `converse`. */
  async request(method: string, params: JsonObject, signal?: AbortSignal): Promise<JsonObject> {
    const lacking = capabilityLacking(this.capabilities, method, params);
    if (lacking) throw missingCapability(lacking);
    const { session } = this.link;
    if (this.answered || this.stateless || !session) throw new Error("The caller is no longer there to be asked.");
    // A 2026 server leaves out the id that a 2025 client wants with a URL.
    const whole = params.mode === "url" ? { elicitationId: randomUUID(), ...params } : params;
    return session.ask(this.link, method, whole, [this.signal, this.gone, ...(signal ? [signal] : [])]);
  }

  #relay(threshold: number, method: string, params: JsonObject): void {
    const quiet = method === "notifications/message" && LOG_LEVELS.indexOf(String(params.level)) < threshold;
    if (!quiet) this.tell(method, params);
  }

  /** Progress must rise with each notification, and a retried attempt starts again from nothing. */
  #reporter(progressToken: unknown): (update: Progress) => void {
    let reached = Number.NEGATIVE_INFINITY;
    return ({ progress, total, message }) => {
      if (!(progress > reached)) return;
      reached = progress;
      this.tell("notifications/progress", { progressToken, progress, total, message });
    };
  }
}
