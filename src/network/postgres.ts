// One connection, made again whenever it is next needed. Queries are pipelined on it, each has a deadline, and while
// none is under way it does not keep the process alive.

import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { messageOf } from "../core/failure.ts";

type Client = pg.Client & { ref(): void; unref(): void };

export interface Statement {
  /** A statement with a name is planned once for each connection. */
  name?: string;
  text: string;
}

export type Query = <Row>(statement: Statement | string, values?: unknown[]) => Promise<Row[]>;

const CONNECT_MS = 4000;
/** Longer than the server's own limits below, whose errors say more. */
const ANSWER_MS = 8000;
/** How long each caller waits for a silent server, while the attempt to reach it goes on. */
const SILENT_MS = 250;

/** A frozen or unplugged node loses its transaction, and so the lock, before others tire of waiting for it. */
const LIMITS = `SET idle_in_transaction_session_timeout = '3s'; SET tcp_user_timeout = '4s';
  SET lock_timeout = '6s'; SET statement_timeout = '7s';`;

/** Whatever the server's defaults: a commit is on disk when it returns, and each statement sees the last commit. */
const SETTINGS = `SET default_transaction_isolation = 'read committed'; SET jit = off;
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';`;

/** Node gives one error for each address of a host, inside one that has no message. */
const reasonOf = (error: unknown) => messageOf(error instanceof AggregateError ? error.errors[0] : error);

export const connectionTo = (url: string, patient = false): pg.ClientConfig => ({
  connectionString: url,
  fallback_application_name: "toolkernel",
  connectionTimeoutMillis: CONNECT_MS,
  query_timeout: patient ? undefined : ANSWER_MS,
  keepAlive: true,
});

export class Link {
  readonly #url: string;
  readonly #setup: string;
  readonly #patient: boolean;
  #client: Promise<Client> | undefined;
  /** The server has let a deadline pass, and has not been reached since. */
  #silent = false;
  #users = 0;
  #closed = false;

  /** `setup` is run on each new connection. A `patient` one has no deadlines. */
  constructor(url: string, { setup = "", patient = false } = {}) {
    this.#url = url;
    this.#setup = (patient ? "" : LIMITS) + SETTINGS + setup;
    this.#patient = patient;
  }

  readonly query: Query = (statement, values) => this.session((query) => query(statement, values));

  /** All of `work`'s queries go to one connection. If it throws, that is dropped, with any transaction on it. */
  async session<Value>(work: (query: Query, client: pg.Client) => Promise<Value>): Promise<Value> {
    if (this.#closed) throw new Error("The store is closed.");
    this.#client ??= this.#connect();
    const connecting = this.#client;
    const started = performance.now();
    const client = await (this.#silent ? Promise.race([connecting, sleep(SILENT_MS)]) : connecting);
    if (!client) throw new Error("PostgreSQL: the server does not answer");
    this.#users++;
    client.ref();
    try {
      return await work(async (statement, values) => {
        const config = typeof statement === "string" ? { text: statement, values } : { ...statement, values };
        return (await client.query(config)).rows;
      }, client);
    } catch (cause) {
      throw this.#drop(client, connecting, cause, started);
    } finally {
      if (--this.#users === 0) client.unref();
    }
  }

  #connect(): Promise<Client> {
    const started = performance.now();
    const client = new pg.Client({ ...connectionTo(this.#url, this.#patient), pipeline: true }) as Client;
    const connecting: Promise<Client> = client
      .connect()
      .then(() => client.query(this.#setup))
      .then(
        () => {
          this.#silent = false;
          client.unref();
          return client;
        },
        (cause) => Promise.reject(this.#drop(client, connecting, cause, started)),
      );
    client.on("error", (cause) => this.#drop(client, connecting, cause, performance.now()));
    return connecting;
  }

  #drop(client: Client, connecting: Promise<Client>, cause: unknown, started: number): Error {
    if (this.#client === connecting) this.#client = undefined;
    client.connection.stream.destroy();
    if (performance.now() - started > CONNECT_MS * 0.9 && !(cause instanceof pg.DatabaseError)) this.#silent = true;
    return new Error(`PostgreSQL: ${reasonOf(cause)}`, { cause });
  }

  async close(): Promise<void> {
    this.#closed = true;
    const client = await this.#client?.catch(() => undefined);
    if (!client) return;
    client.ref();
    const giveUp = setTimeout(() => client.connection.stream.destroy(), CONNECT_MS);
    await client.end();
    clearTimeout(giveUp);
  }
}
