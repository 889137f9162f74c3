// MCP over standard input and output, for one agent: whoever can start the process is that agent.

import type { Readable, Writable } from "node:stream";
import type { Tenant } from "../../app/types.ts";
import { stringifyJson } from "../../core/json.ts";
import { type Edges, Lines } from "../../core/lines.ts";
import type { Agent } from "../../kernel/api.ts";
import { Cancellation } from "../../kernel/cancellation.ts";
import { type BadBody, decodeJson, largestBody, tooLarge } from "../http/body.ts";
import { reserveStdout } from "../stdout.ts";
import { type Answer, receive, unreadable } from "./dispatch.ts";
import type { Link } from "./exchange.ts";
import { BACKLOG_BYTES, errorMessage, STOP_GRACE_MS } from "./protocol.ts";
import { Session } from "./session.ts";

export interface StdioServer {
  /** Resolves when the input has ended, or `close` was called, and the calls in flight have been answered. */
  closed: Promise<void>;
  close(): Promise<void>;
}

const ID = String.raw`"id"\s*:\s*(-?\d{1,15}|"[\w.:-]*")\s*`;
const LEADING_ID = new RegExp(String.raw`^\s*\{(?:\s*"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*,)*\s*${ID},`);
const TRAILING_ID = new RegExp(String.raw`"jsonrpc"\s*:\s*"2\.0"\s*,\s*${ID}\}\s*$`);

/** The id of a request that cannot be read, where clients put it, so that its sender does not wait for ever. */
const idAt = ({ head, tail }: Edges) => (LEADING_ID.exec(head) ?? TRAILING_ID.exec(tail))?.[1] ?? "null";

export function serveStdio(
  space: Tenant,
  agent: Agent,
  { input = process.stdin, output = reserveStdout() }: { input?: Readable; output?: Writable } = {},
): StdioServer {
  const [gone, stopping] = [new Cancellation(), new Cancellation()];
  const session = new Session({ space, agent });
  const write = (body: Answer["body"]) => {
    if (gone.aborted) return;
    if (!output.writableCorked) {
      output.cork();
      process.nextTick(() => output.uncork());
    }
    if (typeof body === "string") output.write(`${body}\n`);
    else for (const part of [...body, "\n"]) output.write(part, "latin1");
  };
  const link: Link = {
    caller: { space, agent },
    session,
    headers: undefined,
    gone,
    stopping,
    send(message) {
      if (gone.aborted || output.writableLength > BACKLOG_BYTES) return false;
      write(stringifyJson(message));
      return true;
    },
  };
  session.attach(link);

  const inFlight = new Set<Promise<void>>();
  const refuse = (edges: Edges, why: BadBody) => write(errorMessage(idAt(edges), unreadable(why)));
  const take = (line: string) => {
    const text = line.trim();
    if (text === "") return;
    let message: unknown;
    try {
      message = decodeJson(text, space.config.limits);
    } catch (thrown) {
      return refuse({ head: text.slice(0, 256), tail: text.slice(-256) }, thrown as BadBody);
    }
    const answered = Promise.resolve(receive(message, link)).then((answer) => {
      inFlight.delete(answered);
      if (answer) write(answer.body);
    });
    inFlight.add(answered);
  };
  const { limits } = space.config;
  const lines = new Lines(largestBody(limits), take, (edges) => refuse(edges, tooLarge(limits)));
  const onData = (chunk: Buffer) => lines.push(chunk);

  const closed = new Promise<void>((resolve) => {
    stopping.addEventListener("abort", async () => {
      input.off("data", onData).pause();
      session.close();
      const deadline = setTimeout(() => resolve(gone.abort()), STOP_GRACE_MS);
      await Promise.all(inFlight);
      output.write("", () => resolve(clearTimeout(deadline)));
    });
  });
  const close = () => {
    stopping.abort();
    return closed;
  };
  input.on("data", onData).on("error", close);
  input.on("end", () => {
    lines.flush();
    void close();
  });
  output.on("error", () => {
    gone.abort();
    void close();
  });
  return { closed, close };
}
