// An operation's name is what grants and rules are written against, so it depends neither on the filters nor on
// the order of the document.

import { hash } from "node:crypto";

interface Nameable {
  method: string;
  path: string;
  operationId: string | undefined;
}

const PORTABLE = /^[A-Za-z0-9_-]+$/;

const plain = (text: string) => text.normalize("NFKD").replace(/\p{M}/gu, "");

function words(text: string): string {
  return plain(text)
    .split(/[^A-Za-z0-9]+/)
    .map((word) => word.charAt(0).toUpperCase() + word.slice(1))
    .join("");
}

/** `GET /users/{user_id}/keys` is `getUsersByUserIdKeys`. */
const fromRoute = ({ method, path }: Nameable) =>
  method.toLowerCase() + (words(path.replaceAll("{", " by ")) || "Root");

function fromId({ operationId = "" }: Nameable): string {
  if (PORTABLE.test(operationId)) return operationId;
  const name = plain(operationId)
    .replace(/[^A-Za-z0-9_-]+/g, "_")
    .replace(/^_+|_+$/g, "");
  return /[A-Za-z]/.test(name) ? name : "";
}

/** One name for each operation, in order, and no two alike. */
export function nameAll(operations: readonly Nameable[]): string[] {
  const names = operations.map((operation) => fromId(operation) || fromRoute(operation));
  const marks = [
    (operation: Nameable) => (fromId(operation) ? `_${fromRoute(operation)}` : ""),
    ({ method, path }: Nameable) => `_${hash("sha256", `${method} ${path}`).slice(0, 6)}`,
  ];
  for (const mark of marks) {
    if (new Set(names).size === names.length) break;
    const rivals = new Map<string, number[]>();
    for (const name of names) rivals.set(name, []);
    for (const [at, name] of names.entries()) rivals.get(name)?.push(at);
    for (const [name, places] of rivals) {
      // The one operation whose id is exactly this name keeps it.
      const owners = places.filter((at) => operations[at]?.operationId === name);
      for (const at of places) {
        if (places.length > 1 && !(owners.length === 1 && owners[0] === at))
          names[at] += mark(operations[at] as Nameable);
      }
    }
  }
  return names;
}
