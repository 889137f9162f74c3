// Calls in the words that a person would use of them: the tool once, and then what sets each call apart.

import { isObject, type JsonObject, parseJson, textOf } from "../../core/json.ts";
import { cut } from "../../core/text/phrases.ts";

export interface Item {
  operator: string;
  /** The call's input as JSON text, which may have been cut short. */
  input?: string | undefined;
}

const LONGEST_LABEL = 80;
const MOST_LISTED = 200;

function fieldsOf({ input = "{}" }: Item): JsonObject {
  try {
    const value = parseJson(input);
    return isObject(value) ? value : { value };
  } catch {
    return { input };
  }
}

/** For each call, the values that are not the same in every call of its tool: `crm`, of `{ user, system: "crm" }`. */
export function labelsOf(items: readonly Item[]): string[] {
  const fields = items.map(fieldsOf);
  const first = new Map<string, JsonObject>();
  const varying = new Set<string>();
  fields.forEach((own, at) => {
    const operator = items[at]?.operator ?? "";
    const model = first.get(operator) ?? own;
    first.set(operator, model);
    for (const key of Object.keys({ ...model, ...own }))
      if (textOf(own[key] ?? null) !== textOf(model[key] ?? null)) varying.add(`${operator} ${key}`);
  });
  return fields.map((own, at) => {
    const telling = Object.keys(own).filter((key) => varying.has(`${items[at]?.operator} ${key}`));
    const label = (telling.length > 0 ? telling : Object.keys(own)).map((key) => textOf(own[key])).join(" ");
    return cut(label, LONGEST_LABEL);
  });
}

/** Such as `revoke (crm, wiki); notify`. `beside` are other calls that these are to be told apart from. */
export function itemList(items: readonly Item[], beside: readonly Item[] = []): string {
  const labels = labelsOf([...items, ...beside]);
  const byOperator = new Map<string, string[]>();
  items.slice(0, MOST_LISTED).forEach(({ operator }, at) => {
    byOperator.set(operator, [...(byOperator.get(operator) ?? []), labels[at] ?? ""].filter(Boolean));
  });
  const groups = Array.from(byOperator, ([name, each]) => (each.length > 0 ? `${name} (${each.join(", ")})` : name));
  return groups.join("; ") + (items.length > MOST_LISTED ? `; and ${items.length - MOST_LISTED} more` : "");
}
