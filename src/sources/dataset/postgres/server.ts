// This process's connections for datasets, which all of its sources share and the store does not. Work that is no
// longer wanted is ended on the server, since PostgreSQL would not notice a closed socket before it had an answer.

import { randomUUID } from "node:crypto";
import type pg from "pg";
import { Link, type Query } from "../../../network/postgres.ts";
import type { Value } from "../columns.ts";
import { closed, type Stoppable, tooLarge } from "../engine.ts";
import { DatabaseFailure, failed } from "./failure.ts";
import { SESSION, sessionName, statement } from "./layout.ts";
import { Turns } from "./turns.ts";

const IDLE_MS = 30_000;
/** A node that is frozen or unplugged with an answer on its way does not keep its statement open. */
const SETUP = `${SESSION} SET tcp_user_timeout = '20s';`;

export interface Asking {
  values?: readonly unknown[];
  /** The server's settings, for this statement alone. */
  settings?: Record<string, string | number>;
  /** An answer that is sure to be over this, as `sizeOf` counts, is not waited for. */
  maxBytes?: number;
}

export type Ask = <Row = Value[]>(sql: string, asking?: Asking) => Promise<Row[]>;

interface Connection {
  id: string;
  link: Link;
  idle?: NodeJS.Timeout;
}

const servers = new Map<string, Server>();

export class Server {
  readonly #url: string;
  readonly #control: Link;
  readonly #turns = new Turns();
  readonly #idle: Connection[] = [];
  readonly #stops = new Map<(reason: Error) => void, object>();
  readonly #ending = new Set<Promise<unknown>>();
  #users = 0;

  /** Each user calls `leave` once. */
  static join(url: string): Server {
    const server = servers.get(url) ?? new Server(url);
    servers.set(url, server);
    server.#users++;
    return server;
  }

  private constructor(url: string) {
    this.#url = url;
    this.#control = new Link(url, { setup: `SET application_name = '${sessionName("catalog")}'` });
  }

  /** For statements that are over at once, and so never wait behind a query. */
  readonly control: Query = (sql, values) => this.#control.query<never>(sql, values).catch(failed);

  /** Runs `work` when `claimant` may have one more connection. `stop` tells it that its answer is not wanted. */
  turn<Result>(claimant: object, until: Stoppable, work: (stop: Stoppable) => Promise<Result>): Promise<Result> {
    let onStop: ((reason: Error) => void) | undefined;
    let stopped: Error | undefined;
    const onAbort: Stoppable["onAbort"] = (listener) => {
      onStop = listener;
      if (stopped) listener(stopped);
    };
    return new Promise((resolve, reject) => {
      const end = this.#turns.take(claimant, () =>
        queueMicrotask(async () => {
          if (stopped) return;
          await work({ onAbort }).then(resolve, reject);
          this.#stops.delete(stop);
          end();
        }),
      );
      const stop = (reason: Error) => {
        if (!this.#stops.delete(stop)) return;
        stopped = reason;
        reject(reason);
        onStop?.(reason);
        end();
      };
      this.#stops.set(stop, claimant);
      until.onAbort(stop);
    });
  }

  /** Each statement is a transaction of its own. It rejects with a `Failure`. */
  askFor(claimant: object, until: Stoppable): Ask {
    return (sql, asking = {}) => this.turn(claimant, until, (stop) => this.#ask<never>(sql, asking, stop));
  }

  /** Ends whatever the connections with that id are doing, on any node. It never rejects. */
  async end(id: string): Promise<void> {
    const sql = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
      WHERE application_name = $1 AND usename = session_user`;
    await this.control(sql, [sessionName(id)]).catch(() => {});
  }

  /** Ends the work of `claimant`, begun or waiting. */
  dismiss(claimant: object): void {
    for (const [stop, owner] of [...this.#stops].reverse()) if (owner === claimant) stop(closed());
  }

  async leave(): Promise<void> {
    if (--this.#users > 0) return;
    servers.delete(this.#url);
    for (const connection of [...this.#idle]) this.#close(connection);
    await Promise.all([...this.#ending, this.#control.close()]);
  }

  async #ask<Row>(sql: string, { values, settings = {}, maxBytes }: Asking, stop: Stoppable): Promise<Row[]> {
    const connection = this.#idle.pop() ?? this.#connect();
    clearTimeout(connection.idle);
    let socket: pg.Connection["stream"] | undefined;
    let abandoned: Error | undefined;
    const abandon = (reason: Error) => {
      if (abandoned) return;
      abandoned = reason;
      socket?.destroy();
      if (socket) void this.end(connection.id);
    };
    stop.onAbort(abandon);
    // A character is at most three bytes on the wire, and a number, which counts for eight, at most 32.
    let room = maxBytes === undefined ? Number.POSITIVE_INFINITY : 4 * maxBytes + 100_000;
    const count = ({ length }: Buffer) => {
      room -= length;
      if (room < 0) abandon(tooLarge(maxBytes as number));
    };
    try {
      const rows = await connection.link.session(async (query, client) => {
        if (abandoned) throw abandoned;
        socket = client.connection.stream.on("data", count);
        const names = Object.keys(settings);
        const each = (command: (name: string) => string) => names.length > 0 && query(names.map(command).join(";"));
        const [, answer] = await Promise.all([
          each((name) => `SET ${name} = '${settings[name]}'`),
          client.query({ ...statement(sql, values), rowMode: "array" }),
          each((name) => `RESET ${name}`),
        ]);
        socket.off("data", count);
        socket = undefined;
        return answer.rows as Row[];
      });
      if (abandoned) throw abandoned;
      connection.idle = setTimeout(() => this.#close(connection), IDLE_MS).unref();
      this.#idle.push(connection);
      return rows;
    } catch (error) {
      this.#close(connection);
      throw abandoned ?? new DatabaseFailure(error);
    }
  }

  #connect(): Connection {
    const id = randomUUID();
    const setup = `${SETUP} SET application_name = '${sessionName(id)}'`;
    return { id, link: new Link(this.#url, { setup, patient: true }) };
  }

  #close(connection: Connection): void {
    clearTimeout(connection.idle);
    if (this.#idle.includes(connection)) this.#idle.splice(this.#idle.indexOf(connection), 1);
    const ending = connection.link.close().finally(() => this.#ending.delete(ending));
    this.#ending.add(ending);
  }
}

/** For work that is done one piece at a time, until `signal` aborts. */
export function untilAborted(signal: AbortSignal): Stoppable {
  let heard: ((reason: Error) => void) | undefined;
  signal.addEventListener("abort", () => heard?.(signal.reason), { once: true });
  return {
    onAbort(listener) {
      heard = listener;
      if (signal.aborted) listener(signal.reason);
    },
  };
}
