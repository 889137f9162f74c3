// What makes one call the same as another: its keys, and its arguments.

import { messageOf } from "../../core/failure.ts";
import { canonicalJson } from "../../core/json.ts";
import type { Refused } from "../../core/outcome.ts";
import type { Claim, Precedent } from "../state/keys.ts";
import type { KeyHold } from "../state/tables.ts";
import type { Call, Vetted } from "./call.ts";

const CALLER_KEY_TTL_MS = 7 * 86_400_000;

function businessKey({ call, target, value }: Vetted): string | Refused | undefined {
  const expression = target.expressions.key;
  if (!expression) return undefined;
  const isNothing = (key: unknown): boolean =>
    typeof key === "object" && key !== null
      ? Object.keys(key).length === 0 || Object.values(key).some(isNothing)
      : String(key ?? "").trim() === "";
  let why = "it is empty";
  try {
    const key = expression.evaluate({ input: value });
    // 17 and "17" name the same thing.
    if (!isNothing(key)) return typeof key === "object" ? canonicalJson(key) : String(key);
  } catch (error) {
    why = messageOf(error);
  }
  const message = `${call.name} needs ${expression.source} as its idempotency key, but ${why}. Give it a value that names this request.`;
  return call.refuse("invalid_input", message, { details: { rule: `operators.${call.name}.idempotency.key` } });
}

export function claimOf(vetted: Vetted): Claim | Refused {
  const { call, target } = vetted;
  const { runtime, caller, name, options, entry } = call;
  const { effect, settings, version } = target.listing;
  const input = (effect === "write" && entry.inputHash) || runtime.vault.hash(canonicalJson(call.input));
  const keys: KeyHold[] = [];
  if (effect === "write") {
    const business = businessKey(vetted);
    if (typeof business === "object") return business;
    const ttl = typeof settings.idempotency === "object" ? settings.idempotency.ttl : undefined;
    if (business !== undefined) keys.push({ id: runtime.vault.hash(`business ${name} ${business}`), ttl });
    if (options.key !== undefined) {
      keys.push({ id: runtime.vault.hash(`caller ${name} ${caller.name}\0${options.key}`), ttl: CALLER_KEY_TTL_MS });
    }
  }
  const off = settings.idempotency === "off" || settings.idempotency === false;
  const keyless = effect === "write" && keys.length === 0;
  const hasTwins = !off && (keyless || vetted.ask !== undefined || target.listing.kind === "skill");
  const twin = hasTwins
    ? runtime.vault.hash(`twin ${name} ${version} ${input} ${keys[0]?.id} ${caller.name}`)
    : undefined;
  // A run may mean to make the same write twice, and its steps are told apart by name.
  return { agent: caller.name, input, keys, twin, guarded: keyless && entry.step === undefined };
}

const TWIN_STATES = {
  running: "is still running",
  unknown: "ended unknown a short while ago, so it may have happened",
  unheard: "ended a short while ago, and its answer did not reach you",
};

export function refusalFor(call: Call, precedent: Exclude<Precedent, { kind: "same" }>): Refused {
  if (precedent.kind === "another's") {
    return call.refuse("duplicate", "Another agent has already made a call with this key. Do not make it again.");
  }
  const details = { call: precedent.call };
  if (precedent.kind === "conflict") {
    const message = `This key was used for ${call.name} with other arguments (${precedent.call}). Send the same arguments to get that outcome, or use a new key for a new request.`;
    return call.refuse("key_conflict", message, { details });
  }
  const message = `The same call (${precedent.call}) ${TWIN_STATES[precedent.state]}. Look it up with toolkernel_status. To make a second one on purpose, send an idempotency key.`;
  return call.refuse("duplicate", message, { details });
}
