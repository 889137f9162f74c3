// The config's `review`: which rules `check` leaves out, and the inputs that `test` starts from.

import * as z from "zod";

const text = z.string().min(1);

export const reviewSettings = z
  .strictObject({
    off: z
      .array(z.union([text, z.strictObject({ rule: text, match: text })]))
      .default([])
      .describe("Rules that `check` leaves out: everywhere, or for the operators that `match` names."),
    inputs: z
      .record(text, z.record(z.string(), z.unknown()))
      .default({})
      .describe("For an operator, a real input that `test` varies, where a made-up one would find nothing."),
  })
  .prefault({});

export type ReviewSettings = z.output<typeof reviewSettings>;
