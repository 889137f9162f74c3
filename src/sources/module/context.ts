// The run context as code in an isolate sees it. Each part of it is a message to the real one.

import { messageOf } from "../../core/failure.ts";
import type { ClientChannel, RunContext } from "../../core/operator.ts";
import { type Progress, refused } from "../../core/outcome.ts";
import { allowSharing } from "../../core/signals.ts";
import type { Channel } from "./channel.ts";
import type { GatewayMethods, IsolateMethods, Run } from "./protocol.ts";

/** A loop that reports each of its turns must not swamp the gateway. */
const PROGRESS = { updates: 100, perMs: 100 };

function cancellable<Value>(request: { answer: Promise<Value>; cancel(reason: unknown): void }, signal?: AbortSignal) {
  const cancel = () => request.cancel(signal?.reason);
  if (signal?.aborted) cancel();
  allowSharing(signal);
  signal?.addEventListener("abort", cancel);
  return request.answer.finally(() => signal?.removeEventListener("abort", cancel));
}

/** `flush` sends the last progress, if it was held back. */
export function contextOf(run: Run, gateway: Channel<GatewayMethods, IsolateMethods>, signal: () => AbortSignal) {
  const { turn } = run;
  let { deadline } = run.facts;
  let window = { endsAt: 0, updates: 0 };
  let held: Progress | undefined;
  const flush = () => {
    if (held) gateway.note("progress", { turn, update: held });
    held = undefined;
  };
  const client: ClientChannel | undefined = run.client && {
    capabilities: run.client.capabilities,
    request: (method, params, stop) => cancellable(gateway.request("ask", { turn, method, params }), stop),
    notify: run.client.notifies ? (method, params) => gateway.note("tell", { turn, method, params }) : undefined,
  };
  const context: RunContext = {
    ...run.facts,
    client,
    get deadline() {
      return deadline;
    },
    get signal() {
      return signal();
    },
    onAbort(listener) {
      if (signal().aborted) listener(signal().reason);
      else signal().onabort = () => listener(signal().reason);
    },
    progress(update) {
      const now = performance.now();
      if (now >= window.endsAt) window = { endsAt: now + PROGRESS.perMs, updates: 0 };
      held = update;
      if (++window.updates <= PROGRESS.updates) flush();
    },
    async call(name, input, { signal: stop, ...options } = {}) {
      let code: "invalid_input" | "cancelled" = stop?.aborted ? "cancelled" : "invalid_input";
      try {
        stop?.throwIfAborted();
        const request = gateway.request("call", { turn, name, input, options });
        code = "cancelled";
        return await cancellable(request, stop);
      } catch (thrown) {
        return refused(run.facts.id, code, messageOf(thrown));
      }
    },
    async detach(timeoutMs) {
      deadline = await gateway.request("detach", { turn, timeoutMs }).answer;
    },
  };
  return { context, flush };
}
