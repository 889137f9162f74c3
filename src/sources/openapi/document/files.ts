// Where a document's bytes come from. A `$ref` is followed only inside the document's own folder or origin, so
// that a document cannot read this machine's files or make it call other hosts.

import { readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, relative, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Authorization } from "../../../core/connection.ts";
import { Failure, messageOf } from "../../../core/failure.ts";
import { formatSize } from "../../../core/units.ts";
import { isRedirect, linkOf, type Transport } from "../call/transport.ts";

const MAX_BYTES = 128_000_000;
const FETCH_MS = 60_000;
const MAX_REDIRECTS = 5;
const TOO_LARGE = `it is larger than ${formatSize(MAX_BYTES)}`;

/** A document, or a part of it, that no retry will mend. */
export class Unusable extends Error {}

export interface Files {
  /** The document's own address, after any redirects. */
  readonly url: URL;
  readonly bytes: Buffer;
  /** Another file of the document. Throws `Unusable`, or a `Failure` that a later try may not meet. */
  read(url: URL): Promise<Buffer>;
}

/** `onRead` hears of each other file before it is read, whether or not it is there. */
export async function localFiles(file: string, onRead: (file: string) => void): Promise<Files> {
  let room = MAX_BYTES;
  // One synchronous read is quicker than many turns of the thread pool, and far shorter than the parse after it.
  const take = async (from: string) => {
    const facts = statSync(from);
    if (!facts.isFile()) throw new Unusable("it is not a file");
    room -= facts.size;
    if (room < 0) throw new Unusable(TOO_LARGE);
    return readFileSync(from);
  };
  const unreadable = (error: NodeJS.ErrnoException) => {
    throw new Unusable(error.code === "ENOENT" ? "there is no such file" : error.message);
  };
  const confine = (home: string, other: string) => {
    const way = relative(home, other);
    if (way.split(sep)[0] === ".." || isAbsolute(way)) throw new Unusable("it is outside the document's folder");
  };
  const read = async (url: URL) => {
    if (url.protocol !== "file:" || url.host) throw new Unusable("it is outside the document's folder");
    confine(dirname(file), fileURLToPath(url));
    onRead(fileURLToPath(url));
    const real = realpathSync(url);
    confine(realpathSync(dirname(file)), real);
    return take(real);
  };
  return {
    url: pathToFileURL(file),
    bytes: await take(file).catch(unreadable),
    read: (url) => read(url).catch(unreadable),
  };
}

/** `authorize` is asked only when a server wants a credential, and gives none for a stranger's origin. */
export async function remoteFiles(
  address: string,
  transport: Transport,
  authorize: (origin: string) => Authorization | Promise<Authorization> | undefined,
): Promise<Files> {
  let room = MAX_BYTES;
  const get = (url: URL, { headers, query }: Authorization = { headers: {} }) => {
    const target = new URL(url);
    for (const [name, value] of Object.entries(query ?? {})) target.searchParams.set(name, value);
    const accept = "application/json, application/yaml, */*;q=0.5";
    const request = {
      origin: url.origin,
      path: target.pathname + target.search,
      method: "GET",
      headers: { accept, ...headers },
    };
    let timer: NodeJS.Timeout | undefined;
    const onAbort = (end: (reason: Error) => void) => {
      timer = setTimeout(end, FETCH_MS, new Error("it took too long"));
    };
    return transport.send(request, { maxBytes: room, onAbort }).finally(() => clearTimeout(timer));
  };
  const take = async (first: URL, home?: string) => {
    let url: URL | undefined = first;
    for (let hops = 0; url && hops <= MAX_REDIRECTS; hops++) {
      if (home && url.origin !== home) throw new Unusable("it is outside the document's origin");
      let reply = await get(url);
      const guarded = reply.status === 401 || reply.status === 403;
      const credential = guarded && (await authorize(url.origin));
      if (credential) reply = await get(url, credential);
      if (isRedirect(reply.status)) url = linkOf(reply, "location");
      else if (reply.status !== 200) {
        const advice = guarded && !credential ? " (the credential is sent only to the origin of baseUrl)" : "";
        const message = `the server answered ${reply.status}${advice}`;
        throw home && reply.status < 500 && reply.status !== 429 ? new Unusable(message) : new Failure(message);
      } else if (!reply.body) throw new Unusable(TOO_LARGE);
      else {
        room -= reply.body.length;
        return { url, bytes: reply.body };
      }
    }
    throw new Unusable("its redirects lead nowhere");
  };
  let first: URL;
  try {
    first = new URL(address);
  } catch (error) {
    throw new Unusable(messageOf(error));
  }
  const { url, bytes } = await take(first);
  return { url, bytes, read: async (other) => (await take(other, url.origin)).bytes };
}
