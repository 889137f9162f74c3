// Making a worker. It is one more level under its parent, so nothing that it is given can widen what it may do.

import { randomBytes, timingSafeEqual } from "node:crypto";
import { RequestError } from "../../core/failure.ts";
import { standInsOf } from "../../core/settings.ts";
import type { Search } from "../builtins.ts";
import { compileSetting } from "../registry/expressions.ts";
import type { Runtime } from "../runtime.ts";
import { type SpawnOptions, spawnOptions } from "../settings.ts";
import { type WorkerRecord, workerTable } from "./callers.ts";

const DEEPEST = 8;
const LONGEST_TTL_MS = 7 * 86_400_000;
/** A call that it left waiting for a person can still be judged after the worker has expired. */
const KEPT_AFTER_END_MS = 35 * 86_400_000;
const TOKEN = /^tkw_([\w.-]{1,200})~([\w-]{22})$/;

/** The bearer token that asks for a worker: the hash of one that can be revoked, or the end of one that cannot. */
export type Origin = { hash: string } | { expiresAt: number };

export async function spawn(
  runtime: Runtime,
  search: Search,
  { origin, ...parent }: { name: string; record: WorkerRecord | undefined; origin?: Origin },
  options: SpawnOptions,
): Promise<WorkerRecord> {
  const parsed = spawnOptions.safeParse(options);
  const invalid = (message: string) => new RequestError("invalid_input", `The worker cannot be made: ${message}`);
  if (!parsed.success)
    throw invalid(
      parsed.error.issues.map(({ path, message }) => `${path.join(".") || "options"}: ${message}`).join("; "),
    );
  const { task, limit, ttl, ...settings } = parsed.data;
  for (const { when } of [...(settings.allow ?? []), ...settings.ask, ...settings.deny]) {
    const fault = when !== undefined && compileSetting(when, ["input"]).fault;
    if (fault) throw invalid(`${when}: ${fault}`);
  }
  const now = runtime.clock();
  const { levels = [], expiresAt: parentEnds = now + LONGEST_TTL_MS } = parent.record ?? {};
  if (parentEnds <= now) throw new RequestError("denied", "This worker has expired.");
  if (levels.length >= DEEPEST) throw new RequestError("denied", `Workers nest at most ${DEEPEST} deep.`);

  const id = [parent.record?.id, `w${randomBytes(9).toString("hex")}`].filter(Boolean).join(".");
  const expiresAt = Math.min(now + ttl, parentEnds, origin && "expiresAt" in origin ? origin.expiresAt : parentEnds);
  const recordWith = (only?: string[]): WorkerRecord => ({
    id,
    agent: parent.name,
    levels: [...levels, { id, expiresAt, settings: { ...settings, only, without } }],
    expiresAt,
    origin: origin && "hash" in origin ? origin.hash : parent.record?.origin,
  });
  const without = runtime.registry.all().flatMap(({ name, status }) => (status === "deprecated" ? name : []));
  const fitting =
    task === undefined ? undefined : await search(runtime.callers.of(parent.name, recordWith()), task, limit);
  // A skill is of no use without its steps.
  const only = fitting && new Set(fitting.map(({ name }) => name));
  for (const name of only ?? []) {
    const { uses = [], settings = {} } = runtime.registry.get(name) ?? {};
    for (const other of [...uses, ...standInsOf(settings).map(([, standIn]) => standIn)]) only?.add(other);
  }
  const record = recordWith(only && [...only]);
  await runtime.store.transact((tx) => tx.put(workerTable, id, record, expiresAt + KEPT_AFTER_END_MS));
  return record;
}

export const tokenOf = ({ vault }: Runtime, id: string) => `tkw_${id}~${vault.hash(`worker ${id}`)}`;

/** The id of the worker of this Space that the token was made for. */
export function workerIdOf(runtime: Runtime, token: string): string | undefined {
  const [, id] = TOKEN.exec(token) ?? [];
  return id !== undefined && timingSafeEqual(Buffer.from(token), Buffer.from(tokenOf(runtime, id))) ? id : undefined;
}
