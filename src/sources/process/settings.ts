// What a child process is given. YAML reads `PORT: 8080` as a number, and the child gets it as text.

import * as z from "zod";

export const word = z.union([z.string(), z.number(), z.boolean()], "expected text").transform(String);

export const environment = z
  .record(z.string(), word)
  .default({})
  .describe("Its environment, beside PATH, HOME and the like. Nothing else is inherited.");
