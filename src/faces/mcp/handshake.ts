// How a client of each era learns what the server can do. Resources and prompts are always declared, since a source
// that has them may come up, or be granted, after the client has connected.

import type { JsonObject } from "../../core/json.ts";
import { SESSION_VERSIONS, STATELESS_VERSION, TASKS_EXTENSION } from "../../core/mcp-words.ts";
import type { Exchange } from "./exchange.ts";
import { invalidParams, LOG_LEVELS, objectParam, serverInfo, textParam, UNCACHED } from "./protocol.ts";
import type { Session } from "./session.ts";

const capabilities = {
  tools: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  prompts: { listChanged: true },
  completions: {},
  logging: {},
};
const tasks = { cancel: {}, requests: { tools: { call: {} } } };

/** Of what a client declares, only what the server can ask of it is kept. */
function askable(declared: JsonObject): JsonObject {
  const { elicitation, sampling, roots } = declared;
  const kept = { elicitation, sampling, roots };
  const text = JSON.stringify(kept);
  if (text.length > 4096) throw invalidParams("params.capabilities is too large.");
  return JSON.parse(text);
}

export function initialize({ params, link }: Exchange): JsonObject {
  const session = link.session as Session;
  const wanted = textParam(params, "protocolVersion");
  session.capabilities = askable(objectParam(params, "capabilities"));
  session.version = SESSION_VERSIONS.find((version) => version === wanted) ?? SESSION_VERSIONS[0];
  session.watch();
  const offered = session.version === "2025-11-25" ? { ...capabilities, tasks } : capabilities;
  return { protocolVersion: session.version, capabilities: offered, serverInfo };
}

export function discover(): JsonObject {
  const extensions = { [TASKS_EXTENSION]: {} };
  return { supportedVersions: [STATELESS_VERSION], capabilities: { ...capabilities, extensions }, ...UNCACHED };
}

export function setLogLevel({ params, link }: Exchange): JsonObject {
  const level = textParam(params, "level");
  if (!LOG_LEVELS.includes(level)) throw invalidParams(`params.level must be one of ${LOG_LEVELS.join(", ")}.`);
  (link.session as Session).logLevel = level;
  return {};
}
