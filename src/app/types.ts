import type * as z from "zod";
import type { Clock } from "../core/clock.ts";
import type { Credentials } from "../core/connection.ts";
import type { Definition } from "../core/define.ts";
import type { Problem } from "../core/failure.ts";
import type { Log } from "../core/log.ts";
import type { Contract, Operator } from "../core/operator.ts";
import type { Records, Vault } from "../core/records.ts";
import type { Scrubber } from "../core/redaction/scrubber.ts";
import type { OperatorSettingsInput } from "../core/settings.ts";
import type { Embedder } from "../core/source.ts";
import type { Agent, Signatures, Space, Tracing } from "../kernel/api.ts";
import type { Pins } from "../kernel/contracts/pins.ts";
import type { Plans } from "../plans/plans.ts";
import type { Sandbox } from "../review/reviewable.ts";
import type { Secrets } from "../secrets/credentials.ts";
import type { MasterKeys } from "../secrets/keyring.ts";
import type { Environment } from "../secrets/master-key.ts";
import type { Tokens } from "../secrets/tokens.ts";
import type { ChainDefinition, SkillDefinition } from "../skills/builder.ts";
import type { ChainInput, SkillInput } from "../skills/settings.ts";
import type { Skills } from "../skills/skills.ts";
import type { DatasetRows } from "../sources/dataset/source.ts";
import type { RootConfig, rootSchema, SpaceConfig } from "./config/schema.ts";
import type { LogLine } from "./log.ts";

type SettingsByName = Readonly<Record<string, OperatorSettingsInput>>;

/** What toolkernel.yaml takes. `operators` may also be a list of definitions, with maps of settings among them. */
export interface KernelConfig extends Omit<z.input<typeof rootSchema>, "operators" | "skills" | "chains"> {
  operators?: SettingsByName | readonly (Definition | SettingsByName)[];
  skills?: Readonly<Record<string, SkillInput>> | readonly SkillDefinition[];
  chains?: Readonly<Record<string, ChainInput>> | readonly ChainDefinition[];
}

export interface KernelOptions {
  /** Where the relative paths of `createKernel` start. By default, the working folder. */
  folder?: string;
  /** In place of `process.env`. */
  env?: Environment;
  clock?: Clock;
  /** Gets every line. By default, warnings and errors go to standard error as JSON. */
  log?: (line: LogLine) => void;
  /** `openTelemetry()` from "toolkernel/telemetry" makes a span of every call. */
  tracing?: Tracing;
  /** False for a process that will soon end: it takes on no waiting call that it is not asked about. */
  jobs?: boolean;
  /** Which sources to start at once. Any other starts when a call first needs it, except under `none`. */
  sources?: "all" | "none" | "lazy" | ((name: string) => boolean);
  /** The one Space that this process is about: no other's sources are started, and no other's log is written. */
  only?: string | undefined;
  /** How long to wait for the next source to come up before going on without the rest. By default 5 s. */
  startMs?: number;
  /** Keeps mistakes about operators in `problems`, in place of throwing them. */
  lenient?: boolean;
}

/** A Space, with what its config set up. */
export interface Tenant<Known = Signatures> extends Space<Known> {
  readonly config: SpaceConfig;
  readonly folder: string;
  readonly log: Log;
  readonly records: Records;
  readonly vault: Vault;
  readonly scrubber: Scrubber;
  readonly secrets: Secrets;
  readonly tokens: Tokens;
  readonly contracts: Pins;
  readonly skills: Skills;
  readonly plans: Plans;
  readonly embedder: Embedder | undefined;
  /** What is wrong in the config, as the catalog stands. */
  readonly problems: Problem[];
  /** What would be wrong with these contracts in place of the present ones; undefined is an operator that is gone. */
  problemsWith(contracts: ReadonlyMap<string, Contract | undefined>): Problem[];
  place(problem: Problem): { file: string; line: number } | undefined;
  operator(name: string): Operator | undefined;
  /** Fills in `${secret:NAME}` for a part of the config that is no source. */
  credentials(owner: string): Credentials;
  /** The worker that a token stands for, while it lasts. */
  workerFor(token: string): Agent | undefined | Promise<Agent | undefined>;
  /** For adding rows to a dataset, and removing them. */
  dataset(name: string): DatasetRows;
  /** Adds a code operator, or replaces one. Throws a `ConfigError`, and changes nothing, if that breaks something. */
  add(definition: Definition): Promise<void>;
  /** Removes a code operator. Calls in flight finish. */
  remove(name: string): void;
  /** For trying an operator that is not in the catalog. Its calls are in the journal if it is `live`. */
  sandbox(operator: Operator, live: boolean): Promise<Sandbox>;
}

/** An agent's `spawn` makes a worker that ends with the token, which `agent.spawn` knows nothing of. */
export type Principal =
  | { role: "agent"; space: Tenant; agent: Agent; spawn: Agent["spawn"] }
  | { role: "admin"; space: Tenant; name: string };

/** The root Space, and the way to the others. */
export interface Kernel<Known = Signatures> extends Tenant<Known> {
  readonly config: RootConfig;
  /** For rotating TOOLKERNEL_KEY. */
  readonly masterKeys: MasterKeys;
  /** The files that `reload` reads. */
  readonly files: string[];
  space(name: string): Tenant;
  /** The root first. */
  spaces(): Tenant[];
  /** Who a bearer token stands for. */
  authenticate(token: string): Principal | undefined | Promise<Principal | undefined>;
  /** Reads the config again, or takes a new one. If it is wrong this rejects, and the old one goes on serving. */
  reload(config?: KernelConfig): Promise<void>;
  /** Lets calls in flight finish for up to `graceMs` (10 s), then ends them, the sources and the store. */
  close(options?: { graceMs?: number }): Promise<void>;
}
