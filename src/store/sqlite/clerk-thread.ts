// The clerk's thread: it does one chore for each message, and answers whether it succeeded. Null ends it.

import { parentPort, workerData } from "node:worker_threads";
import { type Chore, chores } from "./clerk.ts";
import { SqliteConnection } from "./connection.ts";

const db = await SqliteConnection.open(workerData as string);
const work = chores(db, workerData as string);

parentPort?.on("message", (chore: Chore | null) => {
  if (chore === null) void db.close().then(() => parentPort?.close());
  else {
    work[chore]().then(
      () => parentPort?.postMessage(true),
      () => parentPort?.postMessage(false),
    );
  }
});
