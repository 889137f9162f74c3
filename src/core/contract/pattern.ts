// A schema's `pattern`, matched so that no text can stall the process. A pattern that is plainly linear runs on the
// JavaScript engine, most others on RE2, and what RE2 cannot express (lookaround, backreferences) under a time limit.

import { createRequire } from "node:module";
import { countSteps, requireTimeLimit } from "./guard.ts";

export interface Pattern {
  test(text: string): boolean;
}

const require = createRequire(import.meta.url);

function native(source: string): RegExp | undefined {
  // Patterns written for other languages escape characters, such as \_ and \-, that Unicode mode refuses.
  const unescaped = source.replace(/\\(.)/gs, (all, char: string) =>
    /[ !"#%&',:;<=>@_`~-]/.test(char) ? `\\x${char.charCodeAt(0).toString(16)}` : all,
  );
  // JavaScript would read these anchors and classes of other languages as plain letters.
  if (/\\[AZz]|\[:[a-z]+:\]/.test(source.replaceAll("\\\\", ""))) return undefined;
  for (const flags of ["u", ""]) {
    try {
      return new RegExp(unescaped, flags);
    } catch {}
  }
  return undefined;
}

const SPACES = "\\t-\\r\\p{Z}\\x{feff}";
const TOKEN = /\\.|\[(?:\\.|[^\]\\])*\]|\./gs;

/** RE2 gives `.`, `\s` and `\S` narrower or wider meanings than JavaScript does, so they are spelt out. */
function spellOut(token: string): string {
  if (token === ".") return "[^\\n\\r\\x{2028}\\x{2029}]";
  if (token === "\\s") return `[${SPACES}]`;
  if (token === "\\S") return `[^${SPACES}]`;
  if (token === "\\Z") return "\\z";
  return token.startsWith("[") ? token.replace(/\\./gs, (part) => (part === "\\s" ? SPACES : part)) : token;
}

function linear(source: string, regExp?: RegExp): Pattern | undefined {
  const { RE2JS } = require("re2js") as typeof import("re2js");
  try {
    const compiled = RE2JS.compile((regExp ? RE2JS.translateRegExp(regExp.source) : source).replace(TOKEN, spellOut));
    const size = compiled.programSize();
    return {
      test(text) {
        countSteps(text.length * size);
        return compiled.test(text);
      },
    };
  } catch {
    return undefined;
  }
}

/** Anchored, with no groups or choices, and at most one repeat whose length can vary. */
function plainlyLinear(source: string): boolean {
  const shape = source.replace(TOKEN, "x").replace(/\{\d{1,2}\}/g, "");
  return /^\^[^(|*+?{]*(?:(?:[*+?]|\{\d+,\d*\})[^(|*+?{]*)?$/.test(shape);
}

export const isValidPattern = (source: string) => (native(source) ?? linear(source)) !== undefined;

/** Throws when it is not a regular expression. Call `test` inside `bounded`. */
export function compilePattern(source: string): Pattern {
  const regExp = native(source);
  if (regExp && plainlyLinear(source)) return regExp;
  const safe = linear(source, regExp);
  if (safe) return safe;
  if (!regExp) throw new Error(`the pattern ${JSON.stringify(source.slice(0, 80))} is not a regular expression`);
  return {
    test(text) {
      requireTimeLimit();
      return regExp.test(text);
    },
  };
}
