import type { IncomingMessage } from "node:http";
import { messageOf } from "../../core/failure.ts";
import { parseJson } from "../../core/json.ts";
import { formatSize } from "../../core/units.ts";
import { HttpError } from "./route.ts";

const utf8 = new TextDecoder("utf-8", { fatal: true });

function readBytes(incoming: IncomingMessage, limit: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const refuse = () => {
      reject(new HttpError(413, "too_large", `The body is larger than ${formatSize(limit)} (limits.input).`));
    };
    if (Number(incoming.headers["content-length"]) > limit) return refuse();
    const chunks: Buffer[] = [];
    let size = 0;
    incoming.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= limit) chunks.push(chunk);
      else if (size - chunk.length <= limit) refuse();
    });
    incoming.on("end", () => resolve((chunks.length === 1 && chunks[0]) || Buffer.concat(chunks)));
    incoming.on("error", () => reject(new HttpError(400, "invalid_input", "The body was cut short.")));
  });
}

/** The content type is not looked at: a bearer token, unlike a cookie, cannot be borrowed by a form on another site. */
export async function readJson(incoming: IncomingMessage, limit: number): Promise<unknown> {
  const bytes = await readBytes(incoming, limit);
  try {
    return bytes.length === 0 ? {} : parseJson(utf8.decode(bytes));
  } catch (thrown) {
    if (thrown instanceof RangeError)
      throw new HttpError(413, "too_large", "The body nests too deeply (limits.depth).");
    throw new HttpError(400, "invalid_input", `The body is not valid JSON: ${messageOf(thrown)}`);
  }
}
