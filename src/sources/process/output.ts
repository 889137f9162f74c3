// What a child prints goes to the log, within bounds. A line is logged whole or not at all, because the log scrubs
// secrets by value and would not know half of one. A flood is slowed by not reading it, which costs only the child.

import type { Readable } from "node:stream";
import { Lines } from "../../core/lines.ts";
import type { Log } from "../../core/log.ts";

const LONGEST_LINE = 16_384;
const LOGGED_A_SECOND = 100;
const READ_A_SECOND = { lines: 50_000, bytes: 16e6 };
const LAST_WORDS = 5;

/** One stream's lines that no call is waiting for. */
export class Output {
  readonly #stream: Readable;
  readonly #name: string;
  readonly #log: Log;
  readonly #last: string[] = [];
  #second = { endsAt: 0, lines: 0, bytes: 0, logged: 0 };

  constructor(stream: Readable, name: "stdout" | "stderr", log: Log) {
    this.#stream = stream;
    this.#name = name;
    this.#log = log;
  }

  /** Takes every line of the stream. */
  follow(): this {
    const tooLong = () => this.print(`(a line of more than ${LONGEST_LINE} bytes was left out)`);
    const lines = new Lines(LONGEST_LINE, (line) => this.print(line), tooLong);
    this.#stream.on("data", (chunk: Buffer) => {
      lines.push(chunk);
      this.count(0, chunk.length);
    });
    this.#stream.on("end", () => lines.flush());
    return this;
  }

  print(line: string): void {
    this.count(1, 0);
    const text = line.length > LONGEST_LINE ? `(a line of ${line.length} characters was left out)` : line.trimEnd();
    if (text === "") return;
    if (this.#last.push(text) > LAST_WORDS) this.#last.shift();
    const logged = ++this.#second.logged;
    if (logged <= LOGGED_A_SECOND) this.#log.info(text, { stream: this.#name });
    else if (logged === LOGGED_A_SECOND + 1) {
      this.#log.warn(`More than ${LOGGED_A_SECOND} lines a second on ${this.#name}: the rest are left out.`);
    }
  }

  /** Counts what was read for nothing. Past the allowance, the stream rests until the second is over. */
  count(lines: number, bytes: number): void {
    const now = performance.now();
    if (now >= this.#second.endsAt) this.#second = { endsAt: now + 1000, lines: 0, bytes: 0, logged: 0 };
    const second = this.#second;
    second.lines += lines;
    second.bytes += bytes;
    if ((second.lines <= READ_A_SECOND.lines && second.bytes <= READ_A_SECOND.bytes) || this.#stream.isPaused()) return;
    this.#stream.pause();
    setTimeout(() => this.#stream.resume(), second.endsAt - now).unref();
  }

  /** The last few lines, which usually say why a child ended. */
  get last(): string {
    return this.#last.join("\n");
  }
}
