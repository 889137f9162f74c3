// Finds the MCP servers in a client's own file. Clients agree on what a server looks like, but not on where the
// list is kept, and they all read JSON with comments and trailing commas.

import { basename, dirname, resolve } from "node:path";
import jsonc from "jsonc-parser";
import { messageOf } from "../../../core/failure.ts";
import { isObject, type JsonObject, valueAt } from "../../../core/json.ts";
import { readText } from "../../../files/text.ts";

export interface ClientFile {
  servers: [name: string, entry: unknown][];
  /** The folder that the client would start the servers in. */
  workspace: string;
}

const at = (value: unknown, ...path: string[]) => valueAt(value, path);

const isServer = (entry: unknown) => ["command", "url"].some((key) => typeof at(entry, key) === "string");

/** Some clients keep their history in the same file. */
const LARGEST = 256e6;

const HINTS: Record<string, string> = {
  "invalid escape character": " In JSON, a backslash is written twice.",
  "invalid symbol": " Text goes in straight double quotes, and a ``` fence or a no-break space has to go.",
};

function parse(path: string): unknown {
  let text: string | undefined;
  try {
    text = readText(path, LARGEST);
  } catch (thrown) {
    throw new Error(`${path}: ${messageOf(thrown)}`);
  }
  if (text === undefined) throw new Error(`There is no file ${path}.`);
  const errors: jsonc.ParseError[] = [];
  const tree = jsonc.parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (!error) return tree && jsonc.getNodeValue(tree);
  // The line itself is not quoted, since it may hold a secret.
  const lines = text.slice(0, error.offset).split(/\r\n?|\n/);
  const fault = jsonc
    .printParseErrorCode(error.error)
    .replace(/\B[A-Z]/g, " $&")
    .toLowerCase();
  throw new Error(
    `${path}:${lines.length}:${(lines.at(-1) ?? "").length + 1}: not valid JSON (${fault}).${HINTS[fault] ?? ""}`,
  );
}

/** `folder` is the project whose own servers are taken, from a file that lists several projects. */
export function readClientFile(path: string, folder: string): ClientFile {
  const file = parse(path);
  const settings = [file, at(file, "settings"), at(file, "customizations", "vscode")];
  const lists = [
    at(file, "mcpServers"),
    at(file, "servers"),
    at(file, "context_servers"),
    ...settings.flatMap((holder) => [at(holder, "mcp", "servers"), at(holder, "mcp.servers")]),
    at(file, "projects", folder, "mcpServers"),
  ].filter(isObject);
  // A server's README often shows the list alone, without the key around it.
  const bare: JsonObject[] = lists.length === 0 && isObject(file) && Object.values(file).some(isServer) ? [file] : [];
  const servers = [...new Map([...lists, ...bare].flatMap((list) => Object.entries(list)))];
  if (servers.length === 0) {
    throw new Error(`${path} lists no MCP servers. They are looked for under mcpServers, servers and mcp.servers.`);
  }
  const home = dirname(resolve(path));
  return {
    servers,
    workspace: /^\.(vscode|cursor|devcontainer|zed|gemini|roo)$/.test(basename(home)) ? dirname(home) : home,
  };
}
