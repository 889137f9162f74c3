// Text for terminals. Much of it comes from tools, so no control character is ever written as it came: `paint`
// leaves marks that a tool cannot forge, and `writeLine` strips everything else before turning them into colour.

import { stripVTControlCharacters } from "node:util";
import { stringifyJson } from "../../core/json.ts";
import { reserveStdout } from "../stdout.ts";
import { HIDDEN, visibleJson } from "../visible.ts";

const STYLES = { bold: [1, 22], dim: [2, 22], red: [31, 39], green: [32, 39], yellow: [33, 39], cyan: [36, 39] };
export type Style = keyof typeof STYLES;

const MARK = `\0${Math.random().toString(36).slice(2)}:`;
const MARKS = new RegExp(`${MARK}(\\d+);`);
const WIDE = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}\u3000-\u303f\uff01-\uff60]/u;

export function paint(style: Style, text: string): string {
  const [on, off] = STYLES[style];
  return text && `${MARK}${on};${text}${MARK}${off};`;
}

function render(text: string, colour: boolean): string {
  const code = (number: string) => (colour ? `\x1b[${number}m` : "");
  const parts = text.split(MARKS);
  return parts.map((part, at) => (at % 2 ? code(part) : stripVTControlCharacters(part).replace(HIDDEN, ""))).join("");
}

/** Coloured on a terminal only, and there not under NO_COLOR. */
export function writeLine(name: "stdout" | "stderr", text: string): void {
  const stream = name === "stdout" ? reserveStdout() : process.stderr;
  const colour = process[name].isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb";
  stream.write(`${render(text, colour)}\n`);
}

/** Replaces the line that the cursor is on, on standard error. */
export function rewriteLine(text: string): void {
  process.stderr.write(`\r\x1b[2K${render(text, false)}`);
}

export const prettyJson = (value: unknown) => visibleJson(stringifyJson(value, 2));

const columnsOf = (character: string) => (WIDE.test(character) ? 2 : /\p{M}/u.test(character) ? 0 : 1);

function widthOf(text: string): number {
  const plain = render(text, false);
  return /^[ -~]*$/.test(plain) ? plain.length : [...plain].reduce((sum, one) => sum + columnsOf(one), 0);
}

/** Text on one line of at most `width` columns. What has to be cut loses its colour. */
export function clip(text: string, width: number): string {
  const line = text.replace(/\s+/g, " ").trim();
  if (widthOf(line) <= width) return line;
  let kept = "";
  let used = 1;
  for (const character of render(line, false)) {
    used += columnsOf(character);
    if (used > width) break;
    kept += character;
  }
  return `${kept}…`;
}

/** Aligned columns, one line a row. On a terminal the last column is cut to fit. */
export function table(rows: readonly (readonly string[])[], headings?: readonly string[]): string {
  const head = headings ? [headings.map((heading) => paint("dim", heading.toUpperCase()))] : [];
  const all = [...head, ...rows].map((row) => row.map((cell) => cell.replace(/[\t\n]+/g, " ")));
  const widths = (all[0] ?? []).slice(0, -1).map((_, at) => {
    return all.reduce((widest, row) => Math.max(widest, widthOf(row[at] ?? "")), 0) + 2;
  });
  const room = (process.stdout.columns || Number.POSITIVE_INFINITY) - widths.reduce((sum, width) => sum + width, 0);
  const fit = (cell: string, at: number) => {
    const width = widths[at];
    return width === undefined ? clip(cell, Math.max(room, 30)) : cell + " ".repeat(width - widthOf(cell));
  };
  return all.map((row) => row.map(fit).join("").trimEnd()).join("\n");
}

export const indent = (text: string, by = 2) => text.replace(/^(?=.)/gm, " ".repeat(by));

/** Labelled values, one under another. Those with no value are left out. */
export function fields(values: Record<string, string | number | undefined | false>): string {
  const given = Object.entries(values).filter(([, value]) => value || value === 0);
  const width = Math.max(0, ...given.map(([label]) => label.length)) + 2;
  const line = (label: string, value: string) => paint("dim", label.padEnd(width)) + indent(value, width).trimStart();
  return given.map(([label, value]) => line(label, String(value))).join("\n");
}

/** Paragraphs with an empty line between them. Empty ones are left out. */
export const sections = (...parts: (string | undefined | false)[]) => parts.filter(Boolean).join("\n\n");

export const count = (amount: number, noun: string) =>
  `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
