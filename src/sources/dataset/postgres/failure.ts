// What PostgreSQL or the way to it reports can name the store's host, role and database. Agents are told a failure's
// first line, so those words go on the second, for admins.

import pg from "pg";
import { Failure, messageOf } from "../../../core/failure.ts";

/** Of SQLSTATE: a broken connection, a login or database that is refused, no resources, and a shutdown. */
const UNAVAILABLE = /^(08|28|3D|53|57P)/;

/** The SQLSTATE of an error that the server reported. */
function stateOf(thrown: unknown): string | undefined {
  if (thrown instanceof pg.DatabaseError) return thrown.code;
  return thrown instanceof Error ? stateOf(thrown.cause) : undefined;
}

export class DatabaseFailure extends Failure {
  override readonly cause: unknown;

  constructor(cause: unknown, forAgents?: string) {
    const state = stateOf(cause);
    const down = state === undefined || UNAVAILABLE.test(state);
    const what = down ? "PostgreSQL is not available at present." : `PostgreSQL reported the error ${state}.`;
    super(`${forAgents ?? what}\n${messageOf(cause)}`, { code: down ? "unavailable" : "tool_error" });
    this.cause = cause;
  }

  /** A table that it needed is not there. */
  get isMissing(): boolean {
    return /^(42P01|3F000)$/.test(stateOf(this.cause) ?? "");
  }
}

export const failed = (cause: unknown): Promise<never> => Promise.reject(new DatabaseFailure(cause));
