// The URL comes from the config, so that its password stays out of the shell's history and the list of processes.

import { dirname, resolve } from "node:path";
import { loadConfig } from "../../../app/config/load.ts";
import { moveStore } from "../../../store/move.ts";
import { isPostgres } from "../../../store/store.ts";
import { type Define, UsageError } from "../cli.ts";
import { count } from "../terminal.ts";

export const define: Define = (command, cli) => {
  command
    .argument("[file]", "the SQLite store (default: .toolkernel/state.db, beside the config)")
    .action(async (file: string | undefined) => {
      const { store } = await loadConfig({ path: cli.config }, process.env, true);
      if (!isPostgres(store))
        throw new UsageError("First set `store` in the config to the postgres:// URL to move to.");
      const from = resolve(file ?? resolve(dirname(cli.config), ".toolkernel/state.db"));
      const moved = await moveStore(from, store);
      cli.print({ from, ...moved }, () => {
        const what = `${count(moved.records, "record")} and ${count(moved.calls, "call")}`;
        return `Copied ${what} into PostgreSQL. ${from} is kept, but must not serve again: it will not know of later writes.`;
      });
    });
};
