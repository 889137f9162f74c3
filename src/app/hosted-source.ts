// One configured source while it runs: the host that it is given, its health, and its offers on their way through
// the pins into a registry.

import { join } from "node:path";
import type { Credentials } from "../core/connection.ts";
import { ConfigError, messageOf, type Problem, unavailable } from "../core/failure.ts";
import type { Operator } from "../core/operator.ts";
import type { Embedder, Health, Source, SourceHost, Withheld } from "../core/source.ts";
import { stampOf } from "../files/stamp.ts";
import type { Pins } from "../kernel/contracts/pins.ts";
import type { Offered, Registry } from "../kernel/registry/registry.ts";
import type { Runtime } from "../kernel/runtime.ts";
import { type AnySourceSettings, filesOf, isOwn, openSource } from "./config/source-kinds.ts";
import { withFields } from "./log.ts";

export interface Surroundings {
  runtime: Runtime;
  pins: Pins;
  folder: string;
  cacheFolder: string;
  postgres: SourceHost["postgres"];
  maxReplyBytes: number;
  embedder: Embedder | undefined;
  credentials(source: string): Credentials;
}

export class HostedSource {
  readonly name: string;
  readonly settings: AnySourceSettings;
  /** Where its offers go: a trial registry while a new config is being checked, and then the real one. */
  registry: Registry | undefined;
  health: Health = { state: "starting" };
  /** What no retry can mend. */
  problems: Problem[] = [];
  /** Whether it has had its first try. */
  tried = false;
  source: Source | undefined;
  readonly #around: Surroundings;
  /** How each of its files stood when it was read. */
  readonly #stamps = new Map<string, string>();
  #started: Promise<void> | undefined;
  #offer: { operators: readonly Operator[]; withheld: readonly Withheld[] } | undefined;
  #publishing: Promise<void> = Promise.resolve();
  #closed = false;

  constructor(name: string, settings: AnySourceSettings, around: Surroundings) {
    this.name = name;
    this.settings = settings;
    this.#around = around;
    for (const file of filesOf(settings, around.folder)) this.#stamps.set(file, stampOf(file));
  }

  get wasEdited(): boolean {
    return [...this.#stamps].some(([file, stamp]) => stampOf(file) !== stamp);
  }

  /** Those that it has read, and those that it would read now, which an edit that did not load may have added to. */
  get files(): string[] {
    return [...this.#stamps.keys(), ...filesOf(this.settings, this.#around.folder)];
  }

  /** For callers. The later lines of a reason, such as a child's own output, are for admins. */
  get whyDown(): string {
    const why = this.health.state === "degraded" ? this.health.reason.split("\n")[0] : "it is still starting";
    return `The source ${this.name} is down: ${why}`;
  }

  /** Resolves after its first try, and never rejects. */
  start(): Promise<void> {
    this.#started ??= (async () => {
      try {
        const source = await openSource(this.settings, this.#host());
        if (this.#closed) return await source.close();
        this.source = source;
        await source.start();
      } catch (error) {
        const problems = error instanceof ConfigError ? error.problems : [];
        this.problems = problems.map(({ path, message }) => ({ path: ["sources", this.name, ...path], message }));
        this.#setHealth({ state: "degraded", reason: messageOf(error) });
      }
      if (!this.#offer) await this.publish();
      this.tried = true;
    })();
    return this.#started;
  }

  /** Puts its last offer in the catalog; with none yet, the contracts that it had when it was last up. */
  publish(): Promise<void> {
    const { pins, runtime } = this.#around;
    const publish = async () => {
      const offer = this.#offer;
      if (this.#closed || (!offer && isOwn(this.settings))) return;
      let offered: readonly Offered[];
      if (!offer)
        offered = (await pins.stored(this.name)).map((pin) => ({
          operator: { ...pin, run: this.#refuse },
          stored: true,
        }));
      else if (isOwn(this.settings)) offered = offer.operators.map((operator) => ({ operator }));
      else offered = await pins.review(this.name, offer.operators.map(this.#scrubbed));
      if (offer || offered.length > 0)
        this.registry?.offer(this.name, offered, runtime.scrubber.value(offer?.withheld));
    };
    this.#publishing = this.#publishing.then(publish).catch((error) => {
      this.#setHealth({ state: "degraded", reason: `its contracts could not be checked: ${messageOf(error)}` });
      if (!this.#closed) setTimeout(() => this.publish(), 2000).unref();
    });
    return this.#publishing;
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.registry = undefined;
    await this.source
      ?.close()
      .catch((error) => this.#around.runtime.log.warn(`${this.name} did not stop cleanly: ${messageOf(error)}`));
  }

  /** A server may put its own credential in a description. A lazy contract comes from a document, and stays unread. */
  readonly #scrubbed = (operator: Operator): Operator => {
    const contract = operator.revision ? operator.contract : this.#around.runtime.scrubber.value(operator.contract);
    return contract === operator.contract
      ? operator
      : { ...operator, contract, run: (...given) => operator.run(...given) };
  };

  readonly #refuse = async (): Promise<never> => {
    throw unavailable(this.whyDown);
  };

  #setHealth(health: Health): void {
    const { scrubber, alerts, breakers, log } = this.#around.runtime;
    const before = this.health.state;
    this.health = scrubber.value(health);
    if (this.#closed || health.state === before) return;
    if (health.state === "up") breakers.succeeded(`source ${this.name}`);
    if (health.state === "up" && before === "degraded") log.info(`The source ${this.name} is up.`);
    if (health.state === "degraded" && this.problems.length === 0) {
      alerts.raise({ type: "source", message: `The source ${this.name} is degraded: ${health.reason}` }, this.name);
    }
  }

  #host(): SourceHost {
    const { name } = this;
    const { runtime, folder, cacheFolder, postgres, maxReplyBytes, embedder, credentials } = this.#around;
    return {
      name,
      folder,
      maxReplyBytes,
      embedder,
      postgres,
      cacheFolder: join(cacheFolder, name),
      log: withFields(runtime.log, { source: name }),
      credentials: credentials(name),
      records: runtime.store,
      vault: runtime.vault,
      offer: (operators, withheld = []) => {
        this.#offer = { operators, withheld };
        return this.publish();
      },
      setHealth: (health) => this.#setHealth(health),
      dependOn: (file) => void this.#stamps.set(file, stampOf(file)),
      announce: (method, params) =>
        runtime.events.emit("announcement", { source: name, method, params: runtime.scrubber.value(params) }),
    };
  }
}
