// What a caller can say about a call in `_meta`. A key of ours that is misspelt or mistyped is refused, because a
// write whose idempotency key was quietly ignored would be unprotected.

import * as z from "zod";
import { didYouMean } from "../../core/names.ts";
import { priority } from "../../core/settings.ts";
import type { CallOptions } from "../../kernel/api.ts";
import { traceIn } from "../trace.ts";
import type { Exchange, Line } from "./exchange.ts";
import { invalidParams } from "./protocol.ts";

const name = z.string().min(1).max(256);
const milliseconds = z.int().nonnegative().max(86_400_000);
const turn = z.union([name.transform((id) => ({ id })), z.strictObject({ id: name, bulk: z.boolean().optional() })]);

const KEYS = new Map<string, [keyof CallOptions, z.ZodType]>([
  ["toolkernel/idempotencyKey", ["key", z.string().min(1)]],
  ["toolkernel/version", ["version", z.int().positive()]],
  ["toolkernel/priority", ["priority", priority]],
  ["toolkernel/conversation", ["conversation", name]],
  ["toolkernel/turn", ["turn", turn]],
  ["toolkernel/timeoutMs", ["timeoutMs", milliseconds]],
  ["toolkernel/waitMs", ["waitMs", milliseconds]],
  ["toolkernel/background", ["background", z.boolean()]],
]);

export function callOptions(exchange: Exchange, line: Line): CallOptions {
  const options: CallOptions = {
    signal: line.signal,
    gone: line.gone,
    onProgress: line.onProgress,
    client: line,
    conversation: exchange.link.session?.id,
    trace: traceIn(exchange.meta.traceparent ? exchange.meta : exchange.link.headers),
    via: "mcp",
    cut: true,
  };
  for (const key in exchange.meta) {
    if (!key.startsWith("toolkernel/")) continue;
    const known = KEYS.get(key);
    if (!known) throw invalidParams(`_meta has no key ${key.slice(0, 100)}.${didYouMean(key, KEYS.keys())}`);
    const parsed = known[1].safeParse(exchange.meta[key]);
    if (!parsed.success) throw invalidParams(`_meta["${key}"]: ${parsed.error.issues[0]?.message}.`);
    Object.assign(options, { [known[0]]: parsed.data });
  }
  return options;
}
