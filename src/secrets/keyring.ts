// A store's data is sealed and hashed under one random data key, which the store holds wrapped by the master key.
// Idempotency keys and tokens are kept only as hashes, which could not be made again under another key, so a rotation
// wraps the same data key anew. It takes two steps, and the old key works until the new one has been shown to.

import { randomBytes } from "node:crypto";
import { RequestError } from "../core/failure.ts";
import { type Records, type Transaction, table } from "../core/records.ts";
import { MAKE_ONE, SHORTEST_KEY } from "./master-key.ts";
import { openVault } from "./vault.ts";

/** Requests that cannot be carried out throw `RequestError`. Running processes are not disturbed by either. */
export interface MasterKeys {
  /** Lets `key` open the store, beside the keys that already do. */
  add(key: string): Promise<void>;
  /** Leaves this process's key, which must be the one added last, as the only one. Resolves to how many went. */
  retire(): Promise<number>;
}

/** Where the store's own records are kept. No Space can have this name. */
export const WHOLE_STORE = "*";

/** The data key under each master key that opens the store, oldest first. */
const KEYRING = table<string[]>("keyring");
const WRAPPED = "data key";

function unwrap(master: Buffer, wrapped: string): string | undefined {
  try {
    return openVault(master, WHOLE_STORE).open(wrapped);
  } catch {
    return undefined;
  }
}

/** `records` are those of `WHOLE_STORE`. The first process to open a store makes its data key. */
export async function openKeyring(
  records: Records,
  master: Buffer,
): Promise<{ dataKey: Buffer; masterKeys: MasterKeys }> {
  const change = <Value>(work: (tx: Transaction) => Value) => records.transact(work, { durable: true });
  const make = (tx: Transaction) => {
    const ring = tx.get(KEYRING, WRAPPED) ?? [openVault(master, WHOLE_STORE).seal(randomBytes(32).toString("base64"))];
    tx.put(KEYRING, WRAPPED, ring);
    return ring;
  };
  const ring = (await records.get(KEYRING, WRAPPED)) ?? (await change(make));
  const dataKey = ring.map((wrapped) => unwrap(master, wrapped)).find(Boolean);
  if (!dataKey) {
    throw new Error(
      "This store is kept under another encryption key. Set TOOLKERNEL_KEY to that key, or point `store` at a new file.",
    );
  }

  const masterKeys: MasterKeys = {
    async add(text) {
      const key = Buffer.from(text.trim());
      if (key.length < SHORTEST_KEY || /\s/.test(text.trim())) {
        const rule = `A key is at least ${SHORTEST_KEY} random characters, with no space or line break.`;
        throw new RequestError("invalid_input", `${rule} ${MAKE_ONE}`);
      }
      await change((tx) => {
        const present = tx.get(KEYRING, WRAPPED) ?? [];
        if (!present.some((wrapped) => unwrap(master, wrapped))) {
          throw new RequestError("denied", "The key that this process started with has been retired.");
        }
        const others = present.filter((wrapped) => !unwrap(key, wrapped));
        tx.put(KEYRING, WRAPPED, [...others, openVault(key, WHOLE_STORE).seal(dataKey)]);
      });
    },
    retire: () =>
      change((tx) => {
        const present = tx.get(KEYRING, WRAPPED) ?? [];
        if (!unwrap(master, present.at(-1) ?? "")) {
          throw new RequestError("conflict", "A newer key has been added. Set TOOLKERNEL_KEY to it, and try again.");
        }
        tx.put(KEYRING, WRAPPED, present.slice(-1));
        return present.length - 1;
      }),
  };
  return { dataKey: Buffer.from(dataKey, "base64"), masterKeys };
}
