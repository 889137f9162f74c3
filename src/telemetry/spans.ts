// A span for every call, named by OpenTelemetry's conventions for MCP and GenAI. It uses only the API package, so the
// program's own SDK decides where spans go. Inputs and results are never put on a span.

import {
  type Attributes,
  context,
  isSpanContextValid,
  propagation,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
} from "@opentelemetry/api";
import type { JournalEntry } from "../core/journal.ts";
import type { Outcome } from "../core/outcome.ts";
import type { Tracing } from "../kernel/api.ts";

function endingOf(entry: JournalEntry, outcome: Outcome): Attributes {
  return {
    "toolkernel.status": outcome.status,
    "toolkernel.attempts": entry.attempts,
    "toolkernel.replay_of": entry.replayOf,
    "toolkernel.served_by": outcome.servedBy,
    "toolkernel.pending.reason": outcome.status === "pending" ? outcome.reason : undefined,
    "error.type": "error" in outcome ? outcome.error.code : undefined,
  };
}

function finish(span: Span, entry: JournalEntry, outcome: Outcome, since: number): void {
  span.setAttributes(endingOf(entry, outcome));
  // A call that has waited has had an earlier span, which holds the earlier events.
  for (const { type, at } of entry.events ?? []) if (at >= since) span.addEvent(type, at);
  // The journal's message is the masked one.
  if ("error" in outcome) span.setStatus({ code: SpanStatusCode.ERROR, message: entry.error?.message });
  span.end();
}

/** For `createKernel(config, { tracing: openTelemetry() })`. */
export function openTelemetry(): Tracing {
  const tracer = trace.getTracer("toolkernel");
  return (call, { space, listing }, run) => {
    const { entry, options } = call;
    const since = Date.now();
    const overMcp = options.via === "mcp" && listing?.kind !== "resources" && listing?.kind !== "prompts";
    // A name that is in no catalog is the caller's own text, and would make span names without number.
    const name = (overMcp ? "tools/call" : "execute_tool") + (listing ? ` ${listing.name}` : "");
    const parent = call.trace ? propagation.extract(ROOT_CONTEXT, call.trace) : context.active();
    const attributes = {
      "mcp.method.name": overMcp ? "tools/call" : undefined,
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": entry.operator,
      "gen_ai.tool.call.id": entry.id,
      "gen_ai.agent.name": entry.agent,
      "gen_ai.conversation.id": entry.conversation,
      "toolkernel.space": space,
      "toolkernel.source": listing?.source,
      "toolkernel.effect": listing?.effect,
      "toolkernel.worker": entry.worker,
      "toolkernel.step": entry.step,
    };
    const span = tracer.startSpan(name, { kind: overMcp ? SpanKind.SERVER : SpanKind.INTERNAL, attributes }, parent);
    const within = trace.setSpan(parent, span);
    const carried: Record<string, string> = {};
    // Baggage is left behind: it may hold what the program would not tell a tool.
    if (isSpanContextValid(span.spanContext())) propagation.inject(propagation.deleteBaggage(within), carried);
    return context.with(within, async () => {
      const outcome = await run(carried.traceparent ? carried : call.trace);
      finish(span, call.entry, outcome, since);
      return outcome;
    });
  };
}
