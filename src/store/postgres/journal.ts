// Reading the journal on PostgreSQL. It has a connection of its own, so that a slow search holds up nothing else.

import type { JournalEntry } from "../../core/journal.ts";
import type { Query } from "../../network/postgres.ts";
import type { Database, JournalQuery } from "../database.ts";
import { FACETS, facetOf, keyOf } from "./rows.ts";

type Row = { entry: string; seq: string };

const toEntry = ({ entry }: Row) => JSON.parse(entry) as JournalEntry;

function matching(space: string, filter: JournalQuery, limit: number) {
  const facets = FACETS.filter((facet) => filter[facet] !== undefined);
  const conditions = ["space = $1", "id > $2", "id < $3", ...facets.map((facet, n) => `${facet} = $${n + 5}`)];
  const texts = facets.map((facet) => facetOf(filter[facet] ?? ""));
  return {
    from: `toolkernel.calls WHERE ${conditions.join(" AND ")}
      ORDER BY id ${filter.order === "oldest" ? "ASC" : "DESC"} LIMIT $4`,
    values: [facetOf(space), keyOf(filter.after ?? ""), keyOf(filter.before ?? "~"), limit, ...texts],
  };
}

export function journalOn(query: Query): Pick<Database, "entry" | "entries" | "count" | "changes"> {
  return {
    async entry(space, id) {
      const rows = await query<Row>("SELECT entry FROM toolkernel.calls WHERE space = $1 AND id = $2", [
        facetOf(space),
        keyOf(id),
      ]);
      return rows.map(toEntry)[0];
    },
    async entries(space, filter, limit) {
      const { from, values } = matching(space, filter, limit);
      return (await query<Row>(`SELECT entry FROM ${from}`, values)).map(toEntry);
    },
    async count(space, filter, limit) {
      const { from, values } = matching(space, filter, limit);
      const [row] = await query<{ total: string }>(`SELECT count(*) AS total FROM (SELECT 1 FROM ${from}) c`, values);
      return Number(row?.total);
    },
    async changes(space, cursor, limit) {
      const last = Number((await query<Row>("SELECT toolkernel.horizon() AS seq"))[0]?.seq);
      const rows = await query<Row>(
        "SELECT seq, entry FROM toolkernel.calls WHERE seq > $1 AND seq <= $2 AND space = $3 ORDER BY seq LIMIT $4",
        [cursor ?? last, last, facetOf(space), limit],
      );
      return { results: rows.map(toEntry), cursor: Number(rows[limit - 1]?.seq ?? last) };
    },
  };
}
