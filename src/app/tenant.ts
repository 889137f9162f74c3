// One Space with everything that its config sets up, kept through reloads.

import { join } from "node:path";
import { type Definition, toOperator } from "../core/define.ts";
import { type Problem, RequestError } from "../core/failure.ts";
import type { Contract, Operator } from "../core/operator.ts";
import { Scrubber } from "../core/redaction/scrubber.ts";
import type { SourceStatus } from "../kernel/api.ts";
import { builtins } from "../kernel/builtins.ts";
import { openPins } from "../kernel/contracts/pins.ts";
import { openRuntime } from "../kernel/open.ts";
import { BUILT_IN, CODE, type Offered, type Registry } from "../kernel/registry/registry.ts";
import { Finder } from "../kernel/search/finder.ts";
import { SpaceHandle } from "../kernel/space.ts";
import { Upkeep } from "../kernel/upkeep.ts";
import { openSecrets } from "../secrets/credentials.ts";
import type { MasterKeys } from "../secrets/keyring.ts";
import { openTokens } from "../secrets/tokens.ts";
import { openVault } from "../secrets/vault.ts";
import type { DatasetRows } from "../sources/dataset/source.ts";
import type { Store } from "../store/store.ts";
import { type LoadedSpace, ROOT_SPACE } from "./config/load.ts";
import { defaultSink, openLog } from "./log.ts";
import { Reach } from "./reach.ts";
import { openSandbox } from "./sandbox.ts";
import { closeSources, prepare, problemsOf, type Setup } from "./setup.ts";
import type { KernelOptions, Tenant } from "./types.ts";

export interface Shared {
  store: Store;
  masterKey: Buffer;
  dataKey: Buffer;
  masterKeys: MasterKeys;
  cacheFolder: string;
  postgresUrl: string | undefined;
  options: KernelOptions;
}

export type Parts = Awaited<ReturnType<typeof openParts>>;

/** What lasts for as long as the Space does, and its first setup. */
export async function openParts(loaded: LoadedSpace, shared: Shared) {
  const { store: stores, masterKey, dataKey, cacheFolder, postgresUrl, options: given } = shared;
  const { name, config: settings } = loaded;
  const aside: KernelOptions = { ...given, sources: "none", jobs: false, log: () => {} };
  const options = (given.only ?? name) === name ? given : aside;
  const { clock = Date.now, jobs: takesJobs = true } = options;
  const scrubber = new Scrubber();
  scrubber.add(masterKey.toString());
  const log = openLog(options.log ?? defaultSink, scrubber, name === ROOT_SPACE ? {} : { space: name });
  const store = await stores.space(name);
  const vault = openVault(dataKey, name);

  const keeping = { records: store, vault, scrubber, log, clock };
  const credentials = await openSecrets(keeping);
  const reach = new Reach(options.sources === "none");
  const { starting, isUp, whyDown } = reach;
  const runtime = await openRuntime(
    {
      name,
      store,
      vault,
      scrubber,
      log,
      clock,
      settings,
      takesJobs,
      starting,
      isUp,
      whyDown,
      tracing: options.tracing,
    },
    credentials.credentials("webhooks").expand,
  );
  const finder = new Finder(runtime);
  runtime.registry.offer(
    BUILT_IN,
    builtins(runtime, finder.forCaller).map((operator) => ({ operator })),
  );
  const pins = await openPins({
    records: store,
    lockFile: loaded.lockFile,
    log,
    scrub: (value) => scrubber.value(value),
    alert: (alert) => runtime.alerts.raise(alert),
    onChange: (source) => reach.sources.get(source)?.publish(),
  });
  const tokens = await openTokens(keeping, (role) =>
    Object.keys(role === "agent" ? runtime.settings.agents : runtime.settings.admins),
  );
  const postgres = postgresUrl === undefined ? undefined : { url: postgresUrl, space: name };
  const grounds = {
    runtime,
    pins,
    cacheFolder: join(cacheFolder, name),
    postgres,
    credentials: credentials.credentials,
  };
  const setup = await prepare(loaded, grounds, options).catch(async (error) => {
    await pins.close();
    throw error;
  });
  return { ...grounds, options, finder, reach, tokens, secrets: credentials, setup };
}

export class TenantHandle extends SpaceHandle implements Tenant {
  readonly #parts: Parts;
  readonly #upkeep: Upkeep;
  readonly #retiring = new Set<Promise<void>>();
  #setup: Setup;

  constructor(parts: Parts) {
    super(parts.runtime, parts.finder);
    this.#parts = parts;
    this.#setup = parts.setup;
    this.#upkeep = new Upkeep(parts.runtime);
    this.commit(parts.setup);
  }

