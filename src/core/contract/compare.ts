// Whether every value of one schema fits another. No mismatch is a proof. A mismatch is `certain` where the schemas
// say things that conflict (a type, a missing field, an enum), and uncertain where the first says too little, as when
// any string goes into a field with a pattern: that link may well work, and only run time can tell.

import { didYouMean } from "../names.ts";
import type { JsonSchema } from "../operator.ts";
import { sameSchema, shapeOf } from "./shape/read.ts";
import { ANY, type Case, disjoint, fieldOf, itemOf, meetAll, type Shape, within } from "./shape/shape.ts";
import { boundsOf, describe } from "./shape/write.ts";
import { checkBriefly } from "./validate.ts";

export interface Mismatch {
  /** The field, as `body.items[].sku`; empty for the value itself. */
  path: string;
  /** A clause that names the field and both types. */
  message: string;
  certain: boolean;
}

/** `clause` follows the field's name. */
interface Gap {
  path: string;
  clause: string;
  certain: boolean;
}

const DEEPEST = 40;
const MOST_GAPS = 20;
const MOST_PAIRS = 200_000;

const gap = (clause: string, certain: boolean, path = ""): Gap => ({ path, clause, certain });
const under = (step: string, gaps: readonly Gap[]) => gaps.map((each) => ({ ...each, path: step + each.path }));
const certainCount = (gaps: readonly Gap[]) => gaps.filter(({ certain }) => certain).length;

/** The values of a scalar case, where they are few enough to try one by one. */
function valuesOf(from: Case): readonly unknown[] | undefined {
  if (from.values) return from.values;
  if (from.kind === "null") return [null];
  if (from.kind === "boolean") return [true, false];
  const [min, max] = [Math.ceil(from.min ?? -Infinity), from.max ?? Infinity];
  if (!from.integer || !(max - min < 64)) return undefined;
  return Array.from({ length: Math.floor(max) - min + 1 }, (_, step) => min + step).filter((n) => within(n, from));
}

function boundGaps(from: Case, to: Case): Gap[] {
  const closed = from.rest?.cases.length === 0 ? (from.prefix?.length ?? from.fields?.size ?? 0) : Infinity;
  const min = Math.max(from.min ?? -Infinity, from.kind === "number" ? -Infinity : new Set(from.required).size);
  const max = Math.min(from.max ?? Infinity, closed);
  const { above = -Infinity, below = Infinity } = from;
  const holds =
    Math.max(min, above) >= (to.min ?? -Infinity) &&
    Math.min(max, below) <= (to.max ?? Infinity) &&
    (to.above === undefined || min > to.above || above >= to.above) &&
    (to.below === undefined || max < to.below || below <= to.below);
  if (holds) return [];
  return [
    gap(`is ${bounded(from)}, but ${bounded(to)} is expected`, meetAll([{ ...from, min, max }], [to]).length === 0),
  ];
}

function bounded(each: Case): string {
  const bounds = Object.entries(boundsOf(each)).map((bound) => bound.join(" "));
  return describe([{ ...each, undeclared: false }]) + (bounds.length > 0 ? ` (${bounds.join(", ")})` : "");
}

/** One object for each rule, so that it is compiled once for all of an enum's values, and found slow only once. */
const ruleSchemas = new Map<string, JsonSchema>();

function schemaOfRule(rule: string): JsonSchema {
  if (ruleSchemas.size > 1000) ruleSchemas.clear();
  const schema: JsonSchema = ruleSchemas.get(rule) ?? JSON.parse(rule);
  ruleSchemas.set(rule, schema);
  return schema;
}

function ruleGaps(from: Case, to: Case): Gap[] {
  const unproved = (to.rules ?? []).filter((rule) => !from.rules?.includes(rule));
  const gaps = unproved.flatMap((rule) => {
    const wanted = Object.entries(JSON.parse(rule)).at(-1)?.join(" ");
    const checked = from.values && checkBriefly(schemaOfRule(rule), from.values[0]);
    if (!checked) return gap(`is ${describe([from])}, which may not meet ${wanted}`, false);
    return checked.issues ? gap(`is ${describe([from])}, which does not meet ${wanted}`, true) : [];
  });
  if (to.unread) gaps.push(gap(`must meet a schema that uses ${to.unread}`, false));
  if (to.excludes?.some((excluded) => !disjoint([from], excluded.cases))) {
    gaps.push(gap(`is ${describe([from])}, which may be ruled out by oneOf or not`, false));
  }
  return gaps;
}

class Comparison {
  /** A pair that is being compared is assumed to fit, which is what makes circular schemas end. */
  readonly #known = new Map<string, readonly Gap[]>();
  /** The pairs found to fit. They may rest on an assumption, and are forgotten if it fails. */
  readonly #fitting: string[] = [];
  #depth = 0;
  #pairs = 0;

