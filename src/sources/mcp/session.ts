// One conversation with a server, in whichever era of the protocol it speaks. Above this file the eras look alike.

import { setTimeout as sleep } from "node:timers/promises";
import { LONGEST_TIMER_MS } from "../../core/clock.ts";
import { Failure, toFailure, unavailable } from "../../core/failure.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import {
  CAPABILITIES_KEY,
  LOG_LEVEL_KEY,
  SESSION_VERSIONS,
  STATELESS_VERSION,
  UNSUPPORTED_VERSION,
  VERSION_KEY,
} from "../../core/mcp-words.ts";
import type { RunContext } from "../../core/operator.ts";
import { formatDuration } from "../../core/units.ts";
import { version } from "../../core/version.ts";
import { Peer, type PeerEvents, type Request } from "./peer.ts";
import { ask, relayedCapabilities } from "./relay.ts";
import type { McpSettings } from "./settings.ts";
import type { Connect, Exchange } from "./transport.ts";

const [LEGACY] = SESSION_VERSIONS;
const clientInfo = { name: "toolkernel", version };
/** A session outlasts its callers, so it declares what any of them might offer. */
const ANY_CLIENT = { elicitation: { form: {}, url: {} }, sampling: {}, roots: {} };
/** For requests of our own. A first start may have to download the server. */
const PATIENCE_MS = 120_000;
const PROBE_MS = 1000;
const MOST_ROUNDS = 32;
const ROUND_PAUSE_MS = 250;

/** Whether the server is there, and did not take the request as it was put. */
const isRefusal = ({ code, delivery }: Failure) =>
  code === "tool_error" && (delivery === "reported" || delivery === "rejected");

const hasModern = (versions: unknown) => Array.isArray(versions) && versions.includes(STATELESS_VERSION);

export class Session {
  readonly peer: Peer;
  capabilities: JsonObject = {};
  readonly #settings: McpSettings;
  #modern = false;

  constructor(connect: Connect, settings: McpSettings, events: PeerEvents) {
    this.#settings = settings;
    this.peer = new Peer(connect, settings.relay, events);
  }

  get modern(): boolean {
    return this.#modern;
  }

  /** Whether the server declares `capability`, or `feature` of it. */
  has(capability: string, feature?: string): boolean {
    const declared = this.capabilities[capability];
    return feature === undefined ? Boolean(declared) : isObject(declared) && Boolean(declared[feature]);
  }

  /**
   * Finds the era. Some older stdio servers exit or stay silent when anything comes before `initialize`, so there it
   * goes first and costs them nothing. With `probe`, the 2026 question goes first, as HTTP servers expect.
   */
  async open(probe: boolean): Promise<void> {
    const { protocol } = this.#settings;
    if (protocol === STATELESS_VERSION) return this.#discover();
    if (protocol === LEGACY) return this.#initialize();
    let mayBeModern = true;
    if (probe) {
      try {
        return await this.#discover(PROBE_MS);
      } catch (thrown) {
        const failure = toFailure(thrown);
        if (failure.code === "denied" || (failure.delivery === "unsent" && failure.code !== "timeout")) throw failure;
        mayBeModern = !isRefusal(failure);
      }
    }
    try {
      await this.#initialize();
    } catch (thrown) {
      if (!mayBeModern || !isRefusal(toFailure(thrown))) throw thrown;
      await this.#discover().catch(() => Promise.reject(thrown));
    }
  }

