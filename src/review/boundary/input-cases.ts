// Cases about what goes in and what comes back. They reach the real tool where that is allowed.

import { isObject } from "../../core/json.ts";
import type { Field } from "../rules/fields.ts";
import { mentions, SEARCHES, verbOf } from "../rules/vocabulary.ts";
import { type Case, type CaseKind, errorOf, failed, PASSED, skipped, told } from "./case.ts";
import { type Inputs, isFreeText, SKIP, UNICODE, wrongTypeFor } from "./inputs.ts";
import { faultIn, garbles, judgeInvalid, judgeValid, listIn } from "./judge.ts";
import type { Probe } from "./probe.ts";

const SAYS_MISSING = /\b(required|missing|must be (given|provided|specified))\b/i;
const SAYS_NONE =
  /\b(no|zero|0) (\w+ )?(results?|match\w*|hits?|items?|records?|rows?|found)\b|\bnothing (\w+ )?(found|match\w*)|\bnot found\b/i;
const QUERY = /^(q|query|search|text|term|keywords?|pattern|search_\w+)$/;
const LIMIT = /^(limit|max_results|per_page|page_size|top_k)$/;
const EXTRA = "toolkernelExtraField";

export function validCases(probe: Probe, inputs: Inputs): Case[] {
  const { base, full, fields } = inputs;
  const sending = (kind: CaseKind, name: string, input: unknown, inspect?: Parameters<typeof judgeValid>[2]): Case => ({
    kind,
    name,
    live: true,
    run: async () => judgeValid(await probe.send(input), input, inspect),
  });
  const optional = fields.filter(({ top, key }) => top && !Object.hasOwn(base, key));

  const required: Case = {
    kind: "required",
    name: "works with only its required fields",
    live: true,
    async run() {
      const outcome = await probe.send(base);
      const words = errorOf(outcome)?.message ?? "";
      const wanted = optional.filter(({ key }) => SAYS_MISSING.test(words) && mentions(words, key));
      // Where it names several, it wants one of them, which a plain schema cannot say.
      if (wanted.length !== 1) return judgeValid(outcome, base);
      return failed(`It demands ${wanted[0]?.key}, which its schema calls optional. ${told(outcome)}`, base);
    },
  };
  const unicode = inputs
    .fitting((field) => (isFreeText(field) ? UNICODE : SKIP))
    .map(({ field, input }) =>
      sending("unicode", `takes Unicode and locale text in ${field.path}`, input, (data) =>
        garbles(data) ? failed(`The text "${UNICODE}" came back garbled.`, input) : undefined,
      ),
    );
  const large = inputs
    .fitting((field) => inputs.large(field))
    .map(({ field, input }): Case => {
      const run = async () => faultIn(await probe.send(input), `a large ${field.path}`) ?? PASSED;
      return { kind: "large", name: `takes a large ${field.path}, or turns it down in good order`, live: true, run };
    });
  const several = inputs
    .fitting((field) => (field.types.includes("array") ? inputs.withItems(field, 3) : SKIP))
    .map(({ field, input }) => sending("multiple", `takes several items in ${field.path}`, input));
  const limited = inputs
    .fitting((field) => (LIMIT.test(field.name) ? 2 : SKIP))
    .map(({ field, input }) =>
      sending("multiple", `returns several results, and no more than ${field.path}`, input, (data) => {
        const count = listIn(data)?.length ?? 0;
        if (count > 2) return failed(`It returned ${count} results for a ${field.path} of 2.`, input);
        return count < 2 ? skipped("It found fewer than two; a broader input can go in review.inputs.") : undefined;
      }),
    );
  return [
    required,
    ...(optional.length > 0 && full !== base ? [sending("optional", "works with every optional field", full)] : []),
    ...unicode,
    ...large,
    ...emptyCases(probe, inputs),
    ...several,
    ...limited,
  ];
}

function emptyCases(probe: Probe, inputs: Inputs): Case[] {
  const verb = verbOf(probe.listing.tool);
  if (!SEARCHES.has(verb) && verb !== "list") return [];
  const unmatchable = (field: Field) => (isFreeText(field) && QUERY.test(field.name) ? "zq9xv7kjw3nothing" : SKIP);
  return inputs
    .fitting(unmatchable)
    .slice(0, 1)
    .map(({ input }) => ({
      kind: "empty",
      name: "gives an empty result when nothing matches",
      live: true,
      async run() {
        const outcome = await probe.send(input);
        const error = errorOf(outcome);
        // "Not found" may be about another field, such as a made-up folder to search in.
        const aboutQuery = Object.keys(input).length === 1 || !/not found/i.test(error?.message ?? "");
        if (error?.code === "tool_error" && SAYS_NONE.test(error.message) && aboutQuery) {
          return failed(`Finding nothing is reported as an error. ${told(outcome)}`, input);
        }
        return judgeValid(outcome, input, (data) => {
          if ((outcome.status === "ok" && outcome.empty) || listIn(data)?.length === 0) return undefined;
          const texts = (isObject(data) ? Object.values(data) : [data]).filter((each) => typeof each === "string");
          return texts.some((text) => text.length < 200 && SAYS_NONE.test(text))
            ? failed("Only a sentence says that nothing matched. Return an empty list, or set `empty`.", input)
            : skipped("It found something even for nonsense.");
        });
      },
    }));
}

/** A tool that checks its own arguments is sent these as they are. For any other, toolkernel's check is the only one. */
export function invalidCases(probe: Probe, inputs: Inputs): Case[] {
  const live = probe.checksItself && !probe.offline;
  const refusing = (kind: CaseKind, name: string, input: unknown, what: string): Case => ({
    kind,
    name,
    live,
    async run() {
      const outcome = live
        ? await probe.send(input, { unchecked: true })
        : await probe.withStandIn(
            () => null,
            (standIn) => standIn.call(input),
          );
      return judgeInvalid(outcome, input, what);
    },
  });
  const missing = inputs
    .misfitting((field) => (field.required && (field.top || /^body\.[^.]+$/.test(field.path)) ? undefined : SKIP))
    .map(({ field: { path }, input }) =>
      refusing("required", `refuses a call with no ${path}`, input, `a call with no ${path}`),
    );
  const mistyped = inputs
    .misfitting((field) => (field.types.length > 0 ? wrongTypeFor(field) : SKIP))
    .map(({ field: { path }, input }) =>
      refusing("wrong-type", `refuses the wrong type in ${path}`, input, `the wrong type in ${path}`),
    );

  const extra = { ...inputs.base, [EXTRA]: true };
  const tolerant: Case = {
    kind: "extra-field",
    name: "takes an unknown field, as its schema allows, or turns it down in good order",
    live: true,
    run: async () => faultIn(await probe.send(extra), extra) ?? PASSED,
  };
  const closed = !inputs.fits(extra);
  return [
    ...missing,
    ...mistyped,
    closed ? refusing("extra-field", "refuses an unknown field", extra, "an unknown field") : tolerant,
  ];
}
