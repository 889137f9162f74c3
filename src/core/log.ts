import type { JsonObject } from "./json.ts";

export type LogLevel = "debug" | "info" | "warn" | "error";

/** Messages and fields are scrubbed of secrets, and a repeated warning is rate-limited, before they are written. */
export type Log = Record<LogLevel, (message: string, fields?: JsonObject) => void>;
