// One operation in one shape, whether Swagger 2.0 or OpenAPI 3 described it. Its schemas are still the document's.

import { listOf } from "../../../core/contract/schema.ts";
import { isObject, type JsonObject } from "../../../core/json.ts";
import { type Document, objectAt, operationAt, textAt } from "../document/document.ts";

export type Place = "path" | "query" | "header" | "cookie";

/** How a value is written. `json` is for one that is described by a JSON media type. */
export interface Style {
  style: string;
  explode: boolean;
  allowReserved?: boolean;
  /** What goes between the items of a list that is not exploded; by default a comma. */
  separator?: string;
}

export interface Parameter extends Style {
  name: string;
  in: Place;
  required: boolean;
  schema: unknown;
  description?: string;
  /** The document says that the value is several segments of the path. */
  spansSegments?: boolean;
}

export interface Media {
  type: string;
  schema: unknown;
  /** By field of a form: its style where one is given, and the media type of its part. */
  encoding: Map<string, { style?: Style; contentType?: string }>;
}

export interface Operation {
  parameters: Parameter[];
  body?: { required: boolean; description?: string; media: Media[] };
}

const SEPARATORS: Record<string, string> = { ssv: " ", spaceDelimited: " ", pipes: "|", pipeDelimited: "|", tsv: "\t" };
const FORM = "application/x-www-form-urlencoded";
const MULTIPART = "multipart/form-data";

function styleOf(written: JsonObject, place: unknown, isSwagger: boolean): Style {
  const usual = place === "path" || place === "header" ? "simple" : "form";
  const style = textAt(written.style) ?? usual;
  const separator = SEPARATORS[String(written.collectionFormat ?? style)];
  if (isSwagger) return { style: usual, explode: written.collectionFormat === "multi", separator };
  const explode = typeof written.explode === "boolean" ? written.explode : style === "form";
  return { style, explode, separator, allowReserved: written.allowReserved === true };
}

function mediaOf(content: unknown): Media[] {
  return Object.entries(objectAt(content)).map(([type, written]) => {
    const encoding: Media["encoding"] = new Map();
    for (const [field, how] of Object.entries(objectAt(objectAt(written).encoding))) {
      if (!isObject(how)) continue;
      const styled = (how.style ?? how.explode ?? how.allowReserved) !== undefined;
      encoding.set(field, {
        style: styled ? styleOf(how, "query", false) : undefined,
        contentType: textAt(how.contentType),
      });
    }
    return { type, schema: objectAt(written).schema, encoding };
  });
}

function parameterOf(written: JsonObject, isSwagger: boolean): Parameter {
  const [media] = mediaOf(written.content);
  const { name, in: place, description, required } = written;
  return {
    name: String(name),
    in: place as Place,
    required: required === true || place === "path",
    schema: written.schema ?? media?.schema ?? written,
    description: textAt(description),
    spansSegments: Boolean(written.allowReserved || written["x-multi-segment"] || written["x-ms-skip-url-encoding"]),
    ...styleOf(written, place, isSwagger),
    ...(media?.type.includes("json") && { style: "json" }),
  };
}

function swaggerBody(parameters: JsonObject[], consumes: string[]): Operation["body"] {
  const whole = parameters.find((parameter) => parameter.in === "body");
  if (whole) {
    const types = consumes.length > 0 ? consumes : ["application/json"];
    const media = types.map((type) => ({ type, schema: whole.schema, encoding: new Map() }));
    return { required: whole.required === true, description: textAt(whole.description), media };
  }
  const fields = parameters.filter((parameter) => parameter.in === "formData");
  if (fields.length === 0) return undefined;
  const hasFile = fields.some((field) => field.type === "file" || objectAt(field.items).type === "file");
  const type = hasFile || (consumes.includes(MULTIPART) && !consumes.includes(FORM)) ? MULTIPART : FORM;
  const required = fields.filter((field) => field.required === true).map((field) => field.name);
  const properties = Object.fromEntries(fields.map((field) => [field.name, field]));
  const lists = fields.filter((field) => field.type === "array" && !objectAt(field.items).format);
  const encoding = new Map(lists.map((field) => [String(field.name), { style: styleOf(field, "query", true) }]));
  const schema = { type: "object", properties, required, additionalProperties: false };
  return { required: required.length > 0, media: [{ type, schema, encoding }] };
}

function locate(document: Document, method: string, path: string) {
  const item = document.follow(document.follow(document.root.paths)[path]);
  return { item, operation: document.follow(operationAt(item, method)) };
}

/** Throws `Unusable` when a reference that it needs leads nowhere. */
export function readOperation(document: Document, method: string, path: string): Operation {
  const { item, operation } = locate(document, method, path);
  const merged = new Map<string, JsonObject>();
  for (const written of [...listOf(item.parameters), ...listOf(operation.parameters)]) {
    const parameter = document.follow(written);
    const name = parameter.in === "header" ? String(parameter.name).toLowerCase() : parameter.name;
    if (parameter.name !== undefined || parameter.in === "body") merged.set(`${parameter.in} ${name}`, parameter);
  }
  const all = [...merged.values()];
  const parameters = all
    .filter((parameter) => /^(path|query|header|cookie)$/.test(String(parameter.in)))
    .map((parameter) => parameterOf(parameter, document.isSwagger));
  const { content: given, schema, required, description } = document.follow(operation.requestBody);
  // A body with no media type is a slip, and calling without it would send an empty write.
  const content = given ?? ((schema || required === true) && { "application/json": { schema } });
  const body = content
    ? { required: required === true, description: textAt(description), media: mediaOf(content) }
    : swaggerBody(all, listOf(operation.consumes ?? document.root.consumes).map(String));
  return { parameters, body };
}

/** By status, the media types of each reply that is described; none for a reply with no content. Throws `Unusable`. */
export function readReplies(document: Document, method: string, path: string): Map<string, Media[]> {
  const { operation } = locate(document, method, path);
  const produces = listOf(operation.produces ?? document.root.produces).map(String);
  const replies = new Map<string, Media[]>();
  for (const [status, written] of Object.entries(objectAt(operation.responses))) {
    if (!/^([23]|default)/.test(status)) continue;
    const { content, schema } = document.follow(written);
    const types = schema === undefined ? [] : produces.length > 0 ? produces : ["application/json"];
    const media = content ? mediaOf(content) : types.map((type) => ({ type, schema, encoding: new Map() }));
    replies.set(status.toUpperCase(), media);
  }
  return replies;
}
