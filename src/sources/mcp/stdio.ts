// MCP over a child's stdin and stdout. Requests made in one turn of the event loop leave in one write. Servers print
// banners and debugging on stdout too, so a line that is not a message is searched for one and the rest is logged.

import { Failure, unavailable } from "../../core/failure.ts";
import { type JsonObject, parseJson, stringifyJson } from "../../core/json.ts";
import { type Edges, Lines } from "../../core/lines.ts";
import type { SourceHost } from "../../core/source.ts";
import { type Child, type Program, startChild } from "../process/child.ts";
import { Output } from "../process/output.ts";
import { type Exchange, type Receiver, requestOf, type Transport, tooLarge } from "./transport.ts";

/** A child that has stopped reading is not sent more than this. */
const MOST_UNREAD = 64e6;
const MESSAGE_START = /\{\s*"(?:jsonrpc|id|result|error|method|params)"/g;
const STARTS_TRIED = 8;
const ID_FIRST = /\{\s*(?:"jsonrpc":\s*"2.0",\s*)?"id":\s*(\d+),\s*(?:"jsonrpc":\s*"2.0",\s*)?"(?:result|error)"/;
const ID_LAST = /"id":\s*(\d+)\s*(?:,\s*"jsonrpc":\s*"2.0"\s*)?\}\s*$/;

function messageIn(text: string): unknown {
  try {
    const value = parseJson(text);
    return Array.isArray(value) || (value as JsonObject).jsonrpc ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Whose answer a line that cannot be read was, or NaN: servers write the id first or last. */
const idOf = (head: string, tail: string) => Number((ID_FIRST.exec(head) ?? ID_LAST.exec(tail))?.[1]);

export class StdioTransport implements Transport {
  readonly streams = false;
  readonly #child: Child;
  readonly #receiver: Receiver;
  readonly #noise: Output;
  readonly #limit: number;
  #text = "";
  #queued: Exchange[] = [];

  constructor(program: Program, host: SourceHost, receiver: Receiver) {
    this.#receiver = receiver;
    this.#limit = host.maxReplyBytes;
    this.#child = startChild(program, host.log);
    const { stdout } = this.#child.process;
    this.#noise = new Output(stdout, "stdout", host.log);
    const lines = new Lines(
      this.#limit,
      (line) => this.#read(line),
      (edges) => this.#skip(edges),
    );
    stdout.on("data", (chunk: Buffer) => lines.push(chunk));
    stdout.on("end", () => {
      lines.flush();
      // A server that closes its stdout can answer nothing more, even if it goes on running.
      void this.#child.stop();
    });
    void this.#child.ended.then(({ how, started, lastWords }) => {
      const message = `The server ${how}.`;
      const crash = new Failure(message, { code: "crashed", delivery: "lost", transient: true });
      receiver.end(started ? crash : unavailable(message), lastWords);
    });
  }

  request(exchange: Exchange): void {
    if (this.#child.process.stdin.writableLength > MOST_UNREAD) {
      this.#receiver.fail(exchange.id, unavailable("The server has stopped reading its requests."));
      return;
    }
    this.send(requestOf(exchange));
    this.#queued.push(exchange);
  }

  send(message: JsonObject): void {
    const line = `${stringifyJson(message)}\n`;
    if (this.#text === "") setImmediate(this.#flush);
    this.#text += line;
  }

  close(): Promise<void> {
    this.#flush();
    return this.#child.stop();
  }

  readonly #flush = (): void => {
    const { stdin } = this.#child.process;
    if (this.#text !== "" && stdin.writable && stdin.writableLength <= 2 * MOST_UNREAD) {
      for (const exchange of this.#queued) exchange.sent = true;
      stdin.write(this.#text);
    } else if (this.#queued.length > 0) void this.#child.stop();
    this.#text = "";
    this.#queued = [];
  };

  #read(line: string): void {
    const message = line.startsWith('{"') ? messageIn(line) : undefined;
    if (message === undefined) this.#search(line);
    else if (!this.#receiver.receive(message)) this.#noise.count(1, line.length);
  }

  #search(line: string): void {
    this.#noise.count(0, line.length);
    if (line.includes('"jsonrpc"')) {
      let tries = 0;
      for (const { index } of line.matchAll(MESSAGE_START)) {
        const start = index === 1 && line.startsWith("[") ? 0 : index;
        const message = messageIn(line.slice(start));
        if (message !== undefined) {
          this.#noise.print(line.slice(0, start));
          this.#receiver.receive(message);
          return;
        }
        if (++tries === STARTS_TRIED) break;
      }
    }
    const id = line.startsWith("{") && line.includes('"jsonrpc"') ? idOf(line.slice(0, 256), line.slice(-256)) : 0;
    const garbled = () => new Failure("The server's answer is not JSON.", { code: "invalid_output", delivery: "lost" });
    if (this.#receiver.awaits(id)) this.#receiver.fail(id, garbled());
    else this.#noise.print(line);
  }

  #skip({ head, tail }: Edges): void {
    this.#noise.count(1, this.#limit);
    const id = idOf(head, tail);
    if (this.#receiver.awaits(id)) this.#receiver.fail(id, tooLarge(this.#limit));
    else this.#noise.print("(a line past limits.reply was left out)");
  }
}
