import * as z from "zod/v4";
import { defineOperator } from "../../../dist/index.js";

export default defineOperator({
  name: "echo",
  description: "Returns its text.",
  effect: "read",
  input: z.object({ text: z.string() }),
  run: ({ text }) => text,
});
