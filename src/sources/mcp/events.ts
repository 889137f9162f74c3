// Server-sent events, which both HTTP transports use to bring messages.

import { StringDecoder } from "node:string_decoder";
import { createParser, type EventSourceMessage } from "eventsource-parser";
import { parseJson } from "../../core/json.ts";
import type { Reply } from "./endpoint.ts";
import { tooLarge } from "./transport.ts";

/** Where a stream got to, and how long the server wants us to wait before asking for the rest. */
export interface Place {
  lastId?: string;
  retryMs?: number;
}

export const isEventStream = ({ headers }: Reply) => /^text\/event-stream/i.test(headers["content-type"] ?? "");

/** Resolves at the end of the stream, and rejects when it breaks or one event is larger than `limit`. */
export function readEvents(reply: Reply, limit: number, place: Place, onEvent: (event: EventSourceMessage) => void) {
  const decoder = new StringDecoder();
  const parser = createParser({
    maxBufferSize: limit,
    onEvent(event) {
      if (event.data.length > limit) throw tooLarge(limit);
      if (event.id) place.lastId = event.id;
      onEvent(event);
    },
    onRetry(ms) {
      place.retryMs = ms;
    },
    onError({ type }) {
      if (type === "max-buffer-size-exceeded") throw tooLarge(limit);
    },
  });
  return reply.read((chunk) => parser.feed(decoder.write(chunk)));
}

/** Undefined for an event that holds no message, such as one that only keeps the stream open. */
export function messageOfEvent({ event = "message", data }: EventSourceMessage): unknown {
  try {
    return event === "message" && data ? parseJson(data) : undefined;
  } catch {
    return undefined;
  }
}
