import { randomBytes } from "node:crypto";
import { sortable } from "../state/tables.ts";

const PROCESS = BigInt(`0x${randomBytes(6).toString("hex")}`)
  .toString(36)
  .padStart(10, "0");
const COUNTS = 36 ** 3;

let lastTime = 0;
let prefix = "";
let count = 0;

/** Every id made before `time` sorts below this, and every other above it. */
export const idFloor = (time: number) => `call_${sortable(time)}`;

/** Ids sort by time, so the journal's indexes only ever grow at their ends. */
export function newCallId(time: number): string {
  if (time !== lastTime) {
    lastTime = time;
    prefix = idFloor(time);
  }
  // The count runs on, and is not begun again each millisecond: a clock may be set back.
  count = (count + 1) % COUNTS ** 2;
  return prefix + (COUNTS ** 2 + count).toString(36).slice(1) + PROCESS.slice(0, 8);
}
