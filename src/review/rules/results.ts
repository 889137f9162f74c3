// Whether what comes back can be used by a program as well as read by a model.

import { typesOf } from "../../core/contract/schema.ts";
import type { Listing } from "../../core/operator.ts";
import { eachOperator, eachSource, type Rule } from "../rule.ts";
import { hasKeyword, outputFields } from "./fields.ts";
import { READS, SEARCHES, some, termSet, termsOf, verbOf } from "./vocabulary.ts";

/** Things whose natural form is text or a picture. */
const PROSE = termSet(
  "text txt content markdown html doc docs readme file image screenshot code example summary diff log transcript webpage",
);

/** It looks something up, and what it finds has fields. */
const returnsFacts = ({ tool, contract }: Listing) =>
  READS.has(verbOf(tool)) &&
  !termsOf(tool).some((term) => PROSE.has(term)) &&
  !/\b(markdown|contents? of|plain text|source code|implementation)\b/i.test(contract.description);

const noOutputSchema: Rule = {
  id: "no-output-schema",
  severity: "note",
  summary: "Tools that look facts up and do not declare what they return.",
  check: eachSource(
    (listing) => returnsFacts(listing) && !listing.contract.output,
    (names) => ({
      message: `No output schema says what ${some(names)} ${names.length > 1 ? "return" : "returns"}.`,
      fix: "Declare one and return structured content, so that results are checked and skills can rely on their fields.",
    }),
  ),
};

const textOnlyResult: Rule = {
  id: "text-only-result",
  severity: "warning",
  summary: "Tools that look facts up and return them as one string.",
  check: eachSource(
    (listing) => {
      const { output } = listing.contract;
      if (!output || !returnsFacts(listing)) return false;
      const [only, ...others] = outputFields(listing.contract);
      if (!only) return typesOf(output).join() === "string" && !output.format && !output.enum;
      const wrapper = /^(result|text|message|content|output|response)$/.test(only.name);
      return wrapper && others.length === 0 && only.types.join() === "string" && !hasKeyword(only, "enum", "format");
    },
    (names) => ({
      message: `${some(names)} ${names.length > 1 ? "return" : "returns"} one string, which a next step would have to parse.`,
      fix: "Return the ids and facts as fields, and keep the text beside them.",
    }),
  ),
};

const noEmptyResult: Rule = {
  id: "no-empty-result",
  severity: "warning",
  summary: "A search or a list whose results may be left out, so that finding nothing has no one form.",
  check: eachOperator(({ tool, contract, settings }) => {
    const verb = verbOf(tool);
    if (settings.empty || !(SEARCHES.has(verb) || verb === "list")) return undefined;
    const [list, ...others] = outputFields(contract).filter((field) => field.types.includes("array"));
    if (!list || others.length > 0 || (list.required && !list.types.includes("null"))) return undefined;
    return {
      field: `output.${list.path}`,
      message: `${list.key} may be ${list.required ? "null" : "left out"}, so no match cannot be told from no answer.`,
      fix: `Always return ${list.key}, as [] when nothing matches, or give the operator an \`empty\` expression.`,
    };
  }),
};

export const resultRules = [noOutputSchema, textOnlyResult, noEmptyResult];
