import type { Clock } from "../core/clock.ts";
import { GroupCommit } from "./group-commit.ts";
import { SpaceStore } from "./space-store.ts";
import { openSqlite } from "./sqlite/database.ts";

export interface Store {
  space(name: string): Promise<SpaceStore>;
  /** Commits what is queued first. */
  close(): Promise<void>;
}

export const isPostgres = (location: string) => /^postgres(ql)?:\/\//i.test(location);

/** `location` is the path of a SQLite file, `:memory:`, or a PostgreSQL URL. */
export async function openStore(location: string, clock: Clock): Promise<Store> {
  const database = isPostgres(location)
    ? await (await import("./postgres/database.ts")).openPostgres(location)
    : await openSqlite(location);
  const commits = new GroupCommit(database, clock);
  return {
    async space(name) {
      const store = new SpaceStore(name, database, commits, clock);
      await store.poll();
      return store;
    },
    async close() {
      await new Promise((resolve) => {
        commits.add({ space: "", change: () => {}, durable: false, resolve, reject: resolve });
      });
      await database.close();
    },
  };
}
