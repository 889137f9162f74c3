// A contract from outside, made fit to offer. One broken schema can make a client refuse the whole list of tools,
// so slips are mended here, and a tool whose schema has no plain meaning is withheld. Nothing is compiled.

import { messageOf } from "../failure.ts";
import { isObject, type JsonObject, nestsDeeperThan } from "../json.ts";
import type { Contract, Hints } from "../operator.ts";
import { mendNode } from "./mend.ts";
import { draftOf, isPointer, mapSubschemas, resolvePointer, typesOf } from "./schema.ts";

const DEEPEST = 200;

function repairSchema(root: unknown, side: string): JsonObject {
  if (!isObject(root)) throw new Error(`its ${side} schema is not an object`);
  if (nestsDeeperThan(root, DEEPEST)) throw new Error(`its ${side} schema nests more than ${DEEPEST} deep`);
  const draft = draftOf(root);
  const path: string[] = [];
  const refs: { ref: string; resource: JsonObject }[] = [];
  const ids: string[] = [];

  const visit = (original: JsonObject, outer: JsonObject): JsonObject => {
    const node = mendNode(original, draft);
    const id = draft === 4 ? node.id : node.$id;
    if (typeof id === "string") ids.push(id);
    for (const anchor of [node.$anchor, node.$dynamicAnchor]) if (anchor) ids.push(`#${anchor}`);
    const resource = typeof id === "string" && !id.startsWith("#") ? node : outer;
    if (typeof node.$ref === "string") refs.push({ ref: node.$ref, resource });
    return mapSubschemas(node, (child, keyword, key) => {
      path.push(key === undefined ? keyword : `${keyword}/${key}`);
      const mended = visit(child, resource);
      path.pop();
      return mended;
    });
  };

  let schema: JsonObject;
  try {
    schema = visit(root, root);
  } catch (error) {
    throw new Error(`its ${side} schema is invalid at /${path.join("/").slice(0, 200)}: ${messageOf(error)}`);
  }
  const lastPart = (uri: string) => uri.replace(/#$/, "").split("/").pop();
  const named = new Set(ids.map(lastPart));
  for (const { ref, resource } of refs) {
    const [document = ""] = ref.split("#");
    const found = isPointer(ref)
      ? (resolvePointer(resource, ref) ?? resolvePointer(schema, ref)) !== undefined
      : named.has(lastPart(document || ref)) || /^https?:\/\/json-schema\.org\//.test(ref);
    if (found) continue;
    const why = document ? "is outside it, and is never fetched" : "it does not define";
    throw new Error(`its ${side} schema refers to ${ref.slice(0, 200)}, which ${why}`);
  }
  return schema;
}

function repairInput(written: unknown): JsonObject {
  const input = repairSchema(written === true ? {} : (written ?? {}), "input");
  if (input.type === "object") return input;
  const types = typesOf(input);
  if (types.length > 0 && !types.includes("object")) {
    throw new Error(`its input schema describes ${types.join(" or ")}, but a tool's arguments are an object`);
  }
  return { ...input, type: "object" };
}

/** A hint that is not true or false says nothing, and the operator is then treated with the most care. */
function repairHints(hints: unknown): Hints | undefined {
  if (!isObject(hints)) return undefined;
  const entries = Object.entries(hints);
  const sound = entries.filter(([name, value]) =>
    name.endsWith("Hint") ? typeof value === "boolean" : value !== null,
  );
  return sound.length === entries.length ? hints : Object.fromEntries(sound);
}

/** The fields of `contract` may be anything that a source sent. Sound schemas are kept as the same objects. */
export function repairContract(contract: Contract): { contract: Contract } | { reason: string } {
  try {
    const { description, input, output, hints: written, extras } = contract;
    const hints = repairHints(written);
    return {
      contract: {
        description: typeof description === "string" ? description : "",
        input: repairInput(input),
        ...(output && { output: repairSchema(output, "output") }),
        ...(hints && { hints }),
        ...(extras && { extras }),
      },
    };
  } catch (error) {
    return { reason: messageOf(error) };
  }
}
