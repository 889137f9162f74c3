// Results as JUnit XML, with a suite for each operator.

import { stringifyJson } from "../../core/json.ts";
import { groupBy } from "../rule.ts";
import type { CaseResult } from "./plan.ts";

/** XML cannot hold most control characters or half of a surrogate pair, even escaped. */
const xml = (text: string) =>
  text
    .replace(/[^\P{Cc}\t\n]|[\p{Cs}\ufffe\uffff]/gu, "\ufffd")
    .replace(/[<>&"\n\t]/g, (char) => `&#${char.charCodeAt(0)};`);

function totals(results: readonly CaseResult[]): string {
  const count = (status: string) => results.filter((result) => result.status === status).length;
  const seconds = results.reduce((sum, { durationMs }) => sum + durationMs, 0) / 1000;
  return `tests="${results.length}" failures="${count("failed")}" errors="0" skipped="${count("skipped")}" time="${seconds}"`;
}

function testCase({ operator, kind, name, status, message = "", input, durationMs }: CaseResult): string {
  const opening = `    <testcase classname="${xml(operator)}" name="${xml(`${kind}: ${name}`)}" time="${durationMs / 1000}"`;
  if (status === "passed") return `${opening}/>`;
  const detail =
    status === "skipped"
      ? `<skipped message="${xml(message)}"/>`
      : `<failure message="${xml(message)}">${input === undefined ? "" : xml(`Input: ${stringifyJson(input)}`)}</failure>`;
  return `${opening}>${detail}</testcase>`;
}

export function toJUnit(results: readonly CaseResult[]): string {
  const suites = Array.from(
    groupBy(results, ({ operator }) => operator),
    ([operator, cases]) =>
      [`  <testsuite name="${xml(operator)}" ${totals(cases)}>`, ...cases.map(testCase), "  </testsuite>"].join("\n"),
  );
  const opening = ['<?xml version="1.0" encoding="UTF-8"?>', `<testsuites name="toolkernel" ${totals(results)}>`];
  return [...opening, ...suites, "</testsuites>", ""].join("\n");
}
