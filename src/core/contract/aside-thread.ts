// The thread behind `checkAside`. It answers in the order in which it is asked.

import { parentPort } from "node:worker_threads";
import { messageOf } from "../failure.ts";
import type { JsonSchema } from "../operator.ts";
import type { Answer, Question } from "./aside.ts";
import { validatorFor } from "./validate.ts";

const MOST_COMPILED = 32;
const schemas = new Map<string, JsonSchema>();

function answer({ schema: text, value }: Question): Answer {
  try {
    const schema: JsonSchema = schemas.get(text) ?? JSON.parse(text);
    if (schemas.size >= MOST_COMPILED) schemas.clear();
    schemas.set(text, schema);
    return { issues: validatorFor(schema)(JSON.parse(value)).issues };
  } catch (error) {
    return { error: messageOf(error) };
  }
}

parentPort?.on("message", (question: Question) => parentPort?.postMessage(answer(question)));
