// Whether a model can tell, from names and descriptions, which operator to take.

import { listOf } from "../../core/contract/schema.ts";
import type { Listing } from "../../core/operator.ts";
import { eachOperator, type Found, groupBy, type Rule } from "../rule.ts";
import { inputFields } from "./fields.ts";
import { mentions, READS, REMOVES, some, termSet, termsOf, verbOf, WRITES } from "./vocabulary.ts";

const GENERIC = termSet(
  `run execute exec do perform process handle call invoke manage make get set use main helper util tool function
  method operation action task request api data info thing stuff item object misc generic`,
);

/** In some systems these are kinds of record, and to get one is specific enough. */
const RECORDS = termSet("task item object request function action operation process");

const genericName: Rule = {
  id: "generic-name",
  severity: "warning",
  summary: "A name that says nothing of what the tool acts on.",
  check: eachOperator(({ tool }) => {
    const terms = termsOf(tool).filter((term) => !/^\d+$/.test(term));
    const specific = terms.includes("get") && terms.some((term) => RECORDS.has(term));
    if (terms.length === 0 || specific || !terms.every((term) => GENERIC.has(term))) return undefined;
    return {
      message: `The name ${tool} could be that of any tool.`,
      fix: "Name it for its action and its object, as in listInvoices.",
    };
  }),
};

const doEverything: Rule = {
  id: "do-everything",
  severity: "warning",
  summary: "One operator whose argument chooses between reading, writing and deleting.",
  check: eachOperator(({ tool, contract }) =>
    inputFields(contract).flatMap((field) => {
      if (!field.top || !/^(action|operation|op|method|command|verb)$/.test(field.name)) return [];
      const listed = field.forms.flatMap((form) => listOf(form.enum)).map(String);
      const quoted = Array.from(field.text.matchAll(/["'`]([a-z]+)["'`]/gi), ([, value = ""]) => value);
      const choices = [...new Set(listed.length > 0 ? listed : quoted)];
      const kinds = new Set(choices.map((choice) => [REMOVES, READS, WRITES].find((set) => set.has(verbOf(choice)))));
      kinds.delete(undefined);
      const open =
        choices.length === 0 &&
        field.required &&
        /^(action|operation|op)$/.test(field.name) &&
        !WRITES.has(verbOf(tool).replace(/^(run|execut)$/, ""));
      // A pair such as add and remove is one switch.
      const mixed = kinds.size > 1 && (choices.length > 2 || kinds.has(READS));
      if (!mixed && !open) return [];
      const what = open ? "what it does" : `between ${some(choices)}`;
      return {
        field: `input.${field.path}`,
        message: `${field.key} chooses ${what}, so its actions share one grant, one risk and one way of being retried.`,
        fix: "Make one operator for each action, or at least keep reads, writes and deletes apart.",
      };
    }),
  ),
};

const names = (listings: readonly Listing[]) => some(listings.map((listing) => listing.name));
const pointsAt = (from: Listing, to: Listing) =>
  mentions(from.contract.description, to.name) ||
  (/[_A-Z-]/.test(to.tool) && mentions(from.contract.description, to.tool));

/** One finding for each group of active operators that share a key, unless each of them points at another. */
function alike(
  listings: readonly Listing[],
  keyOf: (listing: Listing) => string,
  tell: (others: Listing[], first: Listing) => Found | undefined,
): Found[] {
  const active = listings.filter((listing) => listing.status === "active");
  return [...groupBy(active, keyOf)].flatMap(([key, group]) => {
    const [first, ...others] = group;
    if (!key || !first || others.length === 0) return [];
    const guided = group.filter((one) => group.slice(0, 50).some((other) => other !== one && pointsAt(one, other)));
    const found = guided.length < group.length - 1 ? tell(others, first) : undefined;
    return found ? { operator: first.name, ...found } : [];
  });
}

const duplicateName: Rule = {
  id: "duplicate-name",
  severity: "warning",
  summary: "Tools of different sources with the same name and nothing in their descriptions to tell them apart.",
  check: ({ listings }) =>
    alike(
      listings.filter(
        ({ source, contract }) => !termsOf(source).every((term) => termSet(contract.description).has(term)),
      ),
      ({ tool }) => tool.toLowerCase(),
      (others, first) =>
        others.some((other) => other.source !== first.source)
          ? {
              message: `Only the source's prefix tells it from ${names(others)}.`,
              fix: "Say in each `description` which system it acts on, or grant an agent only one of them.",
            }
          : undefined,
    ),
};

const SYNONYMS = [termSet("get fetch retrieve read"), termSet("delete remove"), termSet("search find lookup")];
const plainTerm = (term: string) =>
  SYNONYMS.find((set) => set.has(term))
    ?.values()
    .next().value ?? term;

const confusableName: Rule = {
  id: "confusable-name",
  severity: "warning",
  summary: "Names in one source that differ only in case, punctuation, an ending or a synonym.",
  check: ({ listings }) =>
    alike(
      listings.filter(({ contract }) => !/\b(single|multiple|several)\b/i.test(contract.description)),
      ({ source, tool }) => `${source} ${termsOf(tool).map(plainTerm).join(" ")}`,
      (others) => ({
        message: `Its name is easily taken for ${names(others)}.`,
        fix: "Rename one so that the difference shows, as in getOrder and listOrders, or merge them.",
      }),
    ),
};

const overlap: Rule = {
  id: "overlap",
  severity: "warning",
  summary: "Operators that are described in the same words, and skills that take the same steps.",
  check: ({ listings }) => [
    ...alike(
      listings,
      ({ contract }) => termsOf(contract.description).join(" "),
      (others) => ({
        field: "description",
        message: `It is described in the same words as ${names(others)}.`,
        fix: "Say what sets each apart, or keep one and deprecate the rest with `replacedBy`.",
      }),
    ),
    ...alike(
      listings.filter((listing) => listing.kind === "skill"),
      ({ uses = [] }) => (uses.length > 1 ? uses.join(" ") : ""),
      (others) => ({
        message: `It calls the same operators, in the same order, as ${names(others)}.`,
        fix: "Merge them into one skill with an input for the difference, or say in each when to take the other.",
      }),
    ),
  ],
};

const LOOKS = termSet("search find query list");
const GUIDES = /\b(use|prefer|instead|unlike|rather than|when|only)\b/i;

const noAlternative: Rule = {
  id: "no-alternative",
  severity: "warning",
  summary: "Two ways to look for the same things, and no word on when to take the other.",
  check: ({ listings }) =>
    alike(
      listings.filter(({ tool }) => LOOKS.has(verbOf(tool))),
      ({ source, tool }) => {
        const object = termsOf(tool).filter((term) => !LOOKS.has(term));
        return object.length > 0 ? `${source} ${object.sort().join(" ")}` : "";
      },
      (others, first) =>
        GUIDES.test(first.contract.description) && others.every((other) => GUIDES.test(other.contract.description))
          ? undefined
          : {
              field: "description",
              message: `It looks for the same things as ${names(others)}, and nothing says when to choose which.`,
              fix: `Add a sentence such as "To ..., use ${others[0]?.tool} instead."`,
            },
    ),
};

export const nameRules = [genericName, doEverything, duplicateName, confusableName, overlap, noAlternative];
