import { relative } from "node:path";
import { Option } from "commander";
import { didYouMean } from "../../../core/names.ts";
import { version } from "../../../core/version.ts";
import { contractChanges } from "../../../review/changes.ts";
import { type Finding, review } from "../../../review/review.ts";
import { SEVERITIES, type Severity } from "../../../review/rule.ts";
import { RULES } from "../../../review/rules/all.ts";
import { toSarif } from "../../../review/sarif.ts";
import { type Define, EXIT, UsageError } from "../cli.ts";
import { addTargetOptions, hasOwnSource, openTarget, type Target } from "../review-target.ts";
import { count, indent, paint, type Style, sections, table } from "../terminal.ts";
import { changeText } from "../views/changes.ts";

interface Options extends Target {
  format?: "text" | "json" | "sarif";
  off?: string[];
  strict?: boolean;
  rules?: boolean;
}

const STYLES: Record<Severity, Style> = { error: "red", warning: "yellow", note: "cyan" };

function findingText({ severity, place, rule, message, fix, also, file, line }: Finding): string {
  const at = file ? `  ${relative(process.cwd(), file)}${line ? `:${line}` : ""}` : "";
  const body = [message, also && `The same in ${also.join(", ")}.`, `${paint("dim", "fix:")} ${fix}`];
  const heading = `${paint(STYLES[severity], severity)} ${paint("bold", place)}  ${paint("dim", rule + at)}`;
  return `${heading}\n${indent(body.filter(Boolean).join("\n"))}`;
}

function knownRules(written: string[] = []): string[] {
  const ids = RULES.map(({ id }) => id);
  const given = written.flatMap((each) => each.split(","));
  const unknown = given.find((id) => !ids.includes(id));
  if (unknown !== undefined) throw new UsageError(`There is no rule ${unknown}.${didYouMean(unknown, ids)}`);
  return given;
}

export const define: Define = (command, cli) => {
  addTargetOptions(command)
    .addOption(new Option("--format <format>", "how to print the findings").choices(["text", "json", "sarif"]))
    .option("--off <rules...>", "rules to leave out")
    .option("--strict", "fail on warnings too")
    .option("--rules", "list the rules, and check nothing")
    .action(async (options: Options) => {
      if (options.format) cli.options.json = options.format !== "text";
      if (options.rules) {
        const rules = RULES.map(({ id, severity, summary }) => ({ id, severity, summary }));
        return cli.print(rules, () => table(rules.map(Object.values), ["rule", "severity", "looks for"]));
      }
      const off = knownRules(options.off);
      const space = await openTarget(cli, options, true);
      // A document can be reviewed without its service.
      if (options.openapi && space.sources().every((source) => source.operators > 0)) off.push("source-down");
      const found = await review(space, { off });
      const findings = hasOwnSource(options) ? found.map(({ file, line, ...finding }) => finding) : found;
      const [errors = 0, warnings = 0, notes = 0] = SEVERITIES.map(
        (severity) => findings.filter((finding) => finding.severity === severity).length,
      );
      if (errors > 0 || (options.strict && warnings > 0)) cli.exitCode = EXIT.failed;
      if (options.format === "sarif") return cli.print(toSarif(findings, process.cwd(), version), () => "");

      const changes = await contractChanges(space);
      const operators = space.catalog.all().filter(({ kind }) => kind !== "builtin").length;
      cli.print({ errors, warnings, notes, findings, changes }, () =>
        sections(
          // The most serious come last, where the eye is when the command ends.
          ...findings.toReversed().map(findingText),
          changes.length > 0 && paint("bold", "Changed contracts"),
          ...changes.map(changeText),
          `${count(operators, "operator")}: ${count(errors, "error")}, ${count(warnings, "warning")}, ${count(notes, "note")}.`,
        ),
      );
    });
};
