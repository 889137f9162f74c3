// A turn of the built-in agent for a person: the model's words on standard output, and its work beside them.

import { stringifyJson } from "../../../core/json.ts";
import { type RunView, stepRemark } from "../../../plans/run.ts";
import type { ChatEvent } from "../../chat/events.ts";
import { isHeldBack } from "../../chat/shown.ts";
import type { Cli } from "../cli.ts";
import { clip, paint, writeLine } from "../terminal.ts";
import { headline } from "./outcome.ts";

const MARKS = {
  done: paint("green", "[x]"),
  excused: paint("yellow", "[!]"),
  skipped: paint("yellow", "[-]"),
  current: paint("cyan", "[>]"),
  waiting: "[ ]",
};

function checklist({ plan, status, reason, steps }: RunView): string {
  const lines = steps.map((step) => {
    const remark = stepRemark(step);
    return `  ${MARKS[step.state]} ${clip(step.name, 100)}${remark && ` (${clip(remark, 300)})`}`;
  });
  return [`${paint("bold", plan)}: ${status}${reason ? ` (${clip(reason, 300)})` : ""}`, ...lines].join("\n");
}

export class TurnView {
  readonly #cli: Cli;
  readonly #inputs = new Map<number, unknown>();
  /** Words that do not make a whole line yet. */
  #words = "";
  #held: ChatEvent[] | undefined;

  constructor(cli: Cli) {
    this.#cli = cli;
  }

  /** Shows nothing while a question is open, so that what is being approved stays next to it. */
  async holding<Value>(ask: () => Promise<Value>): Promise<Value> {
    this.#endLine();
    const held: ChatEvent[] = [];
    this.#held = held;
    const value = await ask();
    this.#held = undefined;
    for (const event of held) this.show(event);
    return value;
  }

  show(event: ChatEvent): void {
    if (this.#held) this.#held.push(event);
    else if (event.type === "text") {
      const lines = event.text.split("\n");
      lines[0] = this.#words + lines[0];
      this.#words = lines.pop() ?? "";
      for (const line of lines) writeLine("stdout", line);
    } else {
      this.#endLine();
      const note = this.#noteOf(event);
      if (note) this.#cli.note(note);
    }
  }

  #endLine(): void {
    if (this.#words) writeLine("stdout", this.#words);
    this.#words = "";
  }

  #noteOf(event: ChatEvent): string | undefined {
    switch (event.type) {
      case "call":
        return void this.#inputs.set(event.ref, event.input);
      case "approval":
        return this.#cli.interactive ? undefined : `Waiting for: toolkernel approve ${event.approval.id}`;
      case "result": {
        if (isHeldBack(event.outcome)) return undefined;
        const input = clip(stringifyJson(this.#inputs.get(event.ref)), 80);
        return `${paint("dim", `${clip(event.name, 64)} ${input}`)} ${clip(headline(event.outcome), 200)}`;
      }
      case "plan":
        return checklist(event.run);
      case "widget":
        return event.text;
      case "end":
        return event.message && paint(event.reason === "error" ? "red" : "yellow", event.message);
      default:
        return undefined;
    }
  }
}
