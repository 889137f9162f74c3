import { join } from "node:path";
import { onTestFinished } from "vitest";
import { table } from "../../src/core/records.ts";
import { openStore } from "../../src/store/store.ts";
import { scratch } from "../support/paths.ts";

export const things = table("thing");
export const entry = (id, more) => ({ id, at: 1, agent: "a", operator: "o", status: "ok", attempts: 1, ...more });
export const newFile = () => join(scratch(), "state.db");

export async function connect(location, clock = Date.now) {
  const store = await openStore(location, clock);
  let closed;
  const close = () => {
    closed ??= store.close();
    return closed;
  };
  onTestFinished(close);
  return { one: await store.space("one"), two: await store.space("two"), close };
}
