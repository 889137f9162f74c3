// The way from a tool to the caller's own client. What passes is scrubbed like a result. There is one for each
// client, since a source tells whose calls are whose by comparing channels.

import type { ClientChannel } from "../../core/operator.ts";
import type { Scrubber } from "../../core/redaction/scrubber.ts";

export interface ClientLine {
  channel: ClientChannel;
  /** When the client was last busy with a request; now, if it still is. */
  askedUntil(): number;
}

const LONGEST_QUESTION_MS = 900_000;
const lines = new WeakMap<ClientChannel, ClientLine>();

export function lineTo(client: ClientChannel, scrubber: Scrubber): ClientLine {
  const known = lines.get(client);
  if (known) return known;
  let waiting = 0;
  let changedAt = 0;
  const channel: ClientChannel = {
    get capabilities() {
      return client.capabilities;
    },
    async request(method, params, signal, key) {
      waiting++;
      changedAt = Date.now();
      try {
        return await client.request(method, scrubber.value(params), signal, key);
      } finally {
        waiting--;
        changedAt = Date.now();
      }
    },
    notify: client.notify && ((method, params) => client.notify?.(method, scrubber.value(params))),
  };
  const line = {
    channel,
    askedUntil: () => (waiting > 0 ? Math.min(Date.now(), changedAt + LONGEST_QUESTION_MS) : changedAt),
  };
  lines.set(client, line);
  return line;
}
