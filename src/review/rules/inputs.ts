// Whether an input schema says enough for a call to be right the first time, and for a wrong one to be refused.

import { listOf } from "../../core/contract/schema.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import type { Contract } from "../../core/operator.ts";
import { eachOperator, type Found, type Rule } from "../rule.ts";
import { type Field, formsOf, hasKeyword, inputFields } from "./fields.ts";
import { isLatin, some } from "./vocabulary.ts";

const eachField = (check: (field: Field, contract: Contract) => Found | undefined | false) =>
  eachOperator(({ contract }) =>
    inputFields(contract).flatMap((field) => {
      const found = check(field, contract);
      return found ? { field: `input.${field.path}`, ...found } : [];
    }),
  );

const saysNothing = (form: JsonObject) =>
  !["type", "enum", "const", "properties", "items", "$ref", "anyOf", "oneOf", "allOf"].some((key) => key in form);

/** An object that names no field and puts no type on its values. */
function isShapeless(form: JsonObject): boolean {
  const others = form.additionalProperties;
  if (form.type !== "object" || form.properties || form.patternProperties) return false;
  return !form.$ref && !form.anyOf && others !== false && (!isObject(others) || saysNothing(others));
}

/** Its author means it to take whatever the caller has. */
const FREE_FORM =
  /\b(any|arbitrary|free-?form|custom|metadata|json|key.value|headers|inputs|options|variables|list of (items|values|elements))\b/i;
const isFreeForm = (field: Field) => FREE_FORM.test(`${field.name.replaceAll("_", " ")} ${field.text}`);

const untypedArray: Rule = {
  id: "untyped-array",
  severity: "warning",
  summary: "An array that does not say what its items are.",
  check: eachField((field, { input }) => {
    const arrays = field.forms.filter((form) => [form.type].flat().includes("array") && !form.prefixItems);
    // `items: {}` was written on purpose where the field says that it takes anything; some model APIs refuse none.
    const untyped = arrays.some((form) =>
      form.items === undefined ? true : !isFreeForm(field) && formsOf(input, form.items).some(saysNothing),
    );
    return untyped && { message: `${field.key} is an array of anything.`, fix: "Give it `items` with a type." };
  }),
};

const untypedObject: Rule = {
  id: "untyped-object",
  severity: "warning",
  summary: "An object that names none of its fields.",
  check: eachField((field, { input }) => {
    const inItems = field.forms.some((form) => formsOf(input, form.items).some(isShapeless));
    if (isFreeForm(field) || !(inItems || field.forms.some(isShapeless))) return undefined;
    return {
      message: `${field.key} ${inItems ? "holds objects" : "is an object"} with no fields named, so the caller must guess them.`,
      fix: "List its `properties`; for a map, give `additionalProperties` a type.",
    };
  }),
};

const VALUE = String.raw`["'\x60]?[\w+#./-]{1,30}["'\x60]?(?: ?\([^()]{1,60}\))?`;
const LIST = String.raw`(${VALUE}(?:(?:, ?(?:or |and )?| or | ?\| ?)${VALUE}){1,40})`;
const QUOTED = String.raw`["'\x60][\w+#./ -]{1,30}["'\x60](?: ?\([^()]{1,60}\))?`;
const CLOSED_SETS = [
  String.raw`\b(?:one of|either|(?:valid|allowed|possible|supported|available|accepted) \w+(?: are)?|options(?: are)?|must be|can be)\b:? ?[[(]?${LIST} ?(?:[.)\]\n]|$)`,
  String.raw`(?<!\b(?:by|from|via|with|for|when|is) )(${QUOTED}(?:, ?${QUOTED}){0,40},? or ${QUOTED})`,
  String.raw`[:(] ?(${QUOTED}(?:, ?${QUOTED}){1,40}) ?(?:[.)\n]|$)`,
  String.raw`(?<=\b(?:type|unit|mode|format|kind|level|status|order)s? )\(([a-z_]{2,20}(?:(?:, (?:or )?| or )[a-z_]{2,20}){2,40})\)`,
].map((source) => new RegExp(source, "i"));
const OPEN_SET =
  /\be\.?g\b|\b(examples?|such as|like|etc|including|separated|combination|any|custom|other)\b|\.\.\.|…|如|等/i;

