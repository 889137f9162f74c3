// Checks and compiles the expressions of one step, or of a skill's result. What the schemas show to be wrong is a
// problem. What they cannot settle is a note, because the kernel validates every input again at run time.

import { compareShapes } from "../core/contract/compare.ts";
import { shapeOf } from "../core/contract/shape/read.ts";
import { ANY, type Case, fieldOf, itemOf, type Shape, union } from "../core/contract/shape/shape.ts";
import { compileNode } from "../core/expression/compile.ts";
import { type Fact, factsOf } from "../core/expression/facts.ts";
import { asJson, Inference, type Inferred, unlisted } from "../core/expression/infer.ts";
import { childrenOf, type Node } from "../core/expression/parse.ts";
import { parseSource, parseTemplate } from "../core/expression/template.ts";
import { messageOf, type Problem } from "../core/failure.ts";
import { type JsonObject, stringifyJson } from "../core/json.ts";
import { sentence } from "../core/text/phrases.ts";
import type { Evaluate } from "./program.ts";

export type Scope = Readonly<Record<string, Shape>>;
type Path = Problem["path"];

export interface Compiled extends Inferred {
  evaluate: Evaluate;
  node?: Node;
}

const BROKEN: Compiled = { evaluate: () => null, shape: ANY };
const GUARD = " Guard it with `when` or `expect`, or give it a default with .orValue(...).";
const NO_SECRETS = "a step cannot be given a secret. Put it in the source's headers or env, where agents never see it";

export const mentions = (node: Node, ...names: string[]): boolean =>
  node.op === "variable" ? names.includes(node.name) : childrenOf(node).some((child) => mentions(child, ...names));

/** The written fields that the target does not list, though it would let them pass. */
function strayFields(node: Node, target: Shape, path: string): { path: string; message: string }[] {
  const parts = (kind: Case["kind"]) => target.cases.filter((each) => each.kind === kind);
  if (node.op === "list") {
    const at = (index: number) => union(parts("array").map((each) => itemOf(each, index)));
    return node.items.flatMap((item, index) => strayFields(item, at(index), `${path}[${index}]`));
  }
  if (node.op !== "map") return [];
  const objects = parts("object");
  return node.entries.flatMap(([key, value]) => {
    if (key.op !== "literal") return [];
    const name = String(key.value);
    const here = path ? `${path}.${name}` : name;
    const hint = unlisted(objects, name);
    if (hint !== undefined) return { path: here, message: `${here} is not an expected field.${hint}` };
    const listing = objects.filter(({ fields }) => fields?.has(name));
    return strayFields(value, union((listing.length > 0 ? listing : objects).map((each) => fieldOf(each, name))), here);
  });
}

const BARE = [/^(\w+)\.(\w+)[\w.[\]]*$/, /(?<!\$)\{\{\s*(\w+)\.(\w+)[\w.[\]]*\s*\}\}/];

