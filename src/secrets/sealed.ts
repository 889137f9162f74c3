// A live, opened copy of a table of sealed rows. A row is opened once, as soon as any process writes it.

import { type Mirror, mirror, type Table } from "../core/records.ts";
import type { Keeping } from "./keeping.ts";

/** `value` is undefined for a row that is damaged. */
type Opened<Row, Value> = Row & { value: Value | undefined };

export async function mirrorSealed<Row extends { sealed: string }, Value>(
  { records, vault, log }: Keeping,
  watched: Table<Row>,
  read: (text: string, id: string) => Value,
  onChange: () => void,
) {
  let rows = new Map<string, Opened<Row, Value>>();
  const open = (id: string, row: Row): Opened<Row, Value> => {
    const known = rows.get(id);
    if (known?.sealed === row.sealed) return known;
    try {
      return { ...row, value: read(vault.open(row.sealed), id) };
    } catch {
      log.warn(`${id}, in the stored ${watched.name}, is damaged, and cannot be read.`);
      return { ...row, value: undefined };
    }
  };
  const openAll = (stored: ReadonlyMap<string, Row>) => {
    rows = new Map(Array.from(stored, ([id, row]) => [id, open(id, row)]));
  };
  let stored: Mirror<Row> | undefined;
  stored = await mirror(records, watched, () => {
    if (!stored) return;
    openAll(stored.values);
    onChange();
  });
  openAll(stored.values);
  return {
    get rows(): ReadonlyMap<string, Opened<Row, Value>> {
      return rows;
    },
    /** Takes a row that was read from the store before news of it came. */
    learn(id: string, row: Row): void {
      rows.set(id, open(id, row));
    },
    close: stored.close,
  };
}
