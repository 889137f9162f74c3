// The smaller tools that the manual's examples name. Each of these is a source of its own, under its prefix.

import { defineOperator } from "toolkernel";
import * as z from "zod";

const read = (name, input, result, output) =>
  defineOperator({
    name,
    description: `Stands for ${name}.`,
    effect: "read",
    input: z.object(input),
    output,
    run: () => result,
  });

const Found = z.object({ results: z.array(z.object({ id: z.string(), name: z.string(), email: z.string() })) });

export default [
  read("searchCrmCopy", { query: z.string(), state: z.string().optional() }, { results: [] }, Found),
  read("complete", { maxTokens: z.number() }, { usage: { total: 7 } }),
  read("lookup", { place: z.string() }, { country: "NO" }),
  read("lookupElsewhere", { place: z.string() }, { country: "NO" }),
  read("list", {}, { systems: ["mail"] }),
  defineOperator({ name: "revoke", description: "Revokes access.", run: () => ({ revoked: true }) }),
];
