// `${NAME}` in a config, and which of a config's values are secrets. Secrets are scrubbed by value, so taking a
// folder or a region for one would cut it out of every result: a value counts by its name, or by its looks.

import type { Problem } from "../../core/failure.ts";
import { isObject } from "../../core/json.ts";
import { didYouMean } from "../../core/names.ts";
import { credentialsInSetting, credentialsInUrl } from "../../core/redaction/credentials.ts";
import type { Environment } from "../../secrets/master-key.ts";

export interface Filled {
  raw: unknown;
  secrets: string[];
  used: Set<string>;
  problems: Problem[];
}

const VARIABLE = /\$(\$?)\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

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
      } else filled.secrets.push(...credentialsInSetting(name, value, reachesOut));
      return value ?? written;
    });
    if (
      !whole.includes("${") &&
      ["sources", "agents", "admins", "store", "embedder", "model", "alerts", "approvals"].includes(String(path[0]))
    ) {
      const [, flag = label, value = whole] = /^--?([\w-]+)=(.*)$/.exec(whole) ?? [];
      const named = path[0] !== "sources" || reachesOut;
      filled.secrets.push(...(named ? credentialsInSetting(flag, value, false) : credentialsInUrl(value)));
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
