// A stdio MCP server that answers from a file: `node server.js ANSWERS`, where ANSWERS is JSON with a result for each
// method, or for each tool that is called.

import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const given = JSON.parse(readFileSync(process.argv[2], "utf8"));
const kinds = ["tools", "resources", "prompts"].filter((kind) => given[`${kind}/list`]);
const capabilities = Object.fromEntries(kinds.map((kind) => [kind, {}]));
const all = {
  initialize: { protocolVersion: "2025-11-25", capabilities, serverInfo: { name: "answers", version: "1" } },
  "tools/call": { content: [{ type: "text", text: "taken" }] },
  ...given,
};
const answers = new Map(Object.entries(all).map(([key, result]) => [key, `"result":${JSON.stringify(result)}`]));
const UNKNOWN = '"error":{"code":-32601,"message":"Method not found"}';

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const answer = answers.get(params?.name) ?? answers.get(method) ?? UNKNOWN;
  if (id !== undefined) process.stdout.write(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},${answer}}\n`);
});