/** Texts that name a real field but lack their `${{ }}`. They fit any string, so the tool would be sent the name. */
function bareReferences(template: unknown, scope: Scope, at: Path): { at: Path; text: string }[] {
  if (typeof template === "object" && template !== null) {
    const keyOf = (key: string) => (Array.isArray(template) ? Number(key) : key);
    return Object.entries(template).flatMap(([key, part]) => bareReferences(part, scope, [...at, keyOf(key)]));
  }
  if (typeof template !== "string" || /^\$\{\{\s*['"]/.test(template)) return [];
  return BARE.flatMap((pattern) => {
    const [text = "", variable = "", field = ""] = pattern.exec(template) ?? [];
    const isReal = Object.hasOwn(scope, variable) && scope[variable]?.cases.some(({ fields }) => fields?.has(field));
    return isReal ? { at, text } : [];
  });
}

export class Checker {
  /** The steps that its expressions read; `*` when that cannot be told. */
  readonly reads = new Set<string>();
  /** What the conditions so far have proved. */
  readonly facts: Fact[] = [];
  readonly doubts = new Set<string>();
  readonly #subject: string;
  readonly #path: Path;
  readonly #problems: Problem[];

  constructor(subject: string, path: Path, problems: Problem[]) {
    this.#subject = subject;
    this.#path = path;
    this.#problems = problems;
  }

  problem(at: Path, message: string): void {
    this.#problems.push({ path: [...this.#path, ...at], message: `${this.#subject}: ${sentence(message)}` });
  }

  /** The doubts, as one note. */
  note(): Problem[] {
    if (this.doubts.size === 0) return [];
    return [
      { path: this.#path, message: `${this.#subject} is checked only at run time: ${[...this.doubts].join("; ")}.` },
    ];
  }

  /** With `kind`, it must give a value of that kind. A `result` is sent to no tool, so it leaves out whatever is missing. */
  compile(at: Path, node: Node | undefined, scope: Scope, use?: Case["kind"] | "result"): Compiled {
    if (!node) return BROKEN;
    const kind = use === "result" ? undefined : use;
    this.#noteReads(node);
    const inference = new Inference(scope);
    const inferred = kind ? { shape: inference.need(node, this.facts, kind) } : inference.infer(node, this.facts);
    for (const [problem, keys] of inference.problems) this.problem([...at, ...keys], problem);
    // A condition that cannot be evaluated fails its step, which is often the very thing that it is there for.
    if (kind !== "boolean")
      for (const [risk, keys] of inference.risks) this.problem([...at, ...keys], `${risk}.${GUARD}`);
    const { optional, unsure } = inference;
    if (kind !== "boolean" && use !== "result")
      for (const { text } of unsure) this.doubts.add(`${text} is not promised, and the step fails without it`);
    const evaluate = compileNode(node, kind ? undefined : use ? new Set([...optional, ...unsure]) : optional);
    return { ...inferred, shape: asJson(inferred.shape), evaluate, node };
  }

  /** From here on, the checker takes it to hold. */
  condition(at: Path, node: Node | undefined, scope: Scope): Evaluate {
    const { evaluate } = this.compile(at, node, scope, "boolean");
    if (node) this.facts.push(...factsOf(node, true));
    return (values) => {
      const answer = evaluate(values);
      if (typeof answer !== "boolean") throw new Error(`${node?.text} is neither true nor false`);
      return answer;
    };
  }

  expression(at: Path, source: string, scope: Scope): Node | undefined {
    try {
      return parseSource(source, Object.keys(scope));
    } catch (error) {
      this.problem(at, messageOf(error));
      return undefined;
    }
  }

  template(at: Path, template: unknown, scope: Scope): Node | undefined {
    try {
      if (stringifyJson(template).includes("${secret:")) throw new Error(NO_SECRETS);
      const node = parseTemplate(template, Object.keys(scope));
      for (const { at: place, text } of bareReferences(template, scope, at)) {
        this.problem(
          place,
          `${text} would be taken as text. An expression goes inside \${{ }}; for the text, write \${{ '${text}' }}`,
        );
      }
      return node;
    } catch (error) {
      // Each part is read again alone, so that the problem is reported on its own line.
      if (typeof template !== "object" || template === null) this.problem(at, messageOf(error));
      else for (const [key, part] of Object.entries(template)) this.template([...at, key], part, scope);
      return undefined;
    }
  }

  /** Checks that what a mapping gives fits `schema`. `whole` is what to call that value. */
  connect(at: Path, { node, shape, absent }: Compiled, schema: JsonObject | undefined, whole: string): void {
    if (!node || !schema) return;
    const target = shapeOf(schema);
    const strays = strayFields(node, target, "").map((stray) => ({ ...stray, certain: true }));
    const others = compareShapes(shape, target, whole).filter(({ path }) => !strays.some((each) => each.path === path));
    if (absent === true) this.problem(at, `${node.text} is optional, but ${whole} is required.${GUARD}`);
    for (const { path, message, certain } of [...strays, ...others]) {
      const keys = path.split(/[.[\]]+/).filter(Boolean);
      const hint = /is optional|or null, but/.test(message)
        ? `.${GUARD}`
        : node.op === "literal" && path === ""
          ? ". An expression goes inside ${{ }}."
          : "";
      if (certain) this.problem([...at, ...keys.map((key) => (/^\d+$/.test(key) ? Number(key) : key))], message + hint);
      else this.doubts.add(message);
    }
  }

  #noteReads(node: Node): void {
    const isSteps = (each: Node) => each.op === "variable" && each.name === "steps";
    if (node.op === "field" && isSteps(node.of) && node.key.op === "literal") this.reads.add(String(node.key.value));
    else if (isSteps(node)) this.reads.add("*");
    else for (const child of childrenOf(node)) this.#noteReads(child);
  }
}