  shapes(from: Shape, to: Shape): readonly Gap[] {
    if (to === ANY || from === to) return [];
    const key = `${from.id} ${to.id}`;
    const known = this.#known.get(key);
    if (known) return known;
    if (this.#depth > DEEPEST || ++this.#pairs > MOST_PAIRS) return [gap("is too intricate to compare", false)];
    const since = this.#fitting.push(key) - 1;
    this.#known.set(key, []);
    this.#depth++;
    const gaps = sameSchema(from, to) || admitsAll(to) ? [] : this.#unions(from, to);
    this.#depth--;
    if (gaps.length === 0) return gaps;
    for (const assumed of this.#fitting.splice(since)) this.#known.delete(assumed);
    const distinct = new Map(gaps.map((each) => [each.path + each.clause, each]));
    const kept = [...distinct.values()].sort((a, b) => Number(b.certain) - Number(a.certain)).slice(0, MOST_GAPS);
    this.#known.set(key, kept);
    return kept;
  }

  #unions(from: Shape, to: Shape): Gap[] {
    const differs = (certain: boolean) =>
      gap(`is ${describe(from.cases)}, but ${describe(to.cases)} is expected`, certain);
    return from.cases.flatMap((whole) => {
      const sameKind = to.cases.filter(({ kind }) => kind === whole.kind);
      const split = valuesOf(whole)?.map((value) => ({ ...whole, values: [value] })) ?? [whole];
      const gaps = split.flatMap((one) => {
        const targets = sameKind.filter((target) =>
          one.values
            ? within(one.values[0], { ...target, ...NO_BOUNDS })
            : !target.values && (one.integer || !target.integer),
        );
        return targets.length === 0 ? [differs(true)] : this.#best(one, targets);
      });
      if (!whole.undeclared || gaps.length === 0) return gaps;
      return [gap(`has no declared type, and ${describe(to.cases)} is expected`, false)];
    });
  }

  #best(from: Case, targets: readonly Case[]): readonly Gap[] {
    const tried: { gaps: Gap[]; target: Case }[] = [];
    for (const target of targets) {
      const gaps = [...this.#parts(from, target), ...ruleGaps(from, target)];
      if (gaps.length === 0) return gaps;
      tried.push({ gaps, target });
    }
    const possible = tried.length > 1 ? tried.filter(({ target }) => !disjoint([from], [target])) : tried;
    const [best] = (possible.length > 0 ? possible : tried).sort((a, b) => certainCount(a.gaps) - certainCount(b.gaps));
    const gaps = best?.gaps ?? [];
    // Its values may be shared out among several branches, though no one branch takes them all.
    const shared = possible.length > 1 && from.kind === "object" && hasChoices(from);
    return shared ? gaps.map((each) => ({ ...each, certain: false })) : gaps;
  }

  #parts(from: Case, to: Case): Gap[] {
    if (from.values) {
      return within(from.values[0], to) ? [] : [gap(`is ${describe([from])}, but ${bounded(to)} is expected`, true)];
    }
    const inner = from.kind === "array" ? this.#items(from, to) : from.kind === "object" ? this.#fields(from, to) : [];
    return [...boundGaps(from, to), ...inner];
  }

  #items(from: Case, to: Case): Gap[] {
    const listed = Math.max(from.prefix?.length ?? 0, to.prefix?.length ?? 0);
    return Array.from({ length: Math.min(listed + 1, from.max ?? Infinity) }, (_, index) =>
      under(index < listed ? `[${index}]` : "[]", this.shapes(itemOf(from, index), itemOf(to, index))),
    ).flat();
  }

  #fields(from: Case, to: Case): Gap[] {
    const [given, taken] = [[...(from.fields?.keys() ?? [])], [...(to.fields?.keys() ?? [])]];
    const gaps = [...new Set([...given, ...taken, ...(to.required ?? [])])].flatMap((name) => {
      const [source, target] = [fieldOf(from, name), fieldOf(to, name)];
      const listed = from.fields?.has(name) && source.cases.length > 0;
      if (listed && target.cases.length === 0) {
        return [gap(`is not an expected field.${didYouMean(name, taken)}`.replace(/\.$/, ""), true, `.${name}`)];
      }
      const types = under(`.${name}`, this.shapes(source, target));
      if (!to.required?.includes(name) || from.required?.includes(name)) return types;
      const wanted = `${describe(target.cases)} is required`;
      const sure = !from.unsure?.includes(name);
      if (listed) return [gap(`is optional ${describe(source.cases)}, but ${wanted}`, sure, `.${name}`), ...types];
      const certain = source.cases.length === 0 || (given.length > 0 && !from.rest);
      return [gap(`${certain ? "is" : "may be"} missing, but ${wanted}`, certain, `.${name}`)];
    });
    const others = this.shapes(from.rest ?? ANY, to.rest ?? ANY);
    if (others.length === 0 || to.rest?.cases.length !== 0) return [...gaps, ...under(".*", others)];
    return [...gaps, gap("may have fields that are not expected", false)];
  }
}

const NO_BOUNDS = { min: undefined, max: undefined, above: undefined, below: undefined };

const hasChoices = ({ fields, required }: Case) =>
  [...(fields ?? [])].some(
    ([name, { cases }]) =>
      !required?.includes(name) || cases.length > 1 || cases.some((each) => (valuesOf(each)?.length ?? 0) > 1),
  );

/** A schema such as `{}` or `{ description }`. */
function admitsAll({ cases }: Shape): boolean {
  const free = ({ kind: _, undeclared: __, fields, rules, ...others }: Case) =>
    !fields?.size && !rules?.length && Object.values(others).every((value) => value === undefined || value === false);
  return ANY.cases.every(({ kind }) => cases.some((each) => each.kind === kind && free(each)));
}

/** `subject` is what to call the value itself. */
export function compareShapes(from: Shape, to: Shape, subject = "the value"): Mismatch[] {
  return new Comparison().shapes(from, to).map(({ path, clause, certain }) => {
    const field = path.replace(/^\./, "");
    return { path: field, message: `${field || subject} ${clause}`, certain };
  });
}

/** Empty when every value of `from` fits `to`. At most 20, the certain ones first. */
export function mismatches(from: JsonSchema, to: JsonSchema): Mismatch[] {
  return compareShapes(shapeOf(from), shapeOf(to));
}
