import { setMaxListeners } from "node:events";

/** Any number of calls may share a signal, and each removes its listener. Node 20 takes an eleventh for a leak. */
export function allowSharing(signal: unknown): void {
  if (signal instanceof AbortSignal) setMaxListeners(0, signal);
}
