import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import * as z from "zod";
import { connectionSettings } from "../../core/connection.ts";
import { sourceSettings } from "../../core/settings.ts";
import { duration, oneOrMore, webUrl } from "../../core/units.ts";

const text = z.string().min(1);

const filter = z
  .strictObject({
    tags: oneOrMore,
    paths: oneOrMore.describe("As the document writes them; * stands for any run of characters."),
    methods: oneOrMore,
    operations: oneOrMore.describe("Names without the source's prefix; * stands for any run of characters."),
  })
  .partial();
export type Filter = z.output<typeof filter>;

export const openApiSettings = z.strictObject({
  openapi: text.describe("A Swagger 2.0 or OpenAPI 3 document in JSON or YAML: a file or a URL."),
  baseUrl: webUrl
    .refine((url) => !/[?#]|^[^/]*\/\/[^/]*@/.test(url), "cannot hold a query, a fragment or a password; use auth")
    .optional()
    .describe("Replaces the document's server, its path included."),
  include: filter.optional().describe("Imports only the operations that fit every list given here."),
  exclude: filter.optional().describe("Leaves out the operations that fit any list given here."),
  allowSlashes: z.array(text).optional().describe("Path parameters whose values may hold a slash, sent as %2F."),
  redirectOrigins: z
    .array(webUrl)
    .optional()
    .describe("Other origins that a GET may be redirected to. They are sent no credential."),
  jobTimeout: duration.prefault("1h").describe("How long a job that the service answers with 202 is polled."),
  ...connectionSettings,
  ...sourceSettings,
  strict: sourceSettings.strict.default(false),
});
export type OpenApiSettings = z.output<typeof openApiSettings>;

/** Undefined for a document that is fetched. */
export function documentFile({ openapi }: OpenApiSettings, folder: string): string | undefined {
  if (/^https?:\/\//i.test(openapi)) return undefined;
  return openapi.startsWith("file:///") ? fileURLToPath(openapi) : resolve(folder, openapi);
}
