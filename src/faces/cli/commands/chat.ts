// The built-in agent at a terminal. Only a line that is typed there, after the question, can approve a call: from a
// pipe every line is a message, and a write is left waiting for `toolkernel approve`.

import { createInterface } from "node:readline";
import * as z from "zod";
import { duration } from "../../../core/units.ts";
import type { Approval } from "../../../kernel/api.ts";
import { openChat } from "../../chat/chat.ts";
import type { ChatEnd, ChatEvent } from "../../chat/events.ts";
import { agentOption, readOptions } from "../arguments.ts";
import { type Define, EXIT } from "../cli.ts";
import { approvalCard } from "../views/approval.ts";
import { TurnView } from "../views/chat.ts";

const schema = z.object({ wait: duration.optional() });

export const define: Define = (command, cli) => {
  command
    .argument("[message]", "one message to answer; with none, each line that you type is one")
    .addOption(agentOption())
    .option("--conversation <id>", "go on with an earlier conversation")
    .option("--bulk", "this is bulk work, so turns have the higher limit")
    .option("-w, --wait <duration>", "with no terminal, wait this long for `toolkernel approve`")
    .action(async (only: string | undefined, options) => {
      const { wait } = readOptions(schema, options);
      const space = await cli.space({ sources: "all" });
      const terminal = cli.interactive;
      const input = createInterface({ input: process.stdin, ...(terminal && { output: process.stderr }) });
      cli.defer(() => input.close());
      const lines = input[Symbol.asyncIterator]();
      let closed = false;
      let turn: AbortController | undefined;
      const interrupt = () => (turn && !turn.signal.aborted ? turn.abort() : input.close());
      input.on("SIGINT", interrupt).on("close", () => (closed = true));
      const stopped = cli.interruption();
      stopped.addEventListener("abort", () => input.close());

      /** Undefined at the end of input. Nothing that was typed before the question can answer it. */
      const question = (prompt: string, signal?: AbortSignal) =>
        new Promise<string | undefined>((resolve) => {
          if (closed) return resolve(undefined);
          const end = (line?: string) => {
            input.off("close", end);
            resolve(line);
          };
          input.once("close", end).write(null, { ctrl: true, name: "u" });
          signal?.addEventListener("abort", () => end());
          input.question(prompt, { signal }, end);
        });

      const view = new TurnView(cli);
      const trusted = new Set<string>();
      async function confirm(approval: Approval) {
        const { operator, risk, rule } = approval;
        // One answer stands for several calls only where nothing but the chat's own caution asked.
        const mayTrust = risk !== "high" && rule.startsWith("worker.confirm");
        if (mayTrust && trusted.has(operator)) return true;
        const all = mayTrust ? `, [a]ll calls of ${operator} in this turn` : "";
        const answer = await view.holding(() => {
          cli.note(approvalCard(approval));
          return question(`Run it? [y]es, [N]o${all}: `, turn?.signal);
        });
        const word = answer?.trim().toLowerCase() ?? "";
        if (mayTrust && (word === "a" || word === "all")) trusted.add(operator);
        if (word === "y" || word === "yes" || (mayTrust && trusted.has(operator))) return true;
        return { approve: false, reason: /^(n|no)?$/.test(word) ? undefined : answer?.slice(0, 1000) };
      }

      const { agent, conversation, bulk } = options;
      const chat = openChat(space, {
        agent,
        conversation,
        admin: true,
        confirm: terminal ? confirm : undefined,
        waitMs: wait,
      });
      const turns: ChatEvent[][] = [];
      const next = async (): Promise<string | undefined> => {
        if (terminal && !closed) input.prompt();
        return (await lines.next()).value;
      };
      for (let message = only ?? (await next()); message !== undefined; message = await next()) {
        if (message.trim() === "" && only === undefined) continue;
        turn = new AbortController();
        trusted.clear();
        const events: ChatEvent[] = [];
        for await (const event of chat.stream(message, { bulk, signal: AbortSignal.any([turn.signal, stopped]) })) {
          events.push(event);
          if (!cli.json) view.show(event);
        }
        turn = undefined;
        turns.push(events);
        const { reason } = events.at(-1) as ChatEnd;
        const waiting = events.some((event) => event.type === "result" && event.outcome.status === "pending");
        cli.exitCode = reason !== "done" && reason !== "paused" ? EXIT.failed : waiting ? EXIT.pending : EXIT.ok;
        if (only !== undefined || stopped.aborted) break;
      }
      cli.print({ conversation: chat.conversation, turns }, () => "");
      if (!cli.json && turns.length > 0) cli.note(`To go on: toolkernel chat --conversation ${chat.conversation}`);
    });
};
