// What a reply means: its content as data, or a failure that says whether the service may have acted.

import { isUtf8 } from "node:buffer";
import { parse as parseForm } from "node:querystring";
import { retryAfterMs } from "../../../core/clock.ts";
import { Failure, type FailureOptions } from "../../../core/failure.ts";
import { isObject, type JsonObject, parseJson } from "../../../core/json.ts";
import type { Result } from "../../../core/operator.ts";
import { cut } from "../../../core/text/phrases.ts";
import { essenceOf, kindOf } from "../import/media.ts";
import { headerOf, isRedirect, type Reply } from "./transport.ts";

const REQUEST_ID = /(^|-)(request-?id|correlation-?id|audit-id|trace-?id)$/;
const MESSAGE_KEYS = ["message", "error_description", "detail", "msg", "error", "errors", "title", "reason", "Message"];
const MAX_MESSAGE = 500;
const MAX_ERROR_BODY = 8000;

function decode(bytes: Buffer, type: string): string {
  const charset = /charset="?([\w-]+)/i.exec(type)?.[1];
  try {
    return new TextDecoder(charset).decode(bytes);
  } catch {
    return bytes.toString();
  }
}

function parsed(text: string): { data: unknown } | undefined {
  try {
    return { data: parseJson(text.charCodeAt(0) === 0xfeff ? text.slice(1) : text) };
  } catch {
    return undefined;
  }
}

const fileOf = (bytes: Buffer, contentType: string) => ({ contentType, base64: bytes.toString("base64") });

function binaryOf({ request }: Reply, bytes: Buffer, mimeType: string): Result {
  const data = fileOf(bytes, mimeType);
  const [kind = ""] = mimeType.split("/");
  const uri = request.origin + request.path.replace(/\?.*/, "");
  const block =
    kind === "image" || kind === "audio"
      ? { type: kind, mimeType, data: data.base64 }
      : { type: "resource", resource: { uri, mimeType, blob: data.base64 } };
  return { data, content: [block] };
}

async function partsOf(bytes: Buffer, type: string): Promise<Result> {
  const fields = new Map<string, unknown[]>();
  const boundary = type.slice(type.indexOf(";"));
  const form = await new Response(bytes, { headers: { "content-type": `multipart/form-data${boundary}` } }).formData();
  for (const [name, part] of form) {
    const value =
      typeof part === "string"
        ? part
        : { filename: part.name, ...fileOf(Buffer.from(await part.arrayBuffer()), part.type) };
    if (!fields.has(name)) fields.set(name, []);
    fields.get(name)?.push(value);
  }
  return {
    data: Object.fromEntries([...fields].map(([name, values]) => [name, values.length > 1 ? values : values[0]])),
  };
}

/** `expectsJson` is what the document says, for services that label their JSON as something else. */
export function resultOf(reply: Reply, bytes: Buffer, expectsJson: boolean): Result | Promise<Result> {
  if (bytes.length === 0) return { data: null };
  const type = headerOf(reply, "content-type") ?? "";
  const kind = type === "application/json" ? "json" : kindOf(type);
  if (kind === "json" || expectsJson) {
    const json = parsed(
      kind === "json" && !/charset=(?!"?utf-?8)/i.test(type) ? bytes.toString() : decode(bytes, type),
    );
    if (json && (kind === "json" || typeof json.data === "object")) return json;
  }
  const asBytes = () =>
    isUtf8(bytes) && (!type || kind === "multipart")
      ? { data: bytes.toString() }
      : binaryOf(reply, bytes, essenceOf(type) || "application/octet-stream");
  switch (kind) {
    case "json":
      return {
        data: decode(bytes, type),
        warnings: ["The reply is labelled as JSON but is not valid JSON; it is given as text."],
      };
    case "text":
      return { data: decode(bytes, type) };
    case "form":
      return { data: { ...parseForm(bytes.toString(), undefined, undefined, { maxKeys: 0 }) } };
    case "multipart":
      return partsOf(bytes, type).catch(asBytes);
    case "binary":
      return asBytes();
  }
}

type Scrub = (text: string) => string;

/** The service's own words, wherever in an error's body it keeps them. */
export function wordsOf(body: unknown, scrub: Scrub, depth = 0): string | undefined {
  if (typeof body === "string") {
    const plain = /^\s*</.test(body) ? body.replace(/<[^<>]*>/g, " ").replace(/\s+/g, " ") : body;
    return cut(scrub(plain.trim()), MAX_MESSAGE) || undefined;
  }
  if (depth === 3) return undefined;
  const places = Array.isArray(body) ? body.slice(0, 1) : isObject(body) ? MESSAGE_KEYS.map((key) => body[key]) : [];
  return places.map((place) => wordsOf(place, scrub, depth + 1)).find(Boolean);
}

function meaningOf(status: number): FailureOptions {
  if (status === 429) return { code: "rate_limited", delivery: "rejected" };
  if (status === 408 || status === 504) return { code: "timeout", delivery: "lost", transient: true };
  if (status === 502 || status === 503) return { code: "unavailable", delivery: "lost" };
  if (status >= 500) return { delivery: "lost", transient: status === 500 };
  // A 302 is how some services say that a write is done, and how others say to log in.
  return { delivery: status === 409 || status === 302 || status === 300 ? "reported" : "rejected" };
}

export function failureOf(reply: Reply, scrub: Scrub, advice = ""): Failure {
  const { status, headers, body: bytes } = reply;
  const text = bytes ? decode(bytes, headerOf(reply, "content-type") ?? "") : "";
  const body = parsed(text)?.data ?? text;
  const message = wordsOf(body, scrub);
  const idHeader = Object.keys(headers).find((name) => REQUEST_ID.test(name));
  const requestId = idHeader
    ? headerOf(reply, idHeader)
    : isObject(body)
      ? (body.request_id ?? body.requestId)
      : undefined;
  const details: JsonObject = { status };
  if (message) details.message = message;
  if (typeof requestId === "string") details.requestId = requestId;
  // Long JSON is left out and not cut, since `omit` could not find its fields in a part of it.
  if (text && typeof body === "string") details.body = cut(scrub(body), MAX_ERROR_BODY);
  else if (text && text.length <= MAX_ERROR_BODY) details.body = body;
  if (isRedirect(status)) details.location = headerOf(reply, "location");
  const wait = status === 429 || status === 503 ? retryAfterMs(headerOf(reply, "retry-after")) : undefined;
  const said = `The service answered ${status}${message ? `: ${message}` : "."}`;
  return new Failure(advice ? `${said} ${advice}` : said, { ...meaningOf(status), retryAfterMs: wait, details });
}
