// An outcome as the result of `tools/call`.

import { checkAside } from "../../core/contract/aside.ts";
import { isObject, type JsonObject, parseJson, stringifyJson } from "../../core/json.ts";
import { MISSING_CAPABILITY, STATELESS_VERSION, URL_ELICITATION_REQUIRED } from "../../core/mcp-words.ts";
import type { Listing } from "../../core/operator.ts";
import type { ContentBlock, Ok, Outcome } from "../../core/outcome.ts";
import { dataText, outcomeNotes, outcomeText } from "../outcome-text.ts";
import { RpcError } from "./protocol.ts";
import { outputSchema } from "./tool-list.ts";

const OUTCOME_KEY = "toolkernel/outcome";
const OFF_SCHEMA =
  "The call succeeded, so do not repeat it. It is marked as an error only because this result does not fit the tool's output schema.";

const text = (words: string): ContentBlock => ({ type: "text", text: words });

/** The outcome without what the result already carries. */
export function outcomeMeta(outcome: Outcome): JsonObject {
  const { status, id, replayed, servedBy, warnings } = outcome;
  const meta: JsonObject = { status, id, replayed, servedBy, warnings };
  if (outcome.status === "ok") {
    meta.empty = outcome.empty || undefined;
    meta.cut = outcome.cut;
  } else if (outcome.status === "pending") meta.reason = outcome.reason;
  else meta.error = outcome.error;
  return { [OUTCOME_KEY]: meta };
}

/** A client refuses a whole result for a kind of block that its revision does not have. */
function forVersion(block: ContentBlock, version: string): ContentBlock {
  if (block.type === "resource_link") return text(`Resource ${block.name}: ${block.uri}`);
  return block.type === "audio" && version < "2025-03-26" ? text("(Audio, which this client cannot take.)") : block;
}

/** Whether a client that checks the data, as it arrives, would refuse it. */
async function departs(data: unknown, schema: JsonObject): Promise<boolean> {
  try {
    const fits = async (value: unknown) => !(await checkAside(schema, value)).issues;
    return !(await fits(data)) && !(await fits(parseJson(stringifyJson(data))));
  } catch {
    // A schema that cannot be compiled says nothing about the data.
    return false;
  }
}

function okResult(outcome: Ok, listing: Listing | undefined, version: string): JsonObject | Promise<JsonObject> {
  const { data, content: own } = outcome;
  const schema = listing && outputSchema(listing, version);
  let content = own && (own.length > 0 || !outcome.structured) ? own : [text(dataText(outcome))];
  if (version < "2025-06-18") content = content.map((block) => forVersion(block, version));
  const notes = outcomeNotes(outcome);
  if (notes) content = [...content, text(notes)];
  const _meta = outcome.meta ? { ...outcome.meta, ...outcomeMeta(outcome) } : outcomeMeta(outcome);

  if (!schema && !outcome.structured) return { content, _meta };
  const structuredContent = version === STATELESS_VERSION || isObject(data) ? data : { result: data };
  const result = { content, structuredContent, _meta };
  // A client throws away a success that does not fit the listed schema, and the model would then repeat a write that
  // has happened. An error is the one kind of result that it hands on unchecked.
  const doubtful =
    outcome.cut || outcome.warnings || outcome.servedBy || outcome.replayed || listing?.effect === "write";
  if (!schema || !doubtful) return result;
  return departs(data, schema).then((off) =>
    off ? { content: [...content, text(OFF_SCHEMA)], isError: true, _meta } : result,
  );
}

/** Two errors of an upstream server are for the client program, which can mend them, and not for its model. */
export function raiseForClient(outcome: Outcome, stateless: boolean): void {
  if (outcome.status !== "failed") return;
  const { code, data } = outcome.error.details ?? {};
  const known = stateless ? MISSING_CAPABILITY : URL_ELICITATION_REQUIRED;
  if (code !== known || !isObject(data)) return;
  throw new RpcError(known, outcome.error.message, { data, status: stateless ? 400 : 200 });
}

export function toolResult(
  outcome: Outcome,
  listing: Listing | undefined,
  version: string,
): JsonObject | Promise<JsonObject> {
  if (outcome.status === "ok") return okResult(outcome, listing, version);
  const words = outcomeText(outcome);
  const own = (outcome.status === "failed" && outcome.content) || [];
  const unsaid = own.filter((block) => block.text === undefined || !words.includes(block.text));
  return { content: [text(words), ...unsaid], isError: true, _meta: outcomeMeta(outcome) };
}
