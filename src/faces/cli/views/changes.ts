// A changed contract, field by field, with who it touches.

import type { Difference } from "../../../kernel/contracts/difference.ts";
import type { ContractChange } from "../../../review/changes.ts";
import { visibleJson } from "../../visible.ts";
import { indent, paint, type Style } from "../terminal.ts";

const STYLES: Record<ContractChange["class"], Style> = {
  breaking: "red",
  removed: "red",
  loosened: "yellow",
  reworded: "yellow",
  added: "green",
  compatible: "green",
};

/** Wording is shown whole and with its hidden characters, since it is what a model will be given. */
function differenceText({ class: kind, path, message, before, after }: Difference): string {
  const quoted = (mark: string, value: unknown) =>
    value === undefined ? [] : indent(`${mark} ${visibleJson(JSON.stringify(value))}`, 12);
  return [`${paint(STYLES[kind], kind.padEnd(10))}  ${path} ${message}`, quoted("-", before), quoted("+", after)]
    .flat()
    .join("\n");
}

export function changeText(change: ContractChange): string {
  const { operator, class: kind, held, digest, differences, consumers, breaks } = change;
  const lines = [
    ...differences.map(differenceText),
    ...(consumers.length > 0 ? [`${paint("dim", "used by")}     ${consumers.map(({ name }) => name).join(", ")}`] : []),
    ...breaks.map(({ consumer, message }) => `${paint("red", "breaks")}      ${consumer}: ${message}`),
  ];
  const heading = `${paint("bold", operator)}  ${paint(STYLES[kind], kind + (held ? ", held" : ""))}`;
  return [
    kind === "removed" ? heading : `${heading}  ${paint("dim", digest)}`,
    ...lines.map((line) => indent(line)),
  ].join("\n");
}