  /** Sends a request of our own. */
  start(method: string, params: JsonObject): Request {
    return this.peer.request(method, this.#envelop(params));
  }

  /** The answer to a request of our own. */
  async own(method: string, params: JsonObject, waitMs = Math.max(PATIENCE_MS, this.#settings.startTimeout)) {
    const request = this.start(method, params);
    const late = `The server did not answer ${method} within ${formatDuration(waitMs)}.`;
    const timer = setTimeout(() => this.peer.cancel(request, late, "timeout"), Math.min(waitMs, LONGEST_TIMER_MS));
    try {
      return await request.answer;
    } finally {
      clearTimeout(timer);
    }
  }

  /** The final answer to a caller's request, after any rounds of questions. */
  async call(method: string, params: JsonObject, caller: RunContext, headers?: Exchange["headers"]) {
    const result = await this.#send(method, params, caller, headers);
    return result.resultType === "input_required" ? this.#converse(result, method, params, caller, headers) : result;
  }

  close(): Promise<void> {
    this.peer.end(unavailable("The connection to the server was closed."));
    return this.peer.transport.close();
  }

  #send(method: string, params: JsonObject, caller: RunContext, headers: Exchange["headers"]): Promise<JsonObject> {
    const request = this.peer.request(method, this.#envelop(params, caller), caller, headers);
    caller.onAbort((reason) => {
      this.peer.cancel(request, reason.message);
      this.peer.doubt();
    });
    return request.answer;
  }

  async #converse(
    first: JsonObject,
    method: string,
    params: JsonObject,
    caller: RunContext,
    headers: Exchange["headers"],
  ) {
    const over = new AbortController();
    try {
      for (let result = first, round = 0; round < MOST_ROUNDS; round++) {
        const questions = Object.entries(isObject(result.inputRequests) ? result.inputRequests : {});
        if (questions.length === 0) await untilAborted(caller, sleep(ROUND_PAUSE_MS));
        const asked = Promise.all(
          questions.map(async ([key, question]) => {
            return [key, await ask(caller, isObject(question) ? question : {}, this.#settings.relay, over.signal, key)];
          }),
        );
        const answers = await untilAborted(caller, asked);
        const inputResponses = answers.length > 0 ? Object.fromEntries(answers) : undefined;
        const again = { ...params, inputResponses, requestState: result.requestState };
        result = await this.#send(method, again, caller, headers);
        if (result.resultType !== "input_required") return result;
      }
      throw new Failure(`The tool still wanted input after ${MOST_ROUNDS} rounds.`);
    } catch (thrown) {
      over.abort();
      throw afterProgress(thrown);
    }
  }

  /** A copy of `params`, with what the era and the caller add. */
  #envelop(params: JsonObject, caller?: RunContext): JsonObject {
    const trace = caller?.trace;
    if (!this.#modern)
      return trace ? { ...params, _meta: { ...(params._meta as JsonObject), ...trace } } : { ...params };
    const { relay } = this.#settings;
    const client = caller?.client;
    const _meta = {
      ...(params._meta as JsonObject),
      ...trace,
      [VERSION_KEY]: STATELESS_VERSION,
      "io.modelcontextprotocol/clientInfo": clientInfo,
      [CAPABILITIES_KEY]: relayedCapabilities(caller ? (client?.capabilities ?? {}) : ANY_CLIENT, relay),
      [LOG_LEVEL_KEY]: client?.notify && relay.includes("logging") ? "debug" : undefined,
    };
    return { ...params, _meta };
  }

  async #discover(waitMs?: number): Promise<void> {
    this.#speak(STATELESS_VERSION);
    const discover = () => this.own("server/discover", {}, waitMs);
    const { supportedVersions, capabilities } = await discover().catch((thrown) => {
      // A server that names the revisions it takes is asked once more, if ours is among them.
      const { code, data } = toFailure(thrown).details ?? {};
      if (code !== UNSUPPORTED_VERSION || !isObject(data) || !hasModern(data.supported)) throw thrown;
      return discover();
    });
    if (!hasModern(supportedVersions)) {
      throw new Failure(`The server does not speak MCP ${STATELESS_VERSION}.`);
    }
    if (isObject(capabilities)) this.capabilities = capabilities;
  }

  async #initialize(): Promise<void> {
    this.#speak(undefined);
    const offered = relayedCapabilities(ANY_CLIENT, this.#settings.relay);
    const { protocolVersion, capabilities } = await this.own("initialize", {
      protocolVersion: LEGACY,
      capabilities: offered,
      clientInfo,
    });
    const isKnown =
      typeof protocolVersion === "string" && /^[\d-]{10}$/.test(protocolVersion) && protocolVersion < STATELESS_VERSION;
    if (!isKnown) throw new Failure(`The server answered initialize with the unknown revision ${protocolVersion}.`);
    this.#speak(protocolVersion);
    if (isObject(capabilities)) this.capabilities = capabilities;
    await this.peer.notify("notifications/initialized");
  }

  #speak(version: string | undefined): void {
    this.#modern = version === STATELESS_VERSION;
    this.peer.transport.version = version;
  }
}

/** Stops waiting for `work` when the call is given up, whether or not `work` heeds that. */
export const untilAborted = <Value>(caller: RunContext, work: Promise<Value>) =>
  new Promise<Value>((resolve, reject) => {
    caller.onAbort(reject);
    work.then(resolve, reject);
  });

/** Once a tool has begun, a later request that did not arrive no longer means that nothing was done. */
export function afterProgress(thrown: unknown, delivery: "reported" | "lost" = "reported"): Failure {
  const failure = toFailure(thrown);
  if (failure.delivery === "lost" || failure.delivery === "reported") return failure;
  return new Failure(failure.message, { ...failure, delivery });
}
