import type { CallOptions } from "../kernel/api.ts";

/** W3C trace context from headers or `_meta`. It goes on to tools, so what is not well formed is dropped. */
export function traceIn({ traceparent, tracestate }: Readonly<Record<string, unknown>> = {}): CallOptions["trace"] {
  if (typeof traceparent !== "string" || !/^[\da-f-]{55}$/.test(traceparent)) return undefined;
  const usable = typeof tracestate === "string" && /^[ -~]{1,512}$/.test(tracestate);
  return usable ? { traceparent, tracestate } : { traceparent };
}
