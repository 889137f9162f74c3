import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { stringifyJson } from "../../../core/json.ts";
import { toJUnit } from "../../../review/boundary/junit.ts";
import { boundaryTests, type CaseResult } from "../../../review/boundary/plan.ts";
import { groupBy } from "../../../review/rule.ts";
import { visibleJson } from "../../visible.ts";
import { type Define, EXIT } from "../cli.ts";
import { addTargetOptions, openTarget, type Target } from "../review-target.ts";
import { clip, count, indent, paint, rewriteLine, sections } from "../terminal.ts";

interface Options extends Target {
  writes?: boolean;
  junit?: string;
  verbose?: boolean;
}

const MARKS = { passed: paint("green", "pass"), failed: paint("red", "FAIL"), skipped: paint("yellow", "skip") };

function tally(results: readonly CaseResult[]) {
  const having = (status: CaseResult["status"]) => results.filter((result) => result.status === status).length;
  return { passed: having("passed"), failed: having("failed"), skipped: having("skipped") };
}

function tallyText(results: readonly CaseResult[]): string {
  const { passed, failed, skipped } = tally(results);
  const live = results.filter((result) => result.live && result.status === "passed").length;
  return `${passed} passed (${live} live), ${failed} failed, ${skipped} skipped`;
}

function resultText({ status, kind, name, live, message, input }: CaseResult): string {
  const sent = input !== undefined && `${paint("dim", "input:")} ${clip(visibleJson(stringifyJson(input)), 300)}`;
  const details = [message, sent].flatMap((line) => (line ? indent(line, 5) : []));
  return [`${MARKS[status]} ${kind}: ${name}${live ? "" : paint("dim", " (stand-in)")}`, ...details].join("\n");
}

export const define: Define = (command, cli) => {
  addTargetOptions(command)
    .argument("[names...]", "operators, patterns or sources; by default, every tool and skill")
    .option("--writes", "send real writes, with made-up arguments, to the operators that are named")
    .option("--junit <file>", "write the results as JUnit XML too")
    .option("-v, --verbose", "show the cases that passed or were skipped too")
    .action(async (names: string[], { writes, junit, verbose, ...target }: Options) => {
      const space = await openTarget(cli, target, false);
      const onResult = ({ operator }: CaseResult) => cli.interactive && rewriteLine(`Testing ${operator}`);
      const results = await boundaryTests(space, { names, writes, onResult });
      if (cli.interactive) rewriteLine("");
      if (junit) {
        await mkdir(dirname(junit), { recursive: true });
        await writeFile(junit, toJUnit(results));
      }
      const totals = tally(results);
      if (totals.failed > 0) cli.exitCode = EXIT.failed;
      const byOperator = groupBy(results, ({ operator }) => operator);
      const unsent = results.some(
        ({ live, status, message }) => live && status === "skipped" && message?.includes("live writes"),
      );
      cli.print({ ...totals, results }, () =>
        sections(
          Array.from(byOperator, ([operator, cases]) => {
            const shown = cases.filter(({ status }) => verbose || status === "failed");
            return [
              `${paint("bold", operator)}  ${tallyText(cases)}`,
              ...shown.map((each) => indent(resultText(each))),
            ];
          })
            .flat()
            .join("\n"),
          `${count(byOperator.size, "operator")}: ${tallyText(results)}.`,
          unsent && "No write was sent. To test one against the real tool, name it and add --writes.",
        ),
      );
    });
};
