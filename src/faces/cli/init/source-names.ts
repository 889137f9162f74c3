// A client takes any text as a server's name. A source's name starts every operator's, and is matched by patterns.

import { isReservedSource } from "../../../app/config/consistency.ts";

const LONGEST = 24;

function plain(name: string): string {
  const words = (name.split("/").findLast(Boolean) ?? "").normalize("NFKD").replace(/\p{M}/gu, "");
  const short = words
    .replace(/[^A-Za-z0-9_-]+/g, "-")
    .replace(/^[-_]+/, "")
    .slice(0, LONGEST)
    .replace(/[-_]+$/, "");
  return isReservedSource(short.toLowerCase()) ? `my-${short}` : short || "server";
}

/** For each server's name, a source's. No two are alike, and `a_*` matches nothing of another's. */
export function sourceNames(servers: readonly string[]): string[] {
  const wanted = servers.map(plain);
  const taken = new Set<string>();
  return wanted.map((name) => {
    const shadowed = wanted.some((other) => name.toLowerCase().startsWith(`${other.toLowerCase()}_`));
    const stem = shadowed ? name.replaceAll("_", "-") : name;
    let unique = stem;
    for (let copy = 2; taken.has(unique.toLowerCase()); copy++) unique = `${stem}-${copy}`;
    taken.add(unique.toLowerCase());
    return unique;
  });
}
