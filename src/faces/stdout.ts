// Operators that run in this process, and the libraries that they import, may print. Where standard output carries a
// protocol or JSON, what they print must go elsewhere.

import { Writable } from "node:stream";

let reserved: Writable | undefined;

/** Sends whatever is printed from now on to standard error, and gives the one stream that reaches standard output. */
export function reserveStdout(): Writable {
  if (reserved) return reserved;
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  const stream = new Writable({
    writev: (parts, done) => write(Buffer.concat(parts.map(({ chunk }) => chunk)), done),
  });
  // A reader that has gone is no crash. Whoever cares listens on either stream.
  for (const each of [stream, process.stdout]) each.on("error", () => {});
  reserved = stream;
  return stream;
}
