import { formatDuration } from "../../../core/units.ts";

/** In UTC, which budgets go by, and which reads the same on every machine. */
export const moment = (at: number) => `${new Date(at).toISOString().slice(0, 19).replace("T", " ")}Z`;

export const elapsed = (ms: number | undefined) => (ms === undefined ? "" : formatDuration(ms));
