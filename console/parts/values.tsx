// Values as a person reads them. Whatever a tool or an agent wrote becomes a text node, with its hidden characters shown.

import { parseJson, stringifyJson } from "../../src/core/json.ts";
import { visibleJson } from "../../src/faces/visible.ts";
import { pulse } from "../data/live.ts";
import type { BudgetUse, Outcome, Status } from "../data/types.ts";
import { duration, moment, relative } from "./format.ts";
import type { Parent } from "./layout.tsx";

export type Tone = "good" | "waiting" | "warn" | "bad" | "odd" | "plain";

export const TONES: Record<Status, Tone> = {
  ok: "good",
  pending: "waiting",
  refused: "warn",
  failed: "bad",
  unknown: "odd",
};

export const Badge = ({ tone = "plain", children }: Parent & { tone?: Tone }) => (
  <span class={`badge ${tone}`}>{children}</span>
);

export const StatusBadge = ({ status }: { status: Status }) => <Badge tone={TONES[status]}>{status}</Badge>;

export const RiskBadge = ({ risk }: { risk: string }) => (
  <Badge tone={risk === "high" ? "bad" : risk === "medium" ? "warn" : "plain"}>{risk} risk</Badge>
);

export const Moment = ({ at, children = moment(at) }: Parent & { at: number }) => (
  <time dateTime={new Date(at).toISOString()} title={new Date(at).toString()}>
    {children}
  </time>
);

export function Relative({ at }: { at: number }) {
  pulse.use();
  return <Moment at={at}>{relative(at)}</Moment>;
}

const TOKEN = /("(?:[^"\\]|\\.)*":?|-?\d[\d.eE+-]*|true|false|null)/;
const MOST_COLOURED = 20_000;

const kindOf = (token: string) => (token.endsWith(":") ? "key" : token.startsWith('"') ? "string" : "literal");

/** `whole` is for what a person decides on: none of it may be out of sight. */
export function Json({ value, whole }: { value: unknown; whole?: boolean }) {
  const text = visibleJson(stringifyJson(value, 2));
  const parts = text.length > MOST_COLOURED ? [text] : text.split(TOKEN);
  return (
    <pre class={whole ? "code" : "code bounded"} tabIndex={whole ? undefined : 0}>
      {parts.map((part, at) => (at % 2 ? <span class={kindOf(part)}>{part}</span> : part))}
    </pre>
  );
}

/** A preview from the journal: JSON where it is whole, and otherwise the text that there is. */
export function Preview({ text }: { text: string }) {
  try {
    return <Json value={parseJson(text)} whole />;
  } catch {
    return <pre class="code">{visibleJson(text)}</pre>;
  }
}

export const OutcomeLine = ({ outcome }: { outcome: Outcome }) => (
  <span>
    <StatusBadge status={outcome.status} />{" "}
    {outcome.status === "ok"
      ? `${outcome.replayed ? "Replayed" : duration(outcome.durationMs)}${outcome.empty ? ", and empty" : ""}`
      : outcome.status === "pending"
        ? outcome.message
        : `${outcome.error.code}: ${outcome.error.message}`}
  </span>
);

/** `more` is what a waiting call would add. */
export function Budget({ budget, more = 0 }: { budget: BudgetUse; more?: number }) {
  const { owner, unit, per, used, limit, resetsAt } = budget;
  const share = (amount: number) => (Number(limit) > 0 ? Math.min(1, amount / Number(limit)) : 1);
  const [before, after] = [share(Number(used)), share(Number(used) + more)];
  const over = Number(used) + more > Number(limit);
  return (
    <div class="budget">
      <div class="row spread">
        <span>{owner}</span>
        <span class="figure">
          {used} of {limit} {unit}
          {per !== "lifetime" && ` per ${per}`}
        </span>
      </div>
      <div class={`meter ${after >= 1 ? "bad" : after >= 0.8 ? "warn" : "waiting"}`}>
        <span style={{ width: `${before * 100}%` }} />
        <span class="more" style={{ width: `${(after - before) * 100}%` }} />
      </div>
      <small class="dim">
        {more > 0 && over && "This call would go over it. "}
        {resetsAt && <>Resets {<Relative at={resetsAt} />}</>}
      </small>
    </div>
  );
}
