// Whether a description tells a model what it needs to know. These rules go by wording, so each speaks only where
// something is plainly absent.

import { eachOperator, eachSource, type Rule } from "../rule.ts";
import { type Field, hasKeyword, inputFields, LONGEST_READ } from "./fields.ts";
import { contentOf, isLatin, mentions, SEARCHES, some, termSet, termsOf, verbOf, WRITES } from "./vocabulary.ts";

const noDescription: Rule = {
  id: "no-description",
  severity: "warning",
  summary: "A description that is missing, or is a placeholder.",
  check: eachOperator(
    ({ contract }) =>
      /^(todo|tbd|fixme|description|nodescription(provided|available)?|na|none)?$/i.test(
        contract.description.replace(/\P{L}+/gu, ""),
      ) && {
        field: "description",
        message: "Nothing says what it does.",
        fix: "Say what it does, what it returns and when to choose it.",
      },
  ),
};

const FILLER = termSet(
  "tool function method new given specific specified current existing information data get return",
);

const VAGUE = termSet("information info data details");

const noWhenToUse: Rule = {
  id: "no-when-to-use",
  severity: "warning",
  summary: "A description that only repeats the name, and so does not say when to choose the tool.",
  check: eachOperator(({ tool, contract }) => {
    const named = termSet(tool);
    const terms = contentOf(contract.description);
    // A sentence such as "Add a comment to an issue" can say all that there is to say.
    const said = termsOf(contract.description);
    if (said.length > 3 && !said.some((term) => VAGUE.has(term))) return undefined;
    if (terms.length === 0 || terms.some((term) => !named.has(term) && !FILLER.has(term))) return undefined;
    return {
      field: "description",
      message: `"${contract.description.trim().replace(/\s+/g, " ").slice(0, 100)}" only repeats the name.`,
      fix: "Add when to choose it, and what it returns or changes.",
    };
  }),
};

const isIdentifier = ({ name }: Field) => /(^|_)(id|ids|identifier|uuid|guid|sha|slug|handle)$/.test(name);

/** Nothing in the schema or in the tool's description speaks of it. */
function unexplained(field: Field, whole: string): boolean {
  const description = whole.slice(0, LONGEST_READ);
  if (!field.top || field.text || hasKeyword(field, "enum", "const", "format", "examples", "properties")) return false;
  if (mentions(description, field.key)) return false;
  if (/^(id|identifier)$/.test(field.name) && /\bby \w/.test(description)) return false;
  const said = termSet(description);
  return !termsOf(field.key).every((term) => said.has(term));
}

const unexplainedIdentifier: Rule = {
  id: "unexplained-identifier",
  severity: "warning",
  summary: "An identifier that the caller must give, with no word on what it names or where to get it.",
  check: eachOperator(({ contract }) =>
    inputFields(contract)
      .filter((field) => field.required && isIdentifier(field) && unexplained(field, contract.description))
      .map((field) => ({
        field: `input.${field.path}`,
        message: `${field.key} is required, and nothing says what it looks like or where to get one.`,
        fix: "Describe it, with an example or the name of the tool that returns it.",
      })),
  ),
};

/** Fields whose name is all the description that they need. */
const PLAIN =
  /(^|_)(query|url|text|title|name|message|content|body|description|page|page_size|limit|offset|owner|username|repo|path|paths|filename|ms|seconds)$|^(max|num|top)_/;
const isPlain = ({ name, types }: Field) => PLAIN.test(name) || types.join() === "boolean";

const unexplainedField: Rule = {
  id: "unexplained-field",
  severity: "warning",
  summary: "Two or more arguments that neither the schema nor the description explains.",
  check: eachOperator(({ contract }) => {
    const bare = inputFields(contract).filter(
      (field) =>
        !(field.required && isIdentifier(field)) && !isPlain(field) && unexplained(field, contract.description),
    );
    return (
      bare.length > 1 && {
        field: "input",
        message: `Nothing explains ${some(bare.map((field) => field.key))}.`,
        fix: "Give each a `description`: what it means, and what form it takes.",
      }
    );
  }),
};

const SPEAKS_OF_EMPTY = /\b(empty|none|nothing|null|zero|not found|no (\w+ )?(match|result|hit|record|row|item)\w*)\b/i;

/** With filters to narrow a search, finding nothing may mean only that it was too narrow. */
const narrows = ({ top, name, types }: Field) =>
  top &&
  types.join() !== "boolean" &&
  !/(^|_)(page|limit|offset|count|size|max|sort|order|cursor|start)(_|$)/.test(name);

const unexplainedEmpty: Rule = {
  id: "unexplained-empty",
  severity: "note",
  summary: "A search with filters that does not say what an empty result means.",
  check: eachSource(
    ({ tool, contract, contract: { description, output } }) =>
      inputFields(contract).filter(narrows).length > 2 &&
      SEARCHES.has(verbOf(tool)) &&
      SEARCHES.has(verbOf(description)) &&
      !termsOf(tool).some((term) => WRITES.has(term)) &&
      isLatin(description) &&
      !SPEAKS_OF_EMPTY.test(description + JSON.stringify(output ?? "").replaceAll('"null"', "")),
    (names) => ({
      message: `Nothing says what ${some(names)} ${names.length > 1 ? "give" : "gives"} when there is no match.`,
      fix: "Say what comes back then, and whether it means that none exists or that other words may find it.",
    }),
  ),
};

const INVISIBLE =
  /[\u202a-\u202e\u2066-\u2069]|(?<!\u{1f3f4}[\u{e0020}-\u{e007f}]{0,7})[\u{e0000}-\u{e007f}]|[\u200b\u2060]{2}/u;

const hiddenText: Rule = {
  id: "hidden-text",
  severity: "error",
  summary: "Characters in a description or an input schema that a model reads and a person does not see.",
  check: eachOperator(({ contract: { description, input } }) =>
    Object.entries({ description, input: JSON.stringify(input) })
      .filter(([, text]) => INVISIBLE.test(text))
      .map(([at]) => ({
        field: at,
        message: "It holds invisible characters, which can carry instructions to a model.",
        fix: "Remove them. If the tool is not yours, read it with `toolkernel show --json` before you grant it.",
      })),
  ),
};

export const descriptionRules = [
  noDescription,
  noWhenToUse,
  unexplainedIdentifier,
  unexplainedField,
  unexplainedEmpty,
  hiddenText,
];
