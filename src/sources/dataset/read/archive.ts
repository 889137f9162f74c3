// A zip of XML parts, which is what an xlsx file is. Parts are parsed as they are unpacked.

import { promisify } from "node:util";
import { SaxesParser } from "saxes";
import yauzl from "yauzl";
import { messageOf } from "../../../core/failure.ts";

/** Sheets shrink about tenfold. A part that is large and has shrunk far more than that is a zip bomb. */
const MOST_SHRINKAGE = 200;
const LARGE_PART = 100e6;

export type Attributes = Record<string, string | undefined>;

interface Listener {
  open?(tag: string, attributes: Attributes): void;
  /** `text` is what stood directly before the closing tag. */
  close?(tag: string, text: string): void;
}

const local = (name: string) => name.slice(name.indexOf(":") + 1);

export class Archive {
  readonly #zip: yauzl.ZipFile;
  readonly #entries = new Map<string, yauzl.Entry>();

  private constructor(zip: yauzl.ZipFile) {
    this.#zip = zip;
  }

  static async open(path: string): Promise<Archive> {
    try {
      const zip = await promisify<string, yauzl.Options, yauzl.ZipFile>(yauzl.open)(path, { autoClose: false });
      const archive = new Archive(zip);
      zip.on("entry", (entry: yauzl.Entry) => archive.#entries.set(entry.fileName.toLowerCase(), entry));
      await new Promise((done, failed) => zip.on("end", done).on("error", failed));
      return archive;
    } catch (error) {
      throw new Error(`It is not an xlsx workbook, or it is empty, damaged or has a password (${messageOf(error)}).`);
    }
  }

  /** A part's text, each piece with the share that has been read by its end. A part that is absent is empty. */
  async *pieces(part: string): AsyncGenerator<{ piece: string; share: number }> {
    const entry = this.#entries.get(part.toLowerCase());
    if (!entry) return;
    if (entry.uncompressedSize > Math.max(LARGE_PART, MOST_SHRINKAGE * entry.compressedSize)) {
      throw new Error(`Its part ${part} unpacks to more than ${MOST_SHRINKAGE} times its size.`);
    }
    const stream = await promisify<yauzl.Entry, NodeJS.ReadableStream>(this.#zip.openReadStream).call(this.#zip, entry);
    let read = 0;
    for await (const piece of stream.setEncoding("utf8")) {
      read += piece.length;
      yield { piece: piece as string, share: read / entry.uncompressedSize };
    }
  }

  /** Parses a part, and yields the share that has been read after each piece. */
  async *stream(part: string, listener: Listener): AsyncGenerator<number> {
    if (!this.#entries.has(part.toLowerCase())) return;
    const parser = new SaxesParser();
    let text = "";
    parser.on("opentag", ({ name, attributes }) => {
      text = "";
      listener.open?.(local(name), attributes);
    });
    for (const event of ["text", "cdata"] as const) parser.on(event, (piece) => (text += piece));
    parser.on("closetag", ({ name }) => listener.close?.(local(name), text));
    for await (const { piece, share } of this.pieces(part)) {
      parser.write(piece);
      yield share;
    }
    parser.close();
  }

  async read(part: string, listener: Listener): Promise<void> {
    for await (const _ of this.stream(part, listener));
  }

  close(): void {
    this.#zip.close();
  }
}
