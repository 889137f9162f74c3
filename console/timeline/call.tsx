// One call. It shows the journal's masked previews, and the whole result only when someone asks for it.

import { useState } from "preact/hooks";
import { useAnswer } from "../data/live.ts";
import { link, segment } from "../data/location.ts";
import type { Approval, CallTree, Outcome } from "../data/types.ts";
import { ApprovalCard, decide, UnknownCard } from "../inbox/cards.tsx";
import { Decision } from "../parts/decision.tsx";
import { amounts, duration } from "../parts/format.ts";
import { Await, Facts, Panel, Section } from "../parts/layout.tsx";
import { Badge, Json, Moment, Preview, StatusBadge } from "../parts/values.tsx";
import { PlanOfCall } from "./checklist.tsx";
import { StepGraph } from "./graph.tsx";
import { Waterfall } from "./waterfall.tsx";

function WholeResult({ id }: { id: string }) {
  const [asked, setAsked] = useState(false);
  const outcome = useAnswer<Outcome>(asked ? `v1/calls/${segment(id)}` : undefined, { everyMs: Infinity });
  return (
    <details onToggle={(event) => setAsked(event.currentTarget.open)}>
      <summary>The whole outcome, as its agent was given it</summary>
      {asked && <Await on={outcome}>{(value) => <Json value={value} />}</Await>}
    </details>
  );
}

function Decisions({ call }: { call: CallTree }) {
  const { id, status, reason, effect, operator, events } = call;
  const asks = status === "pending" && reason === "approval";
  const approval = useAnswer<Approval>(asks ? `v1/approvals/${segment(id)}` : undefined).value;
  if (asks) return approval ? <ApprovalCard approval={approval} /> : null;
  if (status === "unknown") return <UnknownCard entry={call} />;
  if (status === "pending") {
    return (
      <Decision options={[{ label: "Cancel the call", done: `Cancelled ${operator}.`, run: decide(id, "cancel") }]} />
    );
  }
  const freed = events?.some(({ type }) => type === "released" || type === "resolved");
  if (status !== "failed" || effect !== "write" || freed) return null;
  const done = `${operator} may now be sent again.`;
  return <Decision options={[{ label: "Release its key and budget", done, run: decide(id, "release") }]} />;
}

function Details({ call, to }: { call: CallTree; to(id: string): string }) {
  const { error, events = [], children, operator, agent, resource, conversation, servedBy } = call;
  const filtered = (name: string, value: string | undefined) =>
    value && <a href={link("timeline", undefined, { [name]: value })}>{value}</a>;
  return (
    <>
      <p class="row">
        <StatusBadge status={call.status} />
        {call.reason && call.status === "pending" && <Badge>{call.reason}</Badge>}
        {call.effect && <Badge>{call.effect}</Badge>}
        {call.empty && <Badge>empty result</Badge>}
        <code class="dim">{call.id}</code>
      </p>
      {error && call.status !== "unknown" && (
        <p class={`notice ${call.status === "refused" ? "warn" : "bad"}`}>
          <strong>{error.code}</strong> {error.message}
        </p>
      )}
      {call.warnings?.map((warning) => (
        <p class="notice warn">{warning}</p>
      ))}
      <Decisions call={call} />
      <Facts
        of={{
          Operator: (
            <a href={link("catalog", operator)}>{call.version ? `${operator}, version ${call.version}` : operator}</a>
          ),
          Agent: filtered("agent", agent),
          Worker: call.worker,
          Began: <Moment at={call.at} />,
          Took: call.durationMs !== undefined && duration(call.durationMs),
          Attempts: call.attempts,
          Cost: amounts(call.cost),
          Resource: filtered("resource", resource),
          Conversation: filtered("conversation", conversation),
          "Served by": servedBy && <a href={link("catalog", servedBy)}>{servedBy}</a>,
          "Replay of": call.replayOf && <a href={to(call.replayOf)}>{call.replayOf}</a>,
          "Part of": call.parent && <a href={to(call.parent)}>{call.parent}</a>,
          Step: call.step,
        }}
      />
      <PlanOfCall call={call} />
      {children.length > 0 && (
        <Section title="Waterfall">
          <Waterfall run={call} to={to} />
          {call.childrenCut && (
            <a href={link("timeline", undefined, { parent: call.id })}>There are more: list them all</a>
          )}
        </Section>
      )}
      {children.some(({ step }) => step) && <StepGraph name={operator} run={call} />}
      {Object.entries({ Arguments: call.input, Result: call.output, "Error details": error?.details }).map(
        ([title, text]) =>
          text !== undefined && (
            <Section key={title} title={title}>
              <Preview text={text} />
            </Section>
          ),
      )}
      {call.status !== "pending" && <WholeResult id={call.id} />}
      {events.length > 0 && (
        <Section title="Events">
          <ol class="feed">
            {events.map(({ at, type, message, by }) => (
              <li>
                <Moment at={at} />
                <span>
                  <strong>{by ? `${type} by ${by}` : type}</strong> {message}
                </span>
              </li>
            ))}
          </ol>
        </Section>
      )}
    </>
  );
}

export function CallPanel({ id, query }: { id: string; query: Record<string, string> }) {
  // A call that has ended hardly changes, and a run's tree can be a thousand entries.
  const freshness = { live: true, everyMs: 30_000 };
  const call = useAnswer<CallTree>(`v1/calls/${segment(id)}/entry`, freshness);
  freshness.live = call.value?.status === "pending" || call.value?.status === "unknown";
  return (
    <Panel title={call.value?.operator ?? "Call"} back={link("timeline", undefined, query)}>
      <Await on={call}>{(value) => <Details call={value} to={(other) => link("timeline", other, query)} />}</Await>
    </Panel>
  );
}
