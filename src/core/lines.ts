// Splits a stream of bytes into lines in linear time, and never holds more than one line's limit.

const NEWLINE = 10;
const EDGE_BYTES = 256;

/** What is kept of a line that is past the limit. */
export interface Edges {
  head: string;
  tail: string;
}

export class Lines {
  readonly #limit: number;
  readonly #onLine: (line: string) => void;
  readonly #onTooLong: (edges: Edges) => void;
  #parts: Buffer[] = [];
  #bytes = 0;
  /** Set while the rest of a line that is too long goes by. */
  #edges: Edges | undefined;

  constructor(limit: number, onLine: (line: string) => void, onTooLong: (edges: Edges) => void) {
    this.#limit = limit;
    this.#onLine = onLine;
    this.#onTooLong = onTooLong;
  }

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      if (this.#bytes === 0 && end - start <= this.#limit) this.#onLine(chunk.toString("utf8", start, end));
      else {
        this.#keep(chunk.subarray(start, end));
        this.flush();
      }
      start = end + 1;
    }
    if (start < chunk.length) this.#keep(chunk.subarray(start));
  }

  /** Ends the present line, if one has begun. */
  flush(): void {
    if (this.#bytes === 0) return;
    const parts = this.#parts;
    const edges = this.#edges;
    this.#parts = [];
    this.#bytes = 0;
    this.#edges = undefined;
    if (edges) this.#onTooLong(edges);
    else this.#onLine(Buffer.concat(parts).toString());
  }

  #keep(part: Buffer): void {
    this.#bytes += part.length;
    this.#parts.push(part);
    if (this.#bytes <= this.#limit) return;
    this.#edges ??= { head: Buffer.concat(this.#parts, Math.min(this.#bytes, EDGE_BYTES)).toString(), tail: "" };
    for (const dropped of this.#parts.splice(0)) {
      this.#edges.tail = (this.#edges.tail + dropped.subarray(-EDGE_BYTES).toString()).slice(-EDGE_BYTES);
    }
  }
}
