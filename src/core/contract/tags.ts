// A union whose branches each fix one field, such as `kind`. A value need only be tried against the branches that its
// field names, so the hundreds of others are never compiled.

import { isObject } from "../json.ts";
import type { JsonSchema } from "../operator.ts";
import { listOf, propertiesOf, resolvePointer } from "./schema.ts";

export interface Tags {
  field: string;
  /** For each text that the field may hold, the branches that allow it. */
  branches: Map<string, JsonSchema[]>;
}

/** Beside a reference, the older drafts ignore every keyword. */
const plain = (schema: unknown) => (isObject(schema) && schema.$ref === undefined ? schema : {});

function textsOf(schema: unknown): string[] {
  const node = plain(schema);
  const allowed = "const" in node ? [node.const] : listOf(node.enum);
  return allowed.every((each) => typeof each === "string") ? [...new Set(allowed)] : [];
}

export function tagsOf(root: JsonSchema, union: readonly JsonSchema[]): Tags | undefined {
  const fields = union.map((branch) =>
    propertiesOf(
      plain(isObject(branch) && typeof branch.$ref === "string" ? resolvePointer(root, branch.$ref) : branch),
    ),
  );
  let best: Tags | undefined;
  for (const field of Object.keys(fields[0] ?? {})) {
    if (!fields.every((each) => textsOf(each[field]).length > 0)) continue;
    const branches = new Map<string, JsonSchema[]>();
    for (const [at, branch] of union.entries()) {
      for (const text of textsOf(fields[at]?.[field])) branches.get(text)?.push(branch) ?? branches.set(text, [branch]);
    }
    if (branches.size > (best?.branches.size ?? 1)) best = { field, branches };
  }
  return best;
}
