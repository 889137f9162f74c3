// createKernel and loadKernel: read the config, open the store, and set up each Space.

import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import type { Definition } from "../core/define.ts";
import { RequestError } from "../core/failure.ts";
import { didYouMean } from "../core/names.ts";
import { openKeyring, WHOLE_STORE } from "../secrets/keyring.ts";
import { loadKey } from "../secrets/master-key.ts";
import { isPostgres, openStore } from "../store/store.ts";
import { type Loaded, loadConfig, type Origin } from "./config/load.ts";
import type { RootConfig } from "./config/schema.ts";
import { authenticator } from "./identities.ts";
import type { Setup } from "./setup.ts";
import { openParts, type Parts, type Shared, TenantHandle } from "./tenant.ts";
import type { Kernel, KernelConfig, KernelOptions } from "./types.ts";

const GRACE_MS = 10_000;

type Signed = { readonly name: string; readonly signature?: unknown };
type Listed<Given> = Given extends readonly (infer Each)[] ? Extract<Each, Signed> : never;
/** The input and output types of the operators, skills and chains that a program gives. */
type KnownIn<Config extends KernelConfig> = {
  [Each in Listed<Config["operators"] | Config["skills"] | Config["chains"]> as Each["name"]]: NonNullable<
    Each["signature"]
  >;
};

type Read = (config?: KernelConfig) => Promise<Loaded>;

class KernelHandle extends TenantHandle implements Kernel {
  readonly #shared: Shared;
  readonly #read: Read;
  readonly #location: string;
  #others = new Map<string, TenantHandle>();
  #authenticate: Kernel["authenticate"] = () => undefined;
  #changing: Promise<unknown> = Promise.resolve();
  #closed: Promise<void> | undefined;

  constructor(parts: Parts, shared: Shared, read: Read, location: string) {
    super(parts);
    this.#shared = shared;
    this.#read = read;
    this.#location = location;
  }

  override get config(): RootConfig {
    return super.config as RootConfig;
  }

  get masterKeys() {
    return this.#shared.masterKeys;
  }

  get files(): string[] {
    return [...new Set(this.spaces().flatMap(({ ownFiles }) => ownFiles))];
  }

  spaces(): TenantHandle[] {
    return [this, ...this.#others.values()];
  }

  space(name: string): TenantHandle {
    const space = name === this.name ? this : this.#others.get(name);
    if (space) return space;
    throw new RequestError("not_found", `There is no Space named ${name}.${didYouMean(name, this.#others.keys())}`);
  }

  authenticate(token: string) {
    return this.#authenticate(token);
  }

  reload(config?: KernelConfig): Promise<void> {
    const reloaded = this.#changing.then(async () => {
      if (this.#closed) throw new RequestError("conflict", "The kernel is closed.");
      const loaded = await this.#read(config);
      if (loaded.store !== this.#location) {
        throw loaded.root.errorOf([{ path: ["store"], message: "the store cannot be changed without a restart." }]);
      }
      await this.apply(loaded, [loaded.root, ...loaded.spaces]);
    });
    this.#changing = reloaded.catch(() => {});
    return reloaded;
  }

