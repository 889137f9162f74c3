// Lays the config's `operators` over what an operator says of itself, field by field.

import { isObject, type JsonObject } from "../../core/json.ts";
import { isPattern, Patterns } from "../../core/names.ts";
import type { OperatorSettings } from "../../core/settings.ts";

const specificity = (pattern: string) => (isPattern(pattern) ? pattern.replaceAll("*", "").length : Infinity);

/** A narrower entry adds to these protections, and cannot drop one by leaving it out. */
const ADDED_UP = new Set(["requires", "mask", "omit"]);
const MERGED = new Set(["cost", "idempotency", "retry"]);

export class SettingsTable {
  readonly #settings: Readonly<Record<string, OperatorSettings>>;
  /** Weakest first. */
  readonly #patterns: string[];
  readonly #index: Patterns;

  constructor(settings: Readonly<Record<string, OperatorSettings>>) {
    this.#settings = settings;
    this.#patterns = Object.keys(settings)
      .filter(isPattern)
      .sort((a, b) => specificity(a) - specificity(b));
    this.#index = new Patterns(this.#patterns);
  }

  /** The keys that apply to `name`, weakest first. */
  keysFor(name: string): string[] {
    const keys =
      this.#patterns.length === 0 ? [] : this.#index.fitting(name).map((place) => this.#patterns[place] as string);
    return Object.hasOwn(this.#settings, name) ? [...keys, name] : keys;
  }

  /** The key whose value for `field` wins, or undefined when the value is the operator's own. */
  origin(name: string, field: keyof OperatorSettings): string | undefined {
    return this.keysFor(name).findLast((key) => this.#settings[key]?.[field] !== undefined);
  }

  merged(name: string, ...beneath: (OperatorSettings | undefined)[]): OperatorSettings {
    const merged: JsonObject = {};
    for (const layer of [...beneath, ...this.keysFor(name).map((key) => this.#settings[key])]) {
      for (const [field, value] of Object.entries(layer ?? {})) {
        const earlier = merged[field];
        if (value === undefined) continue;
        if (ADDED_UP.has(field) && earlier) merged[field] = [...new Set([earlier, value].flat())];
        else if (MERGED.has(field) && isObject(earlier) && isObject(value)) merged[field] = { ...earlier, ...value };
        else merged[field] = value;
      }
    }
    return merged as OperatorSettings;
  }
}
