// The part of an import that is done at load: what there is, what it is called, and what cannot be offered. It is
// small, and is what a later start reads from the cache. Schemas are converted only when something asks for them.

import { listOf } from "../../../core/contract/schema.ts";
import { isObject, type JsonObject } from "../../../core/json.ts";
import type { Withheld } from "../../../core/source.ts";
import { type Document, objectAt, operationAt, textAt } from "../document/document.ts";
import { Unusable } from "../document/files.ts";
import type { OpenApiSettings } from "../settings.ts";
import { Definitions } from "./definitions.ts";
import { applyFilters } from "./filter.ts";
import { nameAll } from "./names.ts";
import { readOperation } from "./operation.ts";
import { firstServer, type Security, type Server, securityOf, serverOf } from "./service.ts";

export interface Entry {
  name: string;
  /** In capitals. */
  method: string;
  path: string;
  description: string;
  deprecated?: true;
  /** Where the operation names a server of its own. */
  server?: Server;
}

export interface Outline {
  entries: Entry[];
  withheld: Withheld[];
  server?: Server;
  security: Security;
}

export const METHODS = ["get", "put", "post", "delete", "options", "head", "patch", "query", "trace"];
const PLACES = new Set<unknown>(["path", "query", "header", "cookie", "body", "formData"]);
const MARKUP = /<\/?(?:p|a|br|b|i|em|strong|code|ul|ol|li|div|span)(?:\s[^<>]*)?\/?>/g;

function describe(method: string, path: string, item: JsonObject, operation: JsonObject): string {
  const summary = (textAt(operation.summary) ?? textAt(item.summary))?.trim();
  const detail = (textAt(operation.description) ?? textAt(item.description))?.replace(MARKUP, "").trim();
  const lead = summary && !detail?.startsWith(summary) ? `${summary}\n` : "";
  return `${lead}${detail ? `${detail}\n` : ""}${method} ${path}`;
}

function checkParameters(document: Document, parameters: unknown): void {
  if (parameters === undefined || parameters === null) return;
  if (!Array.isArray(parameters)) throw new Unusable("its parameters are not a list");
  for (const written of parameters) {
    const direct = typeof written?.$ref === "string" ? document.target(written.$ref) : written;
    if (typeof direct?.name === "string" && PLACES.has(direct.in)) continue;
    const { name, in: place, required } = document.follow(written);
    if (required && !PLACES.has(place))
      throw new Unusable(`its parameter ${name} is in "${place}", which is not supported`);
  }
}

/** `/:id` is how routers write a variable. Here it would be sent as it stands, and the call would reach no record. */
function checkColons(document: Document, method: string, path: string): void {
  const segments = path.split("/");
  const meant = readOperation(document, method, path).parameters.find(
    (parameter) => parameter.in === "path" && segments.includes(`:${parameter.name}`),
  );
  if (meant) throw new Unusable(`its path has :${meant.name} where OpenAPI needs {${meant.name}}`);
}

/** `references` are all those in the document: while each leads to something, no operation needs a closer look. */
export function outlineOf(document: Document, references: Set<string>, home: URL, settings: OpenApiSettings): Outline {
  const withheld: Withheld[] = [];
  const withhold = (name: string, what: string, error: unknown) => {
    if (!(error instanceof Unusable)) throw error;
    withheld.push({ name, reason: `${what} cannot be offered: ${error.message}.` });
  };
  const found = [];
  for (const [path, written] of Object.entries(document.follow(document.root.paths))) {
    if (path.startsWith("x-")) continue;
    try {
      const item = document.follow(written);
      for (const key of METHODS) {
        const described = operationAt(item, key);
        if (!isObject(described)) continue;
        const method = key.toUpperCase();
        let operation = described;
        try {
          operation = document.follow(operation);
        } catch (error) {
          withhold(`${method} ${path}`, "It", error);
          continue;
        }
        const tags = listOf(operation.tags).map(String);
        found.push({ name: "", method, path, tags, operationId: textAt(operation.operationId), item, operation });
      }
    } catch (error) {
      withhold(path, "Its operations", error);
    }
  }
  if (found.length + withheld.length === 0) throw new Unusable("it describes no operations");
  for (const [at, name] of nameAll(found).entries()) (found[at] as { name: string }).name = name;

  let doubtful = false;
  for (const reference of references) {
    const target = document.find(reference);
    doubtful ||= target === undefined || objectAt(target).$ref !== undefined;
  }
  const inputs = doubtful ? new Definitions(document, "input") : undefined;
  const entries: Entry[] = [];
  for (const { name, method, path, item, operation } of applyFilters(found, settings)) {
    try {
      if (method === "TRACE") throw new Unusable("TRACE would show the credential to the caller");
      if (path[0] !== "/") throw new Unusable("its path does not start with a slash");
      checkParameters(document, item.parameters);
      checkParameters(document, operation.parameters);
      if (path.includes("/:")) checkColons(document, method, path);
      if (inputs) {
        const { parameters, body } = readOperation(document, method, path);
        for (const { schema } of [...parameters, ...(body?.media ?? [])]) inputs.closure(inputs.convert(schema).uses);
      }
      const entry: Entry = { name, method, path, description: describe(method, path, item, operation) };
      if (operation.deprecated === true) entry.deprecated = true;
      if (operation.servers ?? item.servers) entry.server = firstServer(operation.servers ?? item.servers, home);
      entries.push(entry);
    } catch (error) {
      withhold(name, `${method} ${path}`, error);
    }
  }
  const demands = found.map(({ operation }) => operation.security).filter(Boolean);
  return { entries, withheld, server: serverOf(document, home), security: securityOf(document, demands) };
}