  /** Sets up `changed`, all of them or none. */
  async apply(loaded: Loaded, changed: Loaded["spaces"]): Promise<void> {
    const prepared = new Map<TenantHandle, Setup>();
    const opened: TenantHandle[] = [];
    const outcomes = await Promise.allSettled(
      changed.map(async (each) => {
        const known = this.spaces().find(({ name }) => name === each.name);
        if (known) prepared.set(known, await known.prepare(each));
        else opened.push(new TenantHandle(await openParts(each, this.#shared)));
      }),
    );
    const failed = outcomes.find((outcome) => outcome.status === "rejected");
    if (failed) {
      await Promise.all([
        ...Array.from(prepared, ([space, setup]) => space.discard(setup)),
        ...opened.map((space) => space.shutDown(0)),
      ]);
      throw failed.reason;
    }
    const before = [...this.#others.values()];
    for (const [space, setup] of prepared) space.commit(setup);
    const all = [...before, ...opened];
    this.#others = new Map(
      loaded.spaces.flatMap(({ name }) => all.filter((space) => space.name === name).map((space) => [name, space])),
    );
    this.#authenticate = authenticator(this.spaces(), this.#shared.options.clock);
    await Promise.all([
      ...opened.map((space) => space.start()),
      ...before.map((space) => !this.#others.has(space.name) && space.shutDown(GRACE_MS)),
    ]);
  }

  close({ graceMs = GRACE_MS } = {}): Promise<void> {
    this.#closed ??= this.#changing.then(async () => {
      await Promise.all(this.spaces().map((space) => space.shutDown(graceMs)));
      await release(this.#shared, this.#location);
    });
    return this.#closed;
  }
}

async function release({ store, cacheFolder }: Pick<Shared, "store" | "cacheFolder">, location: string): Promise<void> {
  await store.close();
  if (location === ":memory:") rmSync(cacheFolder, { recursive: true, force: true });
}

function cacheFolderOf({ store, root }: Loaded): string {
  if (store === ":memory:") return mkdtempSync(join(tmpdir(), "toolkernel-"));
  const folder = isPostgres(store) ? join(root.folder, ".toolkernel", "cache") : `${store}-cache`;
  const home = dirname(folder);
  if (basename(home) === ".toolkernel" && !existsSync(join(home, ".gitignore"))) {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    writeFileSync(join(home, ".gitignore"), "*\n");
  }
  return folder;
}

async function open(read: Read, options: KernelOptions): Promise<KernelHandle> {
  const loaded = await read();
  const masterKey = loadKey(loaded.env);
  const cacheFolder = cacheFolderOf(loaded);
  const store = await openStore(loaded.store, options.clock ?? Date.now);

  let kernel: KernelHandle | undefined;
  try {
    const keyring = await openKeyring(await store.space(WHOLE_STORE), masterKey);
    const postgresUrl = isPostgres(loaded.store) ? loaded.store : undefined;
    const shared = { store, masterKey, ...keyring, cacheFolder, postgresUrl, options };
    kernel = new KernelHandle(await openParts(loaded.root, shared), shared, read, loaded.store);
    await kernel.apply(loaded, loaded.spaces);
    await kernel.start();
    return kernel;
  } catch (error) {
    await (kernel?.close({ graceMs: 0 }) ?? release({ store, cacheFolder }, loaded.store));
    throw error;
  }
}

function reader(first: Origin, options: KernelOptions, definitions: readonly Definition[] = []): Read {
  let origin = first;
  return async (raw) => {
    const folder = "path" in first ? dirname(first.path) : first.folder;
    if (raw) origin = { raw, folder };
    const loaded = await loadConfig(origin, options.env ?? process.env, options.sources === "none");
    loaded.root.definitions.push(...definitions);
    return loaded;
  };
}

/** Makes a kernel from what toolkernel.yaml would hold. Rejects with a `ConfigError` when that is wrong. */
export async function createKernel<const Config extends KernelConfig>(
  config: Config & Record<Exclude<keyof Config, keyof KernelConfig>, never>,
  options: KernelOptions = {},
): Promise<Kernel<KnownIn<Config>>> {
  const kernel: Kernel = await open(reader({ raw: config, folder: resolve(options.folder ?? ".") }, options), options);
  return kernel;
}

/** Makes a kernel from a config file, with any code operators beside its sources. */
export async function loadKernel<const Operators extends readonly Definition[] = []>(
  path = "toolkernel.yaml",
  options: KernelOptions & { operators?: Operators } = {},
): Promise<Kernel<KnownIn<{ operators: Operators }>>> {
  const kernel: Kernel = await open(reader({ path: resolve(path) }, options, options.operators), options);
  return kernel;
}
