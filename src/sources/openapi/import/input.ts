// What a caller gives: the parameters by name, and the request body as `body`. A parameter that carries a
// credential, or that could send the request elsewhere, is not among them.

import type { JsonObject } from "../../../core/json.ts";
import { textAt } from "../document/document.ts";
import type { Definitions } from "./definitions.ts";
import { type Body, bodiesOf } from "./media.ts";
import type { Operation, Parameter } from "./operation.ts";

/** Each as `place name`, with the name in lower case. */
export type Reserved = ReadonlySet<string>;

export interface Argument extends Parameter {
  /** Its name in the input. */
  key: string;
  /** The document shows a value of it that holds a slash. */
  showsSlash: boolean;
}

export interface Input {
  schema: JsonObject;
  /** About the length of its JSON. */
  size: number;
  arguments: Argument[];
  bodies: Body[];
  bodyRequired: boolean;
}

const OWN_HEADER =
  /^(accept|accept-encoding|authorization|connection|content-(encoding|length|type)|expect|forwarded|host|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|x-forwarded-(host|port|prefix|proto|server)|x-(http-)?method(-override)?|x-(original|rewrite)-ur[il])$/;
const NOT_EMPTY = new Map<unknown, string>([
  ["string", "minLength"],
  ["array", "minItems"],
  ["object", "minProperties"],
]);
const CONTENT_TYPE = "The media type, for a body whose shape fits several. By default the first.";
/** The length of an input schema with nothing in it. */
const FRAME = 62;
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;

/** `{name}`, or one that stands for several segments: `{+name}`, `{*name}`, `{name+}` or `{name*}`. */
export const VARIABLE = /\{([+*]?)([^{}]+?)([+*]?)\}/g;

function isOffered({ in: place, name }: Parameter, reserved: Reserved): boolean {
  const lower = name.toLowerCase();
  if (place === "header" && (OWN_HEADER.test(lower) || !HEADER_NAME.test(name))) return false;
  return !reserved.has(`${place} ${lower}`);
}

/** The path's own variables decide: documents both forget them and describe ones that are not there. */
function pathParameters(path: string, described: Parameter[]): Parameter[] {
  const found = new Map<string, Parameter>();
  for (const [whole, before, name = "", after] of path.matchAll(VARIABLE)) {
    const known = described.find((one) => one.in === "path" && (one.name === name || one.name === whole.slice(1, -1)));
    const plain = { in: "path", required: true, schema: { type: "string" }, style: "simple", explode: false } as const;
    const isLastPath = /path$/i.test(name) && path.endsWith(`/${whole}`);
    found.set(name, {
      ...plain,
      ...known,
      name,
      spansSegments: Boolean(known?.spansSegments || before || after || isLastPath),
    });
  }
  return [...found.values()];
}

const showsSlash = ({ format, enum: values, examples, default: usual }: JsonObject) =>
  /^ur[il]/.test(String(format)) || [values, examples, usual].flat().some((value) => textAt(value)?.includes("/"));

const holdsNothing = ({ schema }: Body) =>
  schema.additionalProperties === false &&
  Object.keys(schema.properties ?? {}).length === 0 &&
  !schema.patternProperties;

/** The schema of a body that can be sent in these ways, and the media types that its shape cannot choose between. */
function shapeOf(bodies: Body[]): { schema: JsonObject | undefined; ambiguous: string[] } {
  if (bodies.length === 1) return { schema: bodies[0]?.schema, ambiguous: [] };
  const texts = bodies.map(({ schema }) => JSON.stringify(schema));
  const shapes = bodies.filter((_, at) => texts.indexOf(texts[at] as string) === at).map(({ schema }) => schema);
  const isRaw = ({ kind }: Body) => kind === "text" || kind === "binary";
  const resembles = (body: Body, at: number) =>
    bodies.some((other, place) => place !== at && (texts[place] === texts[at] || (isRaw(body) && isRaw(other))));
  return {
    schema: shapes.length > 1 ? { anyOf: shapes } : shapes[0],
    ambiguous: bodies.filter(resembles).map(({ type }) => type),
  };
}

export function inputOf(path: string, operation: Operation, definitions: Definitions, reserved: Reserved): Input {
  const bodyRequired = operation.body?.required ?? false;
  const bodies = bodiesOf(operation.body?.media ?? [], definitions).filter(
    (body) => bodyRequired || !holdsNothing(body),
  );
  const taken = new Set([
    "__proto__",
    ...(bodies.length > 0 ? ["body"] : []),
    ...(bodies.length > 1 ? ["contentType"] : []),
  ]);
  const properties: JsonObject = {};
  const required: string[] = [];
  const uses = new Set<string>();
  let size = FRAME + Math.max(0, ...bodies.map((body) => body.size));
  const others = operation.parameters.filter((parameter) => parameter.in !== "path" && isOffered(parameter, reserved));
  const list = [...pathParameters(path, operation.parameters), ...others].map((parameter): Argument => {
    let key = parameter.name;
    while (taken.has(key)) key += `_${parameter.in}`;
    taken.add(key);
    const { schema, uses: own, size: length } = definitions.convert(parameter.schema);
    size += key.length + 4 + length + (schema.description ? 0 : (parameter.description?.length ?? 0));
    for (const reference of own) uses.add(reference);
    const { description } = parameter;
    const filled = parameter.in === "path" && NOT_EMPTY.get(schema.type);
    properties[key] = {
      ...schema,
      ...(filled && !schema[filled] && !schema.enum && { [filled]: 1 }),
      ...(description && { description }),
    };
    if (parameter.required) required.push(key);
    return { ...parameter, key, showsSlash: parameter.in === "path" && showsSlash(schema) };
  });
  if (bodies.length > 0) {
    const { schema, ambiguous } = shapeOf(bodies);
    const description = operation.body?.description;
    properties.body = { ...schema, ...(description && { description }) };
    for (const body of bodies) for (const reference of body.uses) uses.add(reference);
    if (bodyRequired) required.push("body");
    if (ambiguous.length > 0) properties.contentType = { type: "string", enum: ambiguous, description: CONTENT_TYPE };
  }
  const own = { type: "object", properties, ...(required.length > 0 && { required }), additionalProperties: false };
  const { defs, size: more } = definitions.closure(uses);
  const schema = more > 0 ? { ...own, $defs: defs } : own;
  return { schema, size: size + more, arguments: list, bodies, bodyRequired };
}
