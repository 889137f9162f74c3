// A conversation's messages, kept encrypted in the store so that any process can take its next turn. One turn at a
// time holds it, under a lease that a crash lets lapse.

import type { Tenant } from "../../app/types.ts";
import { RequestError } from "../../core/failure.ts";
import { table } from "../../core/records.ts";
import type { Agent } from "../../kernel/api.ts";
import type { Message } from "./model.ts";

export interface Transcript {
  messages: Message[];
  /** The token of the worker that makes its calls. */
  worker?: string;
  /** Calls that a pause held back, and that have not been made since. */
  left: { operator: string; input: string }[];
}

const transcripts = table<string>("chat");
const leases = table<string>("chat_lease");

const LEASE_MS = 15_000;
const LOST =
  "No result of this call was recorded, as the turn was cut short. It may have run: check before repeating it.";

/** One conversation of one caller. */
export class Conversation {
  readonly space: Tenant;
  readonly agent: Agent;
  readonly id: string;
  readonly #key: string;

  constructor(space: Tenant, agent: Agent, id: string) {
    this.space = space;
    this.agent = agent;
    this.id = id;
    this.#key = space.vault.hash(JSON.stringify(["chat", agent.name, agent.worker, id]));
  }

  async read(): Promise<Transcript> {
    const sealed = await this.space.records.get(transcripts, this.#key);
    const transcript: Transcript = sealed ? JSON.parse(this.space.vault.open(sealed)) : { messages: [], left: [] };
    // Model APIs refuse a history in which a call has no result.
    const last = transcript.messages.at(-1);
    for (const { id, name } of last?.role === "assistant" ? last.calls : [])
      transcript.messages.push({ role: "tool", call: id, name, text: LOST });
    return transcript;
  }

  /** The worker that makes its calls, while that lasts. */
  async worker({ worker }: Transcript): Promise<Agent | undefined> {
    return worker === undefined ? undefined : this.space.workerFor(worker);
  }

  /** Throws a `RequestError` while another turn holds it. */
  async hold(turn: string) {
    const { records, vault, config } = this.space;
    const key = this.#key;
    const take = (sealed?: string) =>
      records.transact((tx) => {
        if ((tx.get(leases, key) ?? turn) !== turn)
          throw new RequestError("conflict", "This conversation is still answering an earlier message.");
        tx.put(leases, key, turn, tx.now + LEASE_MS);
        if (sealed) tx.put(transcripts, key, sealed, tx.now + config.journal.payloads);
      });
    await take();
    const renewing = setInterval(() => take().catch(() => {}), LEASE_MS / 3).unref();
    return {
      save: (transcript: Transcript) => take(vault.seal(JSON.stringify(transcript))),
      release() {
        clearInterval(renewing);
        // If the store cannot be written, the lease lapses.
        return records.transact((tx) => tx.get(leases, key) === turn && tx.delete(leases, key)).catch(() => {});
      },
    };
  }
}

/** Drops whole turns, oldest first, until the rest fits. The last turn always stays. */
export function trimmed(messages: readonly Message[], mostBytes: number): Message[] {
  let bytes = 0;
  let start: number | undefined;
  for (let at = messages.length - 1; at >= 0; at--) {
    bytes += Buffer.byteLength(JSON.stringify(messages[at]));
    if (bytes > mostBytes && start !== undefined) break;
    if (messages[at]?.role === "user") start = at;
  }
  return messages.slice(start);
}