const missingEnum: Rule = {
  id: "missing-enum",
  severity: "warning",
  summary: "A string whose description lists the values that it takes, while its schema takes any.",
  check: eachField((field, contract) => {
    if (field.types.join() !== "string" || hasKeyword(field, "enum", "const", "pattern", "format")) return undefined;
    if (OPEN_SET.test(field.text)) return undefined;
    const bullets = Array.from(field.text.matchAll(/^ *[-*] ["'`]([\w-]+)["'`]/gm), ([, value]) => value);
    const written = CLOSED_SETS.map((pattern) => pattern.exec(field.text)?.[1]).find(Boolean);
    const list = bullets.length > 1 ? bullets.join(", ") : written;
    if (!list) return undefined;
    const values = list.replace(/ ?\([^()]*\)|["'`]|\.$/g, "").split(/, ?(?:or |and )?| or | ?\| ?/);
    // "One of a or b must be given" speaks of other fields.
    if (values.every((value) => inputFields(contract).some(({ key }) => key === value))) return undefined;
    return {
      message: `${field.key} is said to be one of ${some(values)}, but any text passes.`,
      fix: "List the values in `enum`, so that a wrong one is refused with the right ones named.",
    };
  }),
};

const TIME_UNITS =
  "(?:milli|micro|nano)?sec(?:ond)?s?|ms|s|millis|min(?:ute)?s?|hours?|hrs?|days?|weeks?|months?|years?";
const QUANTITIES: [name: RegExp, units: string, example: string][] = [
  [/(^|_)(timeout|duration|delay|interval|ttl|wait|elapsed)$/, `${TIME_UNITS}|frames?|samples?`, "in seconds"],
  [
    /(^|_)(distance|(?<!border_)radius|width|height|altitude|margin|thickness)$/,
    "px|pixels?|points?|pts?|inch(?:es)?|[ckm]?m|(?:kilo|centi|milli)?met(?:er|re)s?|miles?|feet|emus?|characters|columns|rows|lines|percent|ratio",
    "in pixels or in metres",
  ],
  [
    /(^|_)(file|max|chunk|buffer)_size$/,
    "[kmgt]i?b|(?:kilo|mega|giga)?bytes?|characters|chars|tokens|items|rows|lines|number",
    "in bytes",
  ],
  [
    /(^|_)(amount|price|cost)$/,
    "currency|cents?|units?|dollars?|euros?|usd|eur|gbp|number of",
    "in which currency, and in whole units or hundredths",
  ],
];
const MEASURES = QUANTITIES.map(([name, units, example]) => ({
  name,
  example,
  units: new RegExp(`(\\b|\\d)(${units})\\b|%`, "i"),
}));

const isRatio = ({ forms, text }: Field) =>
  forms.some((form) => form.maximum === 1) || /\b0 ?(and|to|-) ?1\b/.test(text);
const isPlainlyPixels = ({ name, forms }: Field) =>
  /(width|height)$/.test(name) && forms.some((form) => Number(form.default) >= 100);

const missingUnit: Rule = {
  id: "missing-unit",
  severity: "warning",
  summary: "A duration, length, size or amount with no unit.",
  check: eachOperator(({ contract }) => {
    const fields = inputFields(contract);
    const hasUnitField = fields.some(({ name }) => /(^|_)(units?|currency)$/.test(name));
    const numbers = hasUnitField ? [] : fields.filter(({ types }) => types.some((type) => /number|integer/.test(type)));
    return MEASURES.flatMap(({ name, units, example }) => {
      const bare = numbers.filter((field) => {
        const said = `${field.name.replaceAll("_", " ")} ${field.text || contract.description}`;
        if (isRatio(field) || isPlainlyPixels(field)) return false;
        return name.test(field.name) && isLatin(said) && !units.test(said.replaceAll("'s", ""));
      });
      if (bare.length === 0) return [];
      return {
        field: `input.${bare[0]?.path}`,
        message: `No unit is given for ${some(bare.map((field) => field.path))}.`,
        fix: `Put the unit in the name or the description: ${example}, say.`,
      };
    });
  }),
};

const MOMENT =
  /(^|_)(datetime|date_time|timestamp)$|(^|_)(start|end|begin|from|to|due|departure|arrival)_?time$|_at$|^time$/;
const ZONE =
  /utc|gmt|zone|\btz\b|offset|local|epoch|unix|rfc ?3339|iso[ -]?(8601|format|date|time)|\dZ\b|:ssZ|[+-]\d\d:\d\d/i;

const missingTimeZone: Rule = {
  id: "missing-time-zone",
  severity: "warning",
  summary: "A time with no time zone, or a date with no format.",
  check: eachField((field, contract) => {
    if (!field.types.includes("string") || hasKeyword(field, "format", "enum", "pattern")) return undefined;
    const examples = field.forms.flatMap((form) => [...listOf(form.examples), form.default ?? ""]);
    const said = `${field.text} ${examples.join(" ")} ${contract.description}`;
    if (/(^|_)date$/.test(field.name) && !/yy|\d{4}|iso|rfc/i.test(said)) {
      return { message: `Nothing says how to write ${field.key}.`, fix: "Give it `format: date`, or an example." };
    }
    if (!MOMENT.test(field.name) || ZONE.test(said) || !isLatin(said)) return undefined;
    // Among the items of a list, a bare `time` is more often a label than a moment.
    if (field.name === "time" && !field.top) return undefined;
    if (inputFields(contract).some(({ name }) => /zone|(^|_)tz$/.test(name))) return undefined;
    return {
      message: `Nothing says which time zone ${field.key} is in.`,
      fix: "Give it `format: date-time` and ask for an offset, or name the zone.",
    };
  }),
};

const CREDENTIAL =
  /(^|_)(password|passwd|passphrase|api_?key|(client|api|app)_secret|(secret|private|access)_key|(access|auth|api|bearer|refresh|session)_token|credentials?)$|^(authorization|secret)$/;
const AUTHENTICATES = /\b(bearer|auth\w*|api|access|log ?in|session)\b/i;

const SIGNS_IN = /\b((log|sign)s? ?in|authenticat|connect)/i;

const credentialArgument: Rule = {
  id: "credential-argument",
  severity: "warning",
  summary: "A password, key or token that the model would have to hold and send.",
  check: eachField((field, { description }) => {
    // A tool that sets a password takes it as its subject, and not to be let in.
    if (field.name.endsWith("password") && /password/i.test(description) && !SIGNS_IN.test(description))
      return undefined;
    const vague = /^(token|cookies?)$/.test(field.name) && AUTHENTICATES.test(field.text);
    if (!field.types.includes("string") || !(vague || CREDENTIAL.test(field.name))) return undefined;
    return {
      message: `${field.key} is a credential, so it would pass through the model and its transcript.`,
      fix: "Have the tool read it from its source's `env` or `headers`. If it must stay, list it under `mask`.",
    };
  }),
};

export const inputRules = [untypedArray, untypedObject, missingEnum, missingUnit, missingTimeZone, credentialArgument];
