// A plan in Markdown: optional front matter, a description, and steps that are `##` sections or a numbered list.

import { parse } from "yaml";
import { messageOf } from "../core/failure.ts";
import { isObject } from "../core/json.ts";

const FRONT_MATTER = /^\s*---[ \t]*\n([\s\S]*?\n)??---[ \t]*(?:\n|$)/;
const HEADING = /^ {0,3}(#{1,6})[ \t]+(?=\S)/;
const ITEM = /^ ?\d{1,3}[.)]\s+(.*)$/;
const NUMBER = /^(?:step\s+\d+\s*[.:)–—-]?|\d+[.:)])\s*/i;
const BOLD_NAME = /^\*\*([^*\n]+)\*\*[\s:.–—-]*(?=\S)/;

interface Line {
  text: string;
  number: number;
  /** A heading's level; 0 for any other line. */
  level: number;
  fenced: boolean;
}

function linesOf(body: string, first: number): Line[] {
  let fenced = false;
  return body.split("\n").map((text, index) => {
    if (/^\s*(```|~~~)/.test(text)) fenced = !fenced;
    return { text, number: first + index, fenced, level: fenced ? 0 : (HEADING.exec(text)?.[1]?.length ?? 0) };
  });
}

const titleOf = ({ text }: Line) => text.replace(HEADING, "").trim();
const joined = (lines: Line[]) =>
  lines
    .map(({ text }) => text)
    .join("\n")
    .trim();

function settingsIn(yaml = ""): Record<string, unknown> {
  let settings: unknown;
  try {
    settings = parse(yaml, { prettyErrors: false }) ?? {};
  } catch (error) {
    throw new Error(`its front matter is not YAML: ${messageOf(error)}.`);
  }
  if (!isObject(settings)) throw new Error("its front matter must be a map of settings, such as `order: flexible`.");
  if ("steps" in settings)
    throw new Error("write its steps below the front matter, as ## sections or a numbered list.");
  return settings;
}

/** Under a "Steps" heading, where there is one, are the steps; all else is about the plan. */
function divide(all: Line[]): { lines: Line[]; before: Line[]; after: Line[] } {
  const heading = all.find((line) => line.level > 0 && /^steps:?$/i.test(titleOf(line)));
  const titles = all.filter((line) => line.level === 1 && line !== heading);
  if (titles[1]) throw new Error(`line ${titles[1].number} is a second # title. Write each step as a ## section.`);
  const body = all.filter((line) => line !== titles[0]);
  if (!heading) return { lines: body, before: [], after: [] };
  const start = body.indexOf(heading) + 1;
  // A heading that follows it at once is the first step, whatever its level.
  const opening = body.slice(start).find(({ text }) => text.trim());
  const deepest = Math.min(heading.level, (opening?.level || 7) - 1);
  const found = body.findIndex(({ level }, index) => index >= start && level > 0 && level <= deepest);
  const end = found < 0 ? body.length : found;
  return { lines: body.slice(start, end), before: body.slice(0, start - 1), after: body.slice(end) };
}

/** Gives the plan as the config would have it, unchecked, and each step's line. Throws an Error that says what to mend. */
export function parseMarkdownPlan(source: string): { raw: unknown; lines: number[] } {
  // Comments go, and their lines stay, so that line numbers hold.
  const text = source
    .replace(/\r\n?/g, "\n")
    .replaceAll("\u00a0", " ")
    .replace(/<!--[\s\S]*?(?:-->|$)/g, (found) => found.replace(/./g, ""));
  const [front = "", yaml] = FRONT_MATTER.exec(text) ?? [];
  const settings = settingsIn(yaml);
  const { lines, before, after } = divide(linesOf(text.slice(front.length), front.split("\n").length));

  const top = Math.min(...new Set(lines.map(({ level }) => level || 7)));
  const begins = ({ level, fenced, text }: Line) => (top < 7 ? level === top : !fenced && ITEM.test(text));
  const starts = lines.flatMap((line, index) => (begins(line) ? index : []));
  if (starts.length === 0) throw new Error("it has no steps. Write each as a ## section, or in a numbered list.");

  const steps = starts.map((start, index) => {
    const [head, ...rest] = lines.slice(start, starts[index + 1]) as [Line, ...Line[]];
    if (top < 7) {
      const name = titleOf(head).replace(NUMBER, "") || titleOf(head);
      return { name, do: joined(rest) || name };
    }
    const words = [ITEM.exec(head.text)?.[1], ...rest.map(({ text }) => text.replace(/^ {1,4}/, ""))].join("\n").trim();
    const [bold = "", name] = BOLD_NAME.exec(words) ?? [];
    // Bold words are a name only where punctuation sets them apart from the sentence.
    return name && /[:.–—-]/.test(bold.slice(-4))
      ? { name: name.replace(/[:.]$/, ""), do: words.slice(bold.length) }
      : { do: words };
  });
  const lead = lines.slice(0, starts[0]);
  const stray = lead.find(({ fenced, text }) => !fenced && ITEM.test(text));
  if (stray) {
    const both = `line ${stray.number} begins a numbered list, and sections follow it, so either could be the steps.`;
    throw new Error(`${both} Put the steps under a "## Steps" heading.`);
  }
  const description =
    [settings.description, ...[before, lead, after].map(joined)].filter(Boolean).join("\n\n") || undefined;
  return { raw: { ...settings, description, steps }, lines: starts.map((start) => lines[start]?.number ?? 1) };
}
