// A server that only validates: express-openapi-validator, which shares no code with the import. It reads
// OpenAPI 3, so swagger2openapi converts older documents for it.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import express from "express";
import { middleware } from "express-openapi-validator";
import { load } from "js-yaml";
import { convertObj } from "swagger2openapi";

export async function readDocument(file) {
  const text = readFileSync(file, "utf8");
  const document = file.endsWith(".json") ? JSON.parse(text) : load(text, { json: true });
  if (!document.swagger) return document;
  return (await convertObj(document, { patch: true, warnOnly: true, anchors: true })).openapi;
}

/** Answers a valid request 200, noting the operation that it reached, and any other 4xx with the reason. */
export async function startValidator(document) {
  const reached = [];
  const app = express();
  app.set("query parser", "extended");
  app.use(express.json({ type: ["json", "+json"], strict: false, limit: "20mb" }));
  app.use(express.urlencoded({ extended: true, parameterLimit: 100_000, limit: "20mb" }));
  app.use(express.text());
  app.use((request, _response, next) => {
    const cookies = request.headers.cookie?.split("; ").map((pair) => pair.split("=").map(decodeURIComponent));
    request.cookies = Object.fromEntries(cookies ?? []);
    next();
  });
  // Forms are all text, and must be coerced; JSON must not be, or 0 would also pass for null.
  const [forForms, forJson] = [true, false].map((coerceTypes) =>
    express.Router().use(
      middleware({
        apiSpec: structuredClone({ ...document, servers: [{ url: "/" }] }),
        validateApiSpec: false,
        validateSecurity: false,
        validateRequests: { coerceTypes },
      }),
    ),
  );
  app.use((request, ...rest) => (request.is(["urlencoded", "multipart"]) ? forForms : forJson)(request, ...rest));
  app.use((request, response) => {
    response.status(request.openapi ? 200 : 404).json({});
    reached.push(`${request.method} ${request.openapi?.openApiRoute}`);
  });
  app.use((error, _request, response, _next) => response.status(error.status ?? 500).json({ message: error.message }));
  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    reached,
    close: () => server.close().closeAllConnections(),
  };
}