  get config() {
    return this.#setup.loaded.config;
  }
  get folder() {
    return this.#setup.loaded.folder;
  }
  get log() {
    return this.#parts.runtime.log;
  }
  get records() {
    return this.#parts.runtime.store;
  }
  get vault() {
    return this.#parts.runtime.vault;
  }
  get scrubber() {
    return this.#parts.runtime.scrubber;
  }
  get secrets() {
    return this.#parts.secrets.secrets;
  }
  get tokens() {
    return this.#parts.tokens;
  }
  get contracts() {
    return this.#parts.pins;
  }
  get skills() {
    return this.#setup.skills;
  }
  get plans() {
    return this.#setup.plans;
  }
  get embedder() {
    return this.#setup.embedder;
  }
  get problems(): Problem[] {
    return problemsOf(this.#setup, this.catalog);
  }
  get ownFiles(): string[] {
    const { loaded, sources } = this.#setup;
    return [...loaded.files, ...[...sources.values()].flatMap(({ files }) => files)];
  }

  protected honours(agent: string, hash: string): boolean {
    const configured = this.config.agents[agent]?.token;
    return this.tokens.holds(hash) || (configured !== undefined && this.vault.hash(configured) === hash);
  }

  credentials(owner: string) {
    return this.#parts.credentials(owner);
  }

  place(problem: Problem) {
    return this.#setup.loaded.place(problem);
  }

  operator(name: string) {
    return this.catalog.find(name)?.operator;
  }

  dataset(name: string): DatasetRows {
    const source = this.#setup.sources.get(name)?.source;
    if (source && "rows" in source) return source.rows as DatasetRows;
    throw new RequestError("not_found", `There is no running dataset named ${name}.`);
  }

  sources(): SourceStatus[] {
    const { registry, breakers } = this.#parts.runtime;
    return Array.from(this.#setup.sources, ([name, { health }]) => ({
      name,
      health,
      breaker: breakers.isOpen(`source ${name}`) ? "open" : "closed",
      operators: registry.all().filter(({ source }) => source === name).length,
      withheld: registry.withheld(name),
    }));
  }

  problemsWith(contracts: ReadonlyMap<string, Contract | undefined>): Problem[] {
    const changed = new Map(Array.from(contracts, ([name, contract]) => [this.operator(name), contract]));
    const swap = (each: Offered): Offered[] => {
      const contract = changed.get(each.operator);
      return !changed.has(each.operator) ? [each] : contract ? [{ operator: { ...each.operator, contract } }] : [];
    };
    const trial = this.catalog.fork();
    for (const source of this.#setup.arrangement.sources.keys())
      trial.offer(source, trial.offerOf(source)?.flatMap(swap));
    return this.#problemsIn(trial);
  }

  async add(definition: Definition): Promise<void> {
    const operator = await toOperator(definition);
    const offered = [...this.#codeBut(operator.name), { operator }];
    const trial = this.catalog.fork();
    trial.offer(CODE, offered);
    const before = new Set(this.problems.map(({ message }) => message));
    const caused = this.#problemsIn(trial).filter(({ message }) => !before.has(message));
    if (caused.length > 0) throw this.#setup.loaded.errorOf(caused);
    this.catalog.offer(CODE, offered);
  }

  remove(name: string): void {
    const listing = this.catalog.get(name);
    if (listing?.source !== CODE) throw new RequestError("not_found", `There is no code operator named ${name}.`);
    this.catalog.offer(CODE, this.#codeBut(listing.tool));
  }

  sandbox(operator: Operator, live: boolean) {
    return openSandbox(this.#parts.runtime, operator, live);
  }

  start(): Promise<void> {
    // A source that comes up later, or changes, may show mistakes that could not be seen at load.
    const said = new Set<string>();
    if (this.#parts.runtime.takesJobs) {
      this.catalog.onChange(() => {
        for (const line of this.#setup.loaded.errorOf(this.problems).message.split("\n")) {
          if (line && !said.has(line)) this.log.error(line);
          said.add(line);
        }
      });
    }
    return this.#upkeep.start();
  }

  async prepare(loaded: LoadedSpace): Promise<Setup> {
    await this.contracts.refresh();
    return prepare(loaded, this.#parts, this.#parts.options, this.#setup);
  }

  discard(setup: Setup): Promise<void> {
    return closeSources(setup, this.#setup);
  }

  /** Switches to a prepared setup in one step. Sources that it drops are closed when their calls have ended. */
  commit(setup: Setup): void {
    const { runtime, finder, reach, pins } = this.#parts;
    const before = this.#setup;
    for (const [name, source] of setup.sources) {
      // One that was kept has gone on offering to the real registry.
      const offered = runtime.registry.offerOf(name);
      if (source.registry === runtime.registry && offered !== setup.trial.offerOf(name))
        setup.trial.offer(name, offered, runtime.registry.withheld(name));
      source.registry = runtime.registry;
    }
    for (const [name, source] of before.sources) {
      if (setup.sources.get(name) !== source) source.registry = undefined;
      if (!setup.sources.has(name)) pins.forget(name);
    }
    this.#setup = setup;
    runtime.settings = setup.loaded.config;
    runtime.callers.configure(setup.loaded.config.agents);
    finder.use(setup.embedder);
    reach.use(setup.sources, runtime.registry);
    runtime.registry.arrange(setup.arrangement, setup.trial);
    const retired = Promise.all(Array.from(runtime.running.values(), ({ ended }) => ended))
      .then(() => closeSources(before, setup))
      .finally(() => this.#retiring.delete(retired));
    this.#retiring.add(retired);
  }

  async shutDown(graceMs: number): Promise<void> {
    const { pins, secrets, tokens } = this.#parts;
    await this.#upkeep.stop(graceMs);
    await Promise.all([closeSources(this.#setup), ...this.#retiring]);
    tokens.close();
    await Promise.all([pins.close(), secrets.close()]);
  }

  #codeBut(name: string): Offered[] {
    return this.catalog.offerOf(CODE)?.filter(({ operator }) => operator.name !== name) ?? [];
  }

  #problemsIn(trial: Registry): Problem[] {
    trial.arrange(this.#setup.arrangement);
    return problemsOf(this.#setup, trial);
  }
}
