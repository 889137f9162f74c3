// Every caller shares one event loop, so work that grows with a catalog or a table lets the others in as it goes.

import { setImmediate } from "node:timers/promises";

const SLICE_MS = 10;

/** Gives a function to await between pieces of one long job. It waits only when the job has had its slice of time. */
export function pacer(): () => Promise<void> | undefined {
  let until = performance.now() + SLICE_MS;
  const giveWay = async () => {
    await setImmediate();
    until = performance.now() + SLICE_MS;
  };
  return () => (performance.now() < until ? undefined : giveWay());
}

/** `Array.from(items, make)`, as a long job or as part of one. */
export async function mapPaced<Item, Made>(
  items: Iterable<Item>,
  make: (item: Item) => Made,
  pace = pacer(),
): Promise<Made[]> {
  const made: Made[] = [];
  for (const item of items) {
    made.push(make(item));
    const pause = pace();
    if (pause) await pause;
  }
  return made;
}
