// An HTTP/1.1 client on bare sockets. Node's own costs more for each request than the fastest server under test,
// and the two share the machine's cores.

import { connect } from "node:net";

const NOTHING = Buffer.alloc(0);

class Connection {
  #socket;
  #unread = NOTHING;
  #reply;
  closed = false;

  constructor(port) {
    this.#socket = connect({ port, host: "127.0.0.1", noDelay: true });
    this.#socket.on("data", (chunk) => this.#read(chunk));
    this.#socket.on("error", (error) => this.#reply?.reject(error));
    this.#socket.on("close", () => {
      this.closed = true;
      this.#reply?.reject(new Error("The server closed the connection"));
    });
  }

  send(text) {
    this.#socket.write(text);
    return new Promise((resolve, reject) => {
      this.#reply = { resolve, reject, head: undefined, chunked: false, left: 0, parts: [] };
    });
  }

  close() {
    this.#socket.destroy();
  }

  #read(chunk) {
    const reply = this.#reply;
    let data = this.#unread.length > 0 ? Buffer.concat([this.#unread, chunk]) : chunk;
    for (;;) {
      if (reply.left > 0) {
        const part = data.subarray(0, reply.left);
        reply.parts.push(part);
        reply.left -= part.length;
        data = data.subarray(part.length);
        if (reply.left > 0) break;
      }
      if (reply.head === undefined) {
        const end = data.indexOf("\r\n\r\n");
        if (end < 0) break;
        reply.head = data.latin1Slice(0, end);
        reply.chunked = /^transfer-encoding: chunked/im.test(reply.head);
        reply.left = Number(/^content-length: (\d+)/im.exec(reply.head)?.[1] ?? 0);
        // The line break that is kept makes the first chunk's size look like every other.
        data = data.subarray(end + (reply.chunked ? 2 : 4));
        continue;
      }
      if (!reply.chunked) return this.#finish(reply);
      const end = data.indexOf("\r\n", 2);
      if (end < 0) break;
      reply.left = Number.parseInt(data.latin1Slice(2, end), 16);
      if (reply.left === 0 && data.length < end + 4) break;
      if (reply.left === 0) return this.#finish(reply);
      data = data.subarray(end + 2);
    }
    this.#unread = data;
  }

  #finish({ resolve, head, parts }) {
    this.#unread = NOTHING;
    this.#reply = undefined;
    resolve({ status: Number(head.slice(9, 12)), head, body: parts.length === 1 ? parts[0] : Buffer.concat(parts) });
  }
}

/** Keeps one connection for each request in flight. `post` resolves to `{ status, head, body }`, the body a Buffer. */
export function httpClient(port) {
  const idle = [];
  return {
    /** `headers` is lines of text, each ending in CRLF. */
    async post(path, headers, body) {
      let connection = idle.pop();
      while (connection?.closed) connection = idle.pop();
      connection ??= new Connection(port);
      const fixed = `Host: 127.0.0.1:${port}\r\nContent-Type: application/json\r\nContent-Length: ${Buffer.byteLength(body)}`;
      const reply = await connection.send(`POST ${path} HTTP/1.1\r\n${fixed}\r\n${headers}\r\n${body}`);
      idle.push(connection);
      return reply;
    },
    close() {
      for (const connection of idle.splice(0)) connection.close();
    },
  };
}
