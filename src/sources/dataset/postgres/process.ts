// The process that does a dataset's work on long text, so that the gateway does not. Only a load is told where the
// database is, in its message and never in the arguments, which any user of the machine can read.

import { type Column, placesOf, type Value } from "../columns.ts";
import type { Load } from "../engine.ts";
import { digestOf, passagesOf } from "../passages.ts";
import { reporter, serve } from "../tasks.ts";
import { withSnippets } from "../text-query.ts";

export type Tasks = typeof tasks;

const tasks = {
  build: async (url: string, id: string, load: Load, file: string) =>
    (await import("./tables.ts")).buildTables(url, id, load, file, reporter()),
  withSnippets,
  /** Each row is its rowid, and then the values of `embedded`. */
  passages(embedded: Column[], rows: Value[][]) {
    const places = placesOf(embedded);
    return rows.flatMap(([rowid, ...values]) =>
      passagesOf(embedded, (place) => values[places.indexOf(place)]).map((text) => ({
        rowid,
        text,
        digest: digestOf(text).toString("hex"),
      })),
    );
  },
};

serve(tasks);
