// Writes the stores of a new format, before it is released: `node test/store/formats/write.js NUMBER`.
// Those of a released format are never written again.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connectSqlite } from "../../../dist/files/sqlite.js";
import { moveStore } from "../../../dist/store/move.js";
import { startPostgres } from "../../support/postgres.js";
import { openScene, WRITTEN_AT } from "./scene.js";

const target = join(import.meta.dirname, process.argv[2]);
const folder = mkdtempSync(join(tmpdir(), "toolkernel-"));
const file = join(folder, "state.db");

const { kernel, agent } = await openScene(file, folder, WRITTEN_AT);
await agent.call("pay", { note: "made" }, { key: "made" });
await agent.call("pay", { note: "lost" }, { key: "lost" });
await agent.call("settle", {});
await kernel.setStatus("old", "disabled");
await kernel.secrets.set("crm", "a stored secret");
await kernel.tokens.create({ role: "agent", name: "support", label: "kept" });
await kernel.close();
// The lease has ended, and names the machine.
const db = connectSqlite(file);
db.exec("DELETE FROM records WHERE kind = 'lease'; VACUUM");
db.close();

const server = await startPostgres();
await moveStore(file, server.url);
copyFileSync(file, `${target}.sqlite`);
const dump = execFileSync(join(server.bin, "pg_dump"), ["--schema=toolkernel", "--inserts", "--no-owner", server.url]);
// Without psql's own commands, so that any client can run it.
writeFileSync(`${target}.postgres.sql`, String(dump).replace(/^(\\|--).*\n+/gm, ""));
await server.close();
rmSync(folder, { recursive: true });
