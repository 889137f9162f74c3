// A program as a Mermaid flowchart. An arrow means "waits for", so steps with no path between them run together.

import type { Program, Step } from "./program.ts";
import type { StepSettings } from "./settings.ts";

/** Mermaid reads `#34;` as that character, and nothing else in a label as markup. */
const plain = (text: string) => text.replace(/\s+/g, " ").replace(/["#&<>`|%]/g, (mark) => `#${mark.charCodeAt(0)};`);
const label = (...lines: unknown[]) =>
  `"${lines
    .filter((line) => typeof line === "string")
    .map(plain)
    .join("<br/>")}"`;

function box(node: string, { callee, retries, next }: Step, { id, when, forEach, expect }: StepSettings): string {
  const text = label(
    id === callee.name ? id : `${id}: ${callee.name}`,
    when && `when ${when}`,
    forEach && `for each of ${typeof forEach === "string" ? forEach : `${forEach.length} items`}`,
    expect && `expect ${expect}`,
    retries > 0 && `retry ${retries}`,
    next === "skip" && "skip on error",
  );
  return callee.writes ? `${node}[[${text}]]` : `${node}[${text}]`;
}

export interface OutlineStep {
  id: string;
  call: string;
  /** The ids of the steps that must end first. */
  after: string[];
}

/** The same graph, for those who draw it themselves. */
export const outline = ({ steps }: Program): OutlineStep[] =>
  steps.map(({ id, callee, waitsFor }) => ({
    id,
    call: callee.name,
    after: waitsFor.flatMap((at) => steps[at]?.id ?? []),
  }));

export function mermaid({ steps, recipe }: Program): string {
  const lines = ["input([input])"];
  for (const [position, step] of steps.entries()) {
    const node = `s${position}`;
    lines.push(box(node, step, recipe.steps[position] as StepSettings));
    const sources = step.waitsFor.length > 0 ? step.waitsFor.map((earlier) => `s${earlier}`) : ["input"];
    lines.push(...sources.map((source) => `${source} --> ${node}`));
    if (step.handler) lines.push(`${node} -. error .-> h${position}[${label(step.handler.callee.name)}]`);
    if (!steps.some(({ waitsFor }) => waitsFor.includes(position))) lines.push(`${node} --> result([result])`);
  }
  return `flowchart TD\n${lines.map((line) => `  ${line}\n`).join("")}`;
}
