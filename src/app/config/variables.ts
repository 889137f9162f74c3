// `${NAME}` in a config, and which of a config's values are secrets. Secrets are scrubbed by value, so taking a
// folder or a region for one would cut it out of every result: a value counts by its name, or by its looks.

import type { Problem } from "../../core/failure.ts";
import { isObject } from "../../core/json.ts";
import { didYouMean } from "../../core/names.ts";
import type { Environment } from "../../secrets/master-key.ts";

export interface Filled {
  raw: unknown;
  secrets: string[];
  used: Set<string>;
  problems: Problem[];
}

const VARIABLE = /\$(\$?)\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;
const SECRET_NAME =
  /token|secret|passw|passphrase|credential|cookie|(?:^|[^a-z]|api|access|private)key$|(?:^|[^a-z])(?:pat|pass|pwd|dsn|auth|authorization)$/i;
const PLAIN_NAME =
  /(?:^|_)(?:dir|folder|path|file|root|home|host|port|region|zone|url|env|id|name|user|username|email|model|version|level|mode|repo|org|project|bucket|tz|lang)$/i;
const PLACE = /^(?:[/~]|\.{1,2}[/\\]|[A-Za-z]:[/\\])/;

const isSecretName = (name: string) => SECRET_NAME.test(name) && name !== "PWD";

function secretsInUrl(text: string): string[] {
  const url = text.includes("://") ? URL.parse(text) : null;
  if (!url) return [];
  const named = [...url.searchParams].flatMap(([name, value]) =>
    isSecretName(name) || /^sig/i.test(name) ? value : [],
  );
  return [url.password, new URLSearchParams(`p=${url.password.replaceAll("+", "%2B")}`).get("p") ?? "", ...named];
}

function secretsIn(name: string, value: string, byLooks: boolean): string[] {
  // Base64 may start with a slash too, but has no dots or folders' names.
  if (PLACE.test(value) && !/^[A-Za-z0-9+/]{32,}={0,2}$/.test(value)) return [];
  if (/^[a-z][a-z0-9+.-]*:\/\//i.test(value)) return /webhook/i.test(name) ? [value] : secretsInUrl(value);
  const random = byLooks && !PLAIN_NAME.test(name) && /^\S{12,}$/.test(value) && /[\d_-]/.test(value);
  return isSecretName(name) || random ? [value] : [];
}

export function fillVariables(config: unknown, env: Environment): Filled {
  const filled: Filled = { raw: undefined, secrets: [], used: new Set(), problems: [] };

  const fillText = (text: string, path: Problem["path"], label: string): string => {
    const reachesOut =
      path[0] === "sources" && ["env", "args", "headers", "url", "credentials"].includes(String(path[2]));
    const whole = text.replace(VARIABLE, (written, escaped: string, name: string, otherwise?: string) => {
      if (escaped) return written.slice(1);
      const value = otherwise === undefined ? env[name] : env[name] || otherwise;
      filled.used.add(name);
      if (value === undefined) {
        const near = didYouMean(name, Object.keys(env));
        filled.problems.push({
          path,
          message: `\${${name}} is not set. Set it in the environment, or in a .env beside the config.${near}`,
        });
      } else filled.secrets.push(...secretsIn(name, value, reachesOut));
      return value ?? written;
    });
    if (
      !whole.includes("${") &&
      ["sources", "agents", "admins", "store", "embedder", "model", "alerts", "approvals"].includes(String(path[0]))
    ) {
      const [, flag = label, value = whole] = /^--?([\w-]+)=(.*)$/.exec(whole) ?? [];
      const named = path[0] !== "sources" || reachesOut;
      filled.secrets.push(...(named ? secretsIn(flag, value, false) : secretsInUrl(value)));
    }
    return whole;
  };

  const fill = (value: unknown, path: Problem["path"], label: string): unknown => {
    if (typeof value === "string") return fillText(value, path, label);
    // An argument is named by the flag before it.
    const flagBefore = (list: unknown[], index: number) => /^--?([\w-]+)$/.exec(String(list[index - 1]))?.[1] ?? "";
    if (Array.isArray(value)) return value.map((item, index) => fill(item, [...path, index], flagBefore(value, index)));
    if (!isObject(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
    const entries = Object.entries(value).filter(([key, item]) => item !== null || !mayBeLeftEmpty(path, key));
    // What a program built (a skill, say) is its own, and a Space has an environment of its own.
    const asItIs = (key: string, item: unknown) =>
      path.length === 0 && (key === "spaces" || (Array.isArray(item) && key !== "budgets"));
    return Object.fromEntries(
      entries.map(([key, item]) => [key, asItIs(key, item) ? item : fill(item, [...path, key], key)]),
    );
  };

  filled.raw = fill(config, [], "");
  return filled;
}

/** A section whose entries are all commented out is read as null. */
function mayBeLeftEmpty(path: Problem["path"], key: string): boolean {
  return (
    path.length === 0 ||
    (path.length === 2 && ["allow", "ask", "deny", "budgets", "capabilities", "env", "args", "headers"].includes(key))
  );
}
