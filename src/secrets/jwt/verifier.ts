// JWTs from the user's own identity provider. A signature costs far more than a call does, so a token that has been
// verified is remembered, and a request that presents it again is answered without waiting.

import type { JWTPayload, JWTVerifyGetKey } from "jose";
import { messageOf } from "../../core/failure.ts";
import { isObject, valueAt } from "../../core/json.ts";
import { fetchOut } from "../../network/proxy.ts";
import type { Keeping } from "../keeping.ts";
import type { Holder } from "../tokens.ts";
import type { JwtSettings } from "./settings.ts";

/** Never throws or rejects. */
export type VerifyJwt = (token: string) => Holder | undefined | Promise<Holder | undefined>;

const JWT = /^eyJ[\w-]+\.[\w-]+\.[\w-]+$/;
const LONGEST_TOKEN = 16_384;
const MOST_REMEMBERED = 10_000;
/** A key that the provider has withdrawn stops working within twice this, however long its tokens were to last. */
const RECHECK_MS = 300_000;
const TIMEOUT_MS = 5000;
const SKEW_S = 5;

async function keysOf({ issuer, jwks }: JwtSettings): Promise<JWTVerifyGetKey> {
  const { createRemoteJWKSet, customFetch } = await import("jose");
  const options = {
    timeoutDuration: TIMEOUT_MS,
    cooldownDuration: TIMEOUT_MS,
    cacheMaxAge: RECHECK_MS,
    [customFetch]: fetchOut,
  };
  if (jwks) return createRemoteJWKSet(new URL(jwks), options);
  const { origin, pathname } = new URL(issuer);
  const path = pathname.replace(/\/$/, "");
  for (const place of [`${path}/.well-known/openid-configuration`, `/.well-known/oauth-authorization-server${path}`]) {
    const response = await fetchOut(origin + place, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    const metadata: unknown = await response.json().catch(() => undefined);
    if (!isObject(metadata) || typeof metadata.jwks_uri !== "string") continue;
    if (metadata.issuer !== issuer)
      throw new Error(`it calls itself ${metadata.issuer}, which jwt.issuer must match exactly`);
    return createRemoteJWKSet(new URL(metadata.jwks_uri), options);
  }
  throw new Error("it does not publish where its keys are; set jwt.jwks");
}

/** A claim by its name, which may be a URL, or else by a dotted path. Scopes come as one string with spaces. */
function valuesOf(payload: JWTPayload, claim: string): string[] {
  const value = payload[claim] ?? valueAt(payload, claim.split("."));
  if (typeof value === "string" && (claim === "scope" || claim === "scp")) return value.split(" ");
  return [value].flat().flatMap((one) => (typeof one === "string" || typeof one === "number" ? [String(one)] : []));
}

/** Agents come before admins, so a token that fits both gets the lesser power, and a named value before `*`. */
function holderOf(payload: JWTPayload, { scopes, claim, agents, admins }: JwtSettings): Holder {
  const carried = [...valuesOf(payload, "scope"), ...valuesOf(payload, "scp")];
  const missing = scopes.find((scope) => !carried.includes(scope));
  if (missing) throw new Error(`it lacks the scope ${missing}`);
  const values = valuesOf(payload, claim);
  const among = (role: Holder["role"], names: Record<string, string[]>, wanted: string[]) => {
    const name = Object.keys(names).find((one) => names[one]?.some((value) => wanted.includes(value)));
    return name === undefined ? undefined : { role, name };
  };
  const holder = among("agent", agents, values) ?? among("admin", admins, values) ?? among("agent", agents, ["*"]);
  if (!holder) throw new Error(`its ${claim} stands for nobody under jwt.agents or jwt.admins`);
  return holder;
}

const claimsOf = (token: string): JWTPayload =>
  JSON.parse(Buffer.from(token.split(".")[1] ?? "", "base64url").toString());

/** Of a token that has been verified. */
export const expiryOf = (token: string) => (claimsOf(token).exp ?? 0) * 1000;

function isMeantFor(token: string, { issuer, audience }: JwtSettings): boolean {
  try {
    const { iss, aud } = claimsOf(token);
    return iss === issuer && [aud].flat().includes(audience);
  } catch {
    return false;
  }
}

export function jwtVerifier(
  settings: JwtSettings,
  { scrubber, log, clock = Date.now }: Pick<Keeping, "scrubber" | "log" | "clock">,
): VerifyJwt {
  const { issuer, audience } = settings;
  const remembered = new Map<string, { holder: Holder; until: number }>();
  let keys: Promise<JWTVerifyGetKey> | undefined;
  let askAgainAt = Number.POSITIVE_INFINITY;

  async function verify(token: string): Promise<Holder> {
    if (!keys || clock() >= askAgainAt) {
      askAgainAt = Number.POSITIVE_INFINITY;
      keys = keysOf(settings).catch((thrown) => {
        askAgainAt = clock() + TIMEOUT_MS;
        throw new Error(`the provider's keys could not be had: ${messageOf(thrown.cause ?? thrown)}`);
      });
    }
    const getKey = await keys;
    const { jwtVerify } = await import("jose");
    const rules = { issuer, audience, requiredClaims: ["exp"], currentDate: new Date(clock()), clockTolerance: SKEW_S };
    const { payload } = await jwtVerify(token, getKey, rules);
    const holder = holderOf(payload, settings);
    if (remembered.size >= MOST_REMEMBERED) remembered.clear();
    remembered.set(token, { holder, until: Math.min((payload.exp ?? 0) * 1000, clock() + RECHECK_MS) });
    // The header and the claims are no secret, and a token is useless without its signature.
    scrubber.add(token.slice(token.lastIndexOf(".") + 1), `jwt ${holder.role} ${holder.name}`);
    return holder;
  }

  return (token) => {
    const known = remembered.get(token);
    if (known && clock() < known.until) return known.holder;
    if (token.length > LONGEST_TOKEN || !JWT.test(token) || !isMeantFor(token, settings)) return undefined;
    return verify(token).catch((thrown) => {
      log.warn(`A token from ${issuer} was refused: ${messageOf(thrown)}.`);
      return undefined;
    });
  };
}
