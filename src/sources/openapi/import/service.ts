// What a document says of the service as a whole: where it is, and where its credentials go.

import type { Service } from "../../../core/connection.ts";
import { listOf } from "../../../core/contract/schema.ts";
import type { JsonObject } from "../../../core/json.ts";
import { type Document, objectAt, textAt } from "../document/document.ts";

export interface Server {
  url: string;
  /** Its host comes from a variable's default, which is often only a placeholder. */
  guessed: boolean;
}

type ApiKey = NonNullable<Service["apiKey"]>;

export interface Security {
  /** The ones that operations ask for come first. */
  apiKeys: ApiKey[];
  /** By grant. The addresses may be relative to the server. */
  oauth: Record<string, Service["oauth"]>;
}

const isHttp = (url: string, base?: URL) =>
  URL.canParse(url, base?.href) && /^https?:$/.test(new URL(url, base).protocol);

/** The first usable one of an OpenAPI 3 `servers` list. */
export function firstServer(servers: unknown, home: URL): Server | undefined {
  for (const server of listOf(servers).map(objectAt)) {
    let guessed = false;
    const template = textAt(server.url) ?? "/";
    const url = template.replace(/\{([^}]*)\}/g, (whole, name: string, at: number) => {
      const variable = objectAt(objectAt(server.variables)[name]);
      guessed ||= !variable.enum && !/[^/]\/[^/]/.test(template.slice(0, at + 1));
      return String(variable.default ?? whole);
    });
    if (!url.includes("{") && isHttp(url, home)) return { url: new URL(url, home).href, guessed };
  }
  return undefined;
}

export function serverOf({ root, isSwagger }: Document, home: URL): Server | undefined {
  if (!isSwagger) return firstServer(listOf(root.servers).length > 0 ? root.servers : [{}], home);
  const schemes = listOf(root.schemes);
  const host = textAt(root.host);
  const own = !host || host === home.host;
  const plain = schemes.includes("http") && !schemes.includes("https");
  const scheme = own && isHttp(home.href) ? home.protocol : plain ? "http:" : "https:";
  const url = `${scheme}//${host ?? home.host}/${textAt(root.basePath)?.replace(/^\//, "") ?? ""}`;
  return (host ?? home.host) && isHttp(url) ? { url, guessed: false } : undefined;
}

/** `demands` are the `security` lists of the operations. */
export function securityOf(document: Document, demands: unknown[]): Security {
  const { root } = document;
  const schemes = objectAt(root.securityDefinitions ?? objectAt(root.components).securitySchemes);
  const asked = [root.security, ...demands].flatMap(listOf).flatMap((demand) => Object.keys(objectAt(demand)));
  const security: Security = { apiKeys: [], oauth: {} };
  const addFlow = (grant: string, flow: JsonObject) => {
    if (!flow.tokenUrl) return;
    security.oauth[grant] ??= { tokenUrl: textAt(flow.tokenUrl), authorizationUrl: textAt(flow.authorizationUrl) };
  };
  for (const name of new Set([...asked, ...Object.keys(schemes)])) {
    const written = objectAt(schemes[name]);
    const scheme = typeof written.$ref === "string" ? objectAt(document.find(written.$ref)) : written;
    if (scheme.type === "apiKey" && textAt(scheme.name) && /^(header|query|cookie)$/.test(String(scheme.in))) {
      security.apiKeys.push({ in: scheme.in, name: scheme.name } as ApiKey);
    }
    const flows = objectAt(scheme.flows);
    addFlow("client_credentials", scheme.flow === "application" ? scheme : objectAt(flows.clientCredentials));
    addFlow("authorization_code", scheme.flow === "accessCode" ? scheme : objectAt(flows.authorizationCode));
  }
  return security;
}
