// State that must be right lives in the store, as JSON records in named tables. The logic that reads and changes
// them is written once, as plain synchronous functions, and the store makes each one atomic across processes.

export interface Table<Value> {
  readonly name: string;
  /** Changes to a watched table are announced to every process. Keep such tables small and quiet. */
  readonly watched: boolean;
  /** Its records are read again just after they are written, and never changed in place, so parsing can be saved. */
  readonly reread: boolean;
  /** Never set: it carries the type. */
  readonly value?: Value;
}

/** A table's name and the shape of its values are a stored format: changing either takes a migration. */
export const table = <Value>(name: string, { watched = false, reread = false } = {}): Table<Value> => ({
  name,
  watched,
  reread,
});

export interface Transaction {
  readonly now: number;
  /** Treat the value as read-only, and `put` a copy. An expired record is absent. */
  get<Value>(table: Table<Value>, id: string): Value | undefined;
  put<Value>(table: Table<Value>, id: string, value: Value, expiresAt?: number): void;
  delete(table: Table<unknown>, id: string): void;
}

export interface Range {
  prefix?: string;
  /** Ids are compared as UTF-8 bytes; both bounds are exclusive. */
  after?: string;
  before?: string;
  limit?: number;
}

/** One Space's records. Every method rejects when the store cannot be reached. */
export interface Records<Tx extends Transaction = Transaction> {
  get<Value>(table: Table<Value>, id: string): Promise<Value | undefined>;
  /** In order of id. */
  list<Value>(table: Table<Value>, range?: Range): Promise<{ id: string; value: Value }[]>;
  /**
   * Runs `change` as if nothing else ran, and resolves once it is committed: safe from SIGKILL, and with `durable`
   * from power loss too. It may be run more than once, so it must touch nothing but `tx`. If it throws, none of
   * its writes is kept. Transactions commit in the order given, and those that arrive together share a commit.
   */
  transact<Value>(change: (tx: Tx) => Value, options?: { durable?: boolean }): Promise<Value>;
  /**
   * Calls `listener` after a watched table changes: before `transact` resolves in this process, and within a
   * second in others. Returns a function that stops watching.
   */
  watch(table: Table<unknown>, listener: () => void | Promise<void>): () => void;
}

export interface Mirror<Value> {
  readonly values: ReadonlyMap<string, Value>;
  close(): void;
}

/** A live copy of a small watched table, for the call path to read without a query. */
export async function mirror<Value>(
  records: Records,
  watched: Table<Value>,
  onChange?: () => void,
): Promise<Mirror<Value>> {
  let values = new Map<string, Value>();
  let asked = 0;
  let applied = 0;
  const refresh = async () => {
    const turn = ++asked;
    const rows = await records.list(watched);
    if (turn < applied) return;
    applied = turn;
    values = new Map(rows.map(({ id, value }) => [id, value]));
  };
  // Each transaction of a shared commit is announced, and one reading serves them all.
  let queued: Promise<void> | undefined;
  const close = records.watch(watched, () => {
    queued ??= Promise.resolve().then(() => {
      queued = undefined;
      return refresh().then(onChange);
    });
    return queued;
  });
  await refresh();
  return {
    get values() {
      return values;
    },
    close,
  };
}

/** Encryption and keyed hashes under one Space's key. */
export interface Vault {
  seal(text: string): string;
  /** Throws when the text was sealed under another key, or has been changed. */
  open(sealed: string): string;
  /** 22 characters that say whether two texts are equal, and nothing more to anyone without the key. */
  hash(text: string): string;
}
