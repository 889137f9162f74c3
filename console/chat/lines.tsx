// Each line of a conversation. The model's words are plain text too: a link or an image in them could carry data away.

import { stringifyJson } from "../../src/core/json.ts";
import type { ChatEnd } from "../../src/faces/chat/events.ts";
import { link } from "../data/location.ts";
import type { Approval } from "../data/types.ts";
import { ApprovalCard } from "../inbox/cards.tsx";
import { count } from "../parts/format.ts";
import { Card } from "../parts/layout.tsx";
import { Badge, Json, OutcomeLine } from "../parts/values.tsx";
import { Checklist } from "../timeline/checklist.tsx";
import type { CallLine, Line } from "./conversation.ts";
import { Widget } from "./widget.tsx";

function Call({
  line: { name, input, approvals = [], outcome },
  agent,
  waits,
}: {
  line: CallLine;
  agent: string;
  waits(approval: Approval): boolean;
}) {
  const ok = outcome?.status === "ok" ? outcome : undefined;
  const content = ok?.content ?? [{ type: "text", text: stringifyJson(ok?.data) }];
  return (
    <>
      <details class="call">
        <summary>
          <code>{name}</code> {outcome ? <OutcomeLine outcome={outcome} /> : <Badge tone="waiting">pending</Badge>}
        </summary>
        <Json value={{ input, outcome }} />
        {outcome && <a href={link("timeline", outcome.id)}>Open in the timeline</a>}
      </details>
      {!outcome && approvals.filter(waits).map((approval) => <ApprovalCard key={approval.id} approval={approval} />)}
      {ok && (
        <Widget
          agent={agent}
          builtIn={false}
          name={name}
          input={input}
          result={{ content, structuredContent: ok.data, _meta: ok.meta }}
        />
      )}
    </>
  );
}

function End({ end: { reason, message, items, tokens } }: { end: ChatEnd }) {
  if (reason === "done") return <small class="dim">{count(tokens, "token")}</small>;
  return (
    <div class={`notice ${reason === "error" ? "bad" : reason === "budget" ? "warn" : "waiting"}`}>
      {message}
      {Object.entries(items ?? {}).map(
        ([kind, some]) =>
          some.length > 0 && (
            <details key={kind}>
              <summary>
                {some.length} {kind}
              </summary>
              {some.map(({ operator, label }) => (
                <p>
                  <code>{operator}</code> {label}
                </p>
              ))}
            </details>
          ),
      )}
    </div>
  );
}

export function ChatLine({ line, agent, waits }: { line: Line; agent: string; waits(approval: Approval): boolean }) {
  switch (line.type) {
    case "said":
      return <p class="said prose">{line.text}</p>;
    case "text":
      return <p class="prose">{line.text}</p>;
    case "call":
      return <Call line={line} agent={agent} waits={waits} />;
    case "plan":
      return (
        <Card title={line.run.plan}>
          <Checklist run={line.run} />
        </Card>
      );
    case "widget":
      return (
        <Widget
          agent={agent}
          builtIn
          name={line.name}
          input={{}}
          result={{ content: [], _meta: { "toolkernel/widget": line.view } }}
        />
      );
    case "end":
      return <End end={line} />;
  }
}
