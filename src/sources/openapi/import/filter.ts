// Which operations are imported. An entry that fits nothing is an error: a misspelt `exclude` would otherwise
// import exactly what it was meant to keep out.

import { ConfigError, type Problem } from "../../../core/failure.ts";
import { didYouMean, matches } from "../../../core/names.ts";
import type { Filter } from "../settings.ts";

interface Filterable {
  name: string;
  method: string;
  path: string;
  tags: string[];
}

const VALUES: Record<keyof Filter, (operation: Filterable) => string[]> = {
  tags: ({ tags }) => tags,
  paths: ({ path }) => [path],
  methods: ({ method }) => [method],
  operations: ({ name }) => [name],
};

const listsOf = (filter: Filter = {}) =>
  Object.entries(filter).filter(([, patterns]) => patterns) as [keyof Filter, string[]][];

function fits(operation: Filterable, field: keyof Filter, pattern: string): boolean {
  return VALUES[field](operation).some((value) => matches(pattern.toLowerCase(), value.toLowerCase()));
}

export function applyFilters<T extends Filterable>(all: T[], filters: { include?: Filter; exclude?: Filter }): T[] {
  const problems: Problem[] = [];
  for (const side of ["include", "exclude"] as const) {
    for (const [field, patterns] of listsOf(filters[side])) {
      for (const pattern of patterns) {
        if (field === "methods" && /^(get|head|post|put|patch|delete|options)$/i.test(pattern)) continue;
        if (all.some((operation) => fits(operation, field, pattern))) continue;
        const advice = didYouMean(pattern, new Set(all.flatMap(VALUES[field])));
        problems.push({ path: [side, field], message: `No operation in the document fits "${pattern}".${advice}` });
      }
    }
  }
  if (problems.length > 0) throw new ConfigError(problems);
  const [wanted, unwanted] = [listsOf(filters.include), listsOf(filters.exclude)];
  return all.filter((operation) => {
    const listed = ([field, patterns]: [keyof Filter, string[]]) => patterns.some((one) => fits(operation, field, one));
    return wanted.every(listed) && !unwanted.some(listed);
  });
}
