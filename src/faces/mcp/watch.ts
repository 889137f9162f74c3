// Tells one client of what changes outside its requests: the lists, and the resources that it has subscribed to.

import type { JsonObject } from "../../core/json.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { Announcement, Space } from "../../kernel/api.ts";
import { type Caller, doorsOf, type Place } from "./caller.ts";

export const LIST_CHANGES = ["tools", "resources", "prompts"] as const;
type List = (typeof LIST_CHANGES)[number];

export const MOST_SUBSCRIPTIONS = 1000;

/** How many of an agent's clients want each resource. Its source is told when the last of them leaves. */
const wanted = new WeakMap<Space, Map<string, number>>();

export class Watch {
  readonly #caller: Caller;
  readonly #lists: readonly List[];
  readonly #tell: (method: string, params?: JsonObject) => void;
  readonly #stops: (() => void)[];
  readonly #seen: Map<List, unknown>;
  /** By the URI that the client used. */
  readonly #subscriptions = new Map<string, Place>();
  #closed = false;

  constructor(caller: Caller, lists: readonly List[], tell: (method: string, params?: JsonObject) => void) {
    this.#caller = caller;
    this.#lists = lists;
    this.#tell = tell;
    this.#seen = new Map(lists.map((list) => [list, this.#present(list)]));
    const { agent } = caller;
    this.#stops = [agent.onListChanged(() => this.#compare()), agent.onAnnouncement((heard) => this.#pass(heard))];
  }

  get size(): number {
    return this.#subscriptions.size;
  }

  /** Each subscription is a call of its own, so each is judged by the agent's rules as they now stand. */
  async subscribe(asked: string, place: Place): Promise<Outcome> {
    const outcome = await this.#caller.agent.call(place.door.name, {
      method: "resources/subscribe",
      params: { uri: place.uri },
    });
    if (outcome.status !== "ok" || this.#subscriptions.has(asked)) return outcome;
    this.#subscriptions.set(asked, place);
    this.#count(place, 1);
    if (this.#closed) await this.unsubscribe(asked);
    return outcome;
  }

  async unsubscribe(asked: string): Promise<void> {
    const place = this.#subscriptions.get(asked);
    this.#subscriptions.delete(asked);
    if (!place || this.#count(place, -1) > 0) return;
    await this.#caller.agent.call(place.door.name, { method: "resources/unsubscribe", params: { uri: place.uri } });
  }

  close(): void {
    this.#closed = true;
    for (const stop of this.#stops) stop();
    for (const asked of this.#subscriptions.keys()) void this.unsubscribe(asked);
  }

  #count({ door, uri }: Place, change: number): number {
    const { space, agent } = this.#caller;
    const counts = wanted.get(space) ?? new Map<string, number>();
    const key = `${agent.name}\n${door.name}\n${uri}`;
    const count = (counts.get(key) ?? 0) + change;
    wanted.set(space, counts.set(key, count));
    if (count === 0) counts.delete(key);
    return count;
  }

  #present(list: List): unknown {
    const { agent } = this.#caller;
    return list === "tools" ? agent.tools() : String(doorsOf(agent, list).map((door) => door.name));
  }

  #compare(): void {
    for (const list of this.#lists) {
      const present = this.#present(list);
      if (present === this.#seen.get(list)) continue;
      this.#seen.set(list, present);
      this.#tell(`notifications/${list}/list_changed`);
    }
  }

  #pass({ source, method, params }: Announcement): void {
    if (this.#lists.some((list) => method === `notifications/${list}/list_changed`)) this.#tell(method);
    if (method !== "notifications/resources/updated") return;
    for (const [asked, { door, uri }] of this.#subscriptions) {
      if (door.source === source && uri === params.uri) this.#tell(method, { uri: asked });
    }
  }
}
