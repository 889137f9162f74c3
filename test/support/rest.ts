// A REST client that holds every answer to the server's own /openapi.json.

import { Ajv2020 } from "ajv/dist/2020.js";
import { expect } from "vitest";
import { shopProject, TOKENS } from "./shop.ts";

/** The published objects are open to later fields. Closed, they also catch a field that is not described. */
const close = (_, node) =>
  node?.properties && !("additionalProperties" in node) ? { ...node, additionalProperties: false } : node;

export async function restClient(url) {
  const document = JSON.parse(await (await fetch(`${url}/openapi.json`)).text(), close);
  const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema(document, "api");
  const pointer = (...parts) => `api#/${parts.map((part) => encodeURIComponent(part.replaceAll("/", "~1"))).join("/")}`;

  function holdToDocument(method, path, status, json) {
    const fits = (template) => new RegExp(`^${template.replace(/\{\w+\}/g, "[^/]+")}(\\?|$)`).test(path);
    const template = Object.keys(document.paths).find(fits);
    const responses = document.paths[template]?.[method]?.responses;
    if (!responses) return expect([404, 405]).toContain(status);
    const documented = status in responses ? String(status) : "default";
    const validate = ajv.getSchema(
      pointer("paths", template, method, "responses", documented, "content", "application/json", "schema"),
    );
    expect(validate(json) ? [] : validate.errors, `${method} ${path} answered ${JSON.stringify(json)}`).toEqual([]);
  }

  /** `request("POST /v1/workers", body, headers)` resolves to `{ status, headers, text, json }`. */
  const as =
    (token) =>
    async (line, body = undefined, headers = {}, signal = undefined) => {
      const [method, path] = line.split(" ");
      const response = await fetch(url + path, {
        method,
        headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers },
        body: body?.constructor === Object ? JSON.stringify(body) : body,
        duplex: "half",
        signal,
      });
      const text = await response.text();
      const json = response.headers.get("content-type")?.startsWith("application/json") ? JSON.parse(text) : undefined;
      if (json) holdToDocument(method.toLowerCase(), path, response.status, json);
      return { status: response.status, headers: response.headers, text, json };
    };
  return { document, as };
}

/** The shop behind a real `serve`, with a client for each of its tokens. */
export async function shopApi(more) {
  const project = shopProject(more);
  const server = await project.serve();
  const { document, as } = await restClient(server.url);
  return {
    ...project,
    server,
    document,
    as,
    support: as(TOKENS.support),
    intern: as(TOKENS.intern),
    ops: as(TOKENS.ops),
  };
}
