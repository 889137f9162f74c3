import { createReadStream, statSync } from "node:fs";

/** A file's text, in pieces. */
export async function* readText(path: string, encoding: string, progress?: (share: number) => void) {
  const { size } = statSync(path);
  const decoder = new TextDecoder(encoding, { fatal: true });
  const decode = (bytes?: Buffer) => {
    try {
      return decoder.decode(bytes, { stream: bytes !== undefined });
    } catch {
      throw new Error(
        `It is not ${encoding} text. Save it as UTF-8, or set \`encoding\`: Excel writes windows-1252 for "CSV" in ` +
          'Western Europe and America, and utf-16le for "Unicode Text".',
      );
    }
  };
  const stream = createReadStream(path);
  for await (const bytes of stream) {
    yield decode(bytes);
    progress?.(stream.bytesRead / size);
  }
  yield decode();
}
