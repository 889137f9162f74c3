// Reads a config file, and keeps its positions so that any later problem can name a line.

import {
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Pair,
  parseDocument,
  visit,
  type YAMLMap,
} from "yaml";
import { ConfigError, messageOf, type Problem } from "../../core/failure.ts";
import { readText } from "../../files/text.ts";

export interface ConfigFile {
  raw: unknown;
  lineOf(path: Problem["path"]): number;
}

const LARGEST = 4e6;
const DEEPEST = 100;
/** Where a value is text, however much it looks like a number: `1.10`, `007`, an id of twenty digits. */
const TEXT_UNDER = new Set(["env", "args", "headers", "token", "auth"]);

function hintFor(line: string): string {
  if (line.startsWith("```")) return " Take out the ``` lines around it.";
  if (line.includes("\u00a0")) return " This line has a no-break space: type an ordinary one.";
  if (/\r./.test(line)) return " Its lines end in CR alone: save it with LF or CRLF.";
  if (/[[{,]\s*[^"'\s][^"']*\$\{|[[{,]\s*\$\{/.test(line)) return ' Inside { } or [ ], put "${...}" in quotes.';
  if (/(^|[\s[,])\*/.test(line)) return " Put a pattern that starts with * in quotes.";
  return /"[^"]*\\/.test(line) ? " Put a Windows path in single quotes." : "";
}

export function readConfigFile(path: string, shown: string): ConfigFile {
  const fail = (message: string, line?: number) =>
    new ConfigError([{ path: [], message }], () => (line ? `${shown}:${line}` : shown));
  let read: string | undefined;
  try {
    read = readText(path, LARGEST);
  } catch (error) {
    throw fail(messageOf(error));
  }
  if (read === undefined) throw fail("there is no such file. Run `toolkernel init` to write one.");
  const text = read;
  const lines = new LineCounter();
  const document = parseDocument(text, { lineCounter: lines, prettyErrors: false, merge: true, uniqueKeys: false });
  const failAt = (message: string, offset: number) => {
    const { line } = lines.linePos(offset);
    return fail(`${message}.${hintFor(text.split("\n")[line - 1] ?? "")}`, line);
  };
  const [error] = document.errors;
  if (error) throw failAt(error.message, error.pos[0]);
  // A save that is half done must not be taken for a config with nothing in it.
  if (text.trim() === "") throw fail("it is empty. Run `toolkernel init` to write one.");
  // The parser's own checks of keys and of aliases compare each with all before it.
  const anchors = new Set<string>();
  const pairs = new Map<unknown, Map<string, Pair>>();
  const pairsOf = ({ items }: YAMLMap) => {
    const byKey = new Map<string, Pair>();
    for (const pair of items) {
      if (!isScalar(pair.key) || typeof pair.key.value === "symbol") continue;
      const key = String(pair.key.value);
      const first = byKey.get(key)?.key;
      if (isScalar(first)) {
        const [before, here] = [first, pair.key].map(({ range }) => lines.linePos(range?.[0] ?? 0).line);
        throw fail(`${key} is already on line ${before}. Make the two into one.`, here);
      }
      byKey.set(key, pair);
    }
    return byKey;
  };
  visit(document, (_, node, ancestors) => {
    if (ancestors.length > 2 * DEEPEST) throw fail(`it nests more than ${DEEPEST} deep.`);
    const keys = () => ancestors.flatMap((each) => ("key" in each && isScalar(each.key) ? String(each.key.value) : []));
    if (isScalar(node) && typeof node.value === "number") {
      const [section = "", , field = ""] = keys();
      if (["sources", "agents", "admins"].includes(section) && TEXT_UNDER.has(field)) node.value = node.source;
    }
    if (isMap(node)) pairs.set(node, pairsOf(node));
    if (isAlias(node)) {
      if (!anchors.has(node.source)) throw failAt(`*${node.source} is read as a YAML alias`, node.range?.[0] ?? 0);
    } else if (isNode(node) && node.anchor) anchors.add(node.anchor);
  });
  let raw: unknown;
  try {
    raw = document.toJS({ maxAliasCount: 1000 }) ?? {};
  } catch (thrown) {
    throw fail(messageOf(thrown));
  }

  const lineOf = (steps: Problem["path"]) => {
    let node: unknown = document.contents;
    let offset = 0;
    for (const step of steps) {
      const pair = pairs.get(node)?.get(String(step));
      const next: unknown = isSeq(node) ? node.items[Number(step)] : pair?.value;
      const start = ((pair?.key ?? next) as { range?: number[] } | undefined)?.range?.[0];
      if (start === undefined) break;
      [node, offset] = [next, start];
    }
    return lines.linePos(offset).line || 1;
  };
  return { raw, lineOf };
}
