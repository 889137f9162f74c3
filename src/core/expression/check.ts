// Checks one expression of the config against the schemas of what it reads, before any call depends on it.

import { shapeOf } from "../contract/shape/read.ts";
import { toSchema } from "../contract/shape/write.ts";
import { messageOf } from "../failure.ts";
import type { JsonSchema } from "../operator.ts";
import { sentence } from "../text/phrases.ts";
import { Inference } from "./infer.ts";
import { parseSource } from "./template.ts";

/**
 * `schemas` has a key for each variable, undefined where nothing is known of it. `problems` are what cannot work
 * whatever the data; reading an optional field is not one. With `kind`, a result that cannot be of it is.
 */
export function checkExpression(
  source: string,
  schemas: Record<string, JsonSchema | undefined>,
  kind?: "boolean" | "number" | "array",
): { type: JsonSchema; problems: string[] } {
  try {
    const node = parseSource(source, Object.keys(schemas));
    const shapes = Object.entries(schemas).map(([name, schema]) => [name, shapeOf(schema)]);
    const inference = new Inference(Object.fromEntries(shapes));
    const shape = kind ? inference.need(node, [], kind) : inference.need(node, []);
    return { type: toSchema(shape), problems: [...inference.problems.keys()].map(sentence) };
  } catch (error) {
    return { type: {}, problems: [messageOf(error)] };
  }
}
