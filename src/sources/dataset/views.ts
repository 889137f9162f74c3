// What each agent sees. A name that matches no column is an error, never ignored: a misspelt `hide` would leak.

import { canonicalJson } from "../../core/json.ts";
import type { Column, Snapshot, View } from "./columns.ts";
import { findColumn, InputError, parseFilter } from "./filter.ts";
import type { DatasetSettings, Restriction } from "./settings.ts";

export interface Layout {
  columns: Column[];
  id: Column;
  /** The id is not in the data: it is a keyed hash of the row, which gives nothing away. */
  generated: boolean;
}

/** Throws an `InputError` whose path leads to the setting. Agents with the same restriction share a view. */
export function planViews(layout: Layout, settings: DatasetSettings): Pick<Snapshot, "views" | "viewOf"> {
  const { columns, id, generated } = layout;
  const named = (names: string[] | undefined, path: string) => names?.map((name) => findColumn(name, columns, path));
  const textual = columns.filter((column) => /text|json/.test(column.type) && !(generated && column === id));
  const searched = named(settings.search, "search") ?? textual;
  const embedded =
    settings.similar === false
      ? []
      : (named(settings.similar, "similar") ?? searched.filter((column) => column !== id));

  const views = new Map<string, View>();
  function numberFor(restriction: Restriction, path: string): number {
    const allowed = named(restriction.columns, `${path}.columns`) ?? columns;
    const hidden = named(restriction.hide, `${path}.hide`) ?? [];
    const shown = (column: Column) =>
      (allowed.includes(column) || (generated && column === id)) && !hidden.includes(column);
    const used = new Set<Column>();
    const rows = restriction.rows && parseFilter(restriction.rows, columns, `${path}.rows`, used);
    // One stray value must not turn a limit on dates into a comparison of text.
    const doubtful = [...used].find(({ caution }) => caution);
    if (doubtful) {
      const message = `the column "${doubtful.name}" ${doubtful.caution}. Mend it, or set its type under \`columns\``;
      throw new InputError(`${path}.rows`, message);
    }
    const key = canonicalJson([rows, columns.map(shown)]);
    const view = views.get(key) ?? {
      number: views.size,
      columns: [id, ...columns.filter((column) => column !== id)].filter(shown).map((column) => ({ ...column })),
      rows,
      id: shown(id) ? id.name : undefined,
      searched: searched.filter(shown),
      embedded: embedded.filter(shown),
    };
    views.set(key, view);
    return view.number;
  }
  numberFor({}, "");
  const viewOf = Object.entries(settings.agents).map(([agent, restriction]): [string, number] => [
    agent,
    numberFor(restriction, `agents.${agent}`),
  ]);
  return { views: [...views.values()], viewOf };
}

export function viewFor({ views, viewOf }: Snapshot, agent: string): View {
  const [, number = 0] = viewOf.find(([name]) => name === agent) ?? viewOf.find(([name]) => name === "*") ?? [];
  return views[number] as View;
}
