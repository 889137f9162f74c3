// A result that is too large to send. The caller gets its beginning, in its own shape so that it still fits its
// schema, and the whole is kept, encrypted, for that caller to read a page at a time.

import { RequestError } from "../../core/failure.ts";
import { isObject, keepExact, stringifyJson, textOf } from "../../core/json.ts";
import type { Ok, Outcome } from "../../core/outcome.ts";
import { table } from "../../core/records.ts";
import { formatSize } from "../../core/units.ts";
import type { ResultPage } from "../api.ts";
import type { Caller } from "../policy/caller.ts";
import type { Runtime } from "../runtime.ts";

const pageTable = table<{ agent: string; worker?: string; pages: number; text: string }>("page");
const KEPT_MS = 86_400_000;
/** Other calls go on between commits. */
const PAGES_IN_A_COMMIT = 16;
/** A character can take six bytes as JSON, and a page is sent as both text and data. */
const CHARACTERS_PER_BYTE = 1 / 14;

/** Keeps about `room.left` characters of a value: strings and lists lose their ends, and objects keep their keys. */
function shrink(value: unknown, room: { left: number }): unknown {
  if (typeof value === "string") {
    const kept = value.slice(0, Math.max(room.left, 40));
    room.left -= kept.length + 3;
    return kept === value ? value : `${kept.toWellFormed()}…`;
  }
  room.left -= 8;
  if (Array.isArray(value)) {
    const kept: unknown[] = [];
    for (let index = 0; index < value.length && room.left > 0; index++) kept.push(shrink(value[index], room));
    return keepExact(value, kept);
  }
  if (!isObject(value)) return value;
  const kept: [string, unknown][] = [];
  for (const [key, item] of Object.entries(value)) {
    if (room.left < -2000) break;
    room.left -= key.length;
    kept.push([key, shrink(item, room)]);
  }
  return keepExact(value, Object.fromEntries(kept));
}

function split(text: string, length: number): string[] {
  const pages: string[] = [];
  for (let start = 0; start < text.length; ) {
    const splitsPair = (text.codePointAt(start + length - 1) ?? 0) > 0xffff;
    const end = start + length + (splitsPair ? 1 : 0);
    pages.push(text.slice(start, end));
    start = end;
  }
  return pages;
}

const proseOf = ({ text, resource }: { text?: unknown; resource?: unknown }) => {
  const words = text ?? (isObject(resource) ? resource.text : undefined);
  return typeof words === "string" ? words : undefined;
};

async function cutResult(runtime: Runtime, caller: Caller, outcome: Ok, data: string, prose: string[]): Promise<Ok> {
  const length = Math.ceil(runtime.settings.limits.result * CHARACTERS_PER_BYTE);
  const others = outcome.structured ? prose.filter((text) => text.length > data.length * 2) : [];
  const whole =
    outcome.content && !outcome.structured && prose.length > 1 ? prose.join("\n") : [data, ...others].join("\n");
  const pages = split(prose.length === 1 && !outcome.structured ? (prose[0] ?? whole) : whole, length);
  const owner = { agent: caller.name, worker: caller.worker, pages: pages.length };
  for (let first = 0; first < pages.length; first += PAGES_IN_A_COMMIT) {
    const sealed = pages.slice(first, first + PAGES_IN_A_COMMIT).map((page) => runtime.vault.seal(page));
    await runtime.store.transact((tx) => {
      for (const [index, text] of sealed.entries())
        tx.put(pageTable, `${outcome.id}/${first + index + 1}`, { ...owner, text }, tx.now + KEPT_MS);
    });
  }
  const bytes = pages.reduce((sum, page) => sum + Buffer.byteLength(page), 0);
  const warning = `This result is ${formatSize(bytes)} and has been cut: what is here is only its beginning. Read all of it with toolkernel_page, with the id ${outcome.id} and pages 1 to ${pages.length}.`;
  const media = outcome.content?.filter((block) => proseOf(block) === undefined);
  return {
    ...outcome,
    data: shrink(outcome.data, { left: length }),
    ...(media && { content: [{ type: "text", text: pages[0] ?? "" }, ...media] }),
    cut: { bytes, pages: pages.length },
    warnings: [...(outcome.warnings ?? []), warning],
  };
}

/** As JSON. A part is often the one before it again. */
function bytesOf(parts: readonly string[]): number {
  let last = 0;
  return parts.reduce((sum, part, at) => {
    if (part !== parts[at - 1]) last = Buffer.byteLength(JSON.stringify(part));
    return sum + last;
  }, 0);
}

/** `text` is the outcome's data as text, where that is at hand. Images and audio are not counted, and never cut. */
export function withinLimit(
  runtime: Runtime,
  caller: Caller,
  outcome: Outcome,
  text?: string,
): Outcome | Promise<Outcome> {
  const limit = runtime.settings.limits.result;
  if (outcome.status === "failed" && stringifyJson([outcome.partial, outcome.content]).length > limit / 2) {
    const room = () => ({ left: limit * CHARACTERS_PER_BYTE });
    const warnings = [...(outcome.warnings ?? []), "What came with this error was too large, and has been cut."];
    return { ...outcome, partial: shrink(outcome.partial, room()), content: undefined, warnings };
  }
  if (outcome.status !== "ok") return outcome;
  const data = text ?? textOf(outcome.data);
  const prose = outcome.content?.flatMap((block) => proseOf(block) ?? []) ?? [];
  // A reply carries a result twice: as data, and as text.
  const parts = outcome.content ? [data, ...prose] : [data, data];
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  if (length * 4 <= limit) return outcome;
  const fits = length <= limit && bytesOf(parts) <= limit;
  return fits ? outcome : cutResult(runtime, caller, outcome, data, prose);
}

export async function readPage(
  { store, vault }: Runtime,
  caller: Caller,
  id: string,
  page: number,
): Promise<ResultPage> {
  const found = await store.get(pageTable, `${id}/${page}`);
  if (found && caller.owns(found)) return { text: vault.open(found.text), page, pages: found.pages };
  const first = await store.get(pageTable, `${id}/1`);
  if (first && caller.owns(first))
    throw new RequestError("invalid_input", `That result has pages 1 to ${first.pages}.`);
  throw new RequestError("not_found", "You have no cut result with that id. Its pages are kept for a day.");
}
