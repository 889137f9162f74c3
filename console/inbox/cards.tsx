// The two things that wait for a person: a call to approve, and a write whose fate nobody knows.

import { useState } from "preact/hooks";
import { parseJson } from "../../src/core/json.ts";
import { send } from "../data/api.ts";
import { link, segment } from "../data/location.ts";
import type { Approval, JournalEntry } from "../data/types.ts";
import { Decision } from "../parts/decision.tsx";
import { amounts } from "../parts/format.ts";
import { Facts } from "../parts/layout.tsx";
import { Badge, Budget, Json, Preview, Relative, RiskBadge } from "../parts/values.tsx";

export const decide = (id: string, verb: string, more?: object) => (reason: string | undefined) =>
  send("POST", `v1/calls/${segment(id)}/${verb}`, { ...more, reason });

export function ApprovalCard({ approval }: { approval: Approval }) {
  const { id, agent, worker, operator, risk, input, rule, cost, budgets, requestedAt, expiresAt, parent } = approval;
  return (
    <article class="card ticket waiting" aria-label={`${agent} wants to call ${operator}`}>
      <header class="row spread">
        <h2>
          {agent} <span class="dim">wants to call</span> <a href={link("catalog", operator)}>{operator}</a>
        </h2>
        <span class="row">
          <RiskBadge risk={risk} />
          <a class="dim" href={link("timeline", id)}>
            <Relative at={requestedAt} />
          </a>
        </span>
      </header>
      <div class="halves">
        <Json value={input} whole />
        <div class="stack">
          <Facts
            of={{
              Rule: rule,
              Cost: amounts(cost),
              Expires: <Relative at={expiresAt} />,
              Worker: worker,
              "Part of": parent && <a href={link("timeline", parent)}>a longer run</a>,
            }}
          />
          {budgets.map((budget) => (
            <Budget budget={budget} more={Number(cost[budget.unit] ?? 0)} />
          ))}
        </div>
      </div>
      <Decision
        href={link("timeline", id)}
        options={[
          { label: "Reject", done: `Rejected ${operator}.`, run: decide(id, "reject") },
          { label: "Approve", look: "primary", done: `Approved ${operator}.`, run: decide(id, "approve") },
        ]}
      />
    </article>
  );
}

export function UnknownCard({ entry }: { entry: JournalEntry }) {
  const { id, agent, operator, at, input, error, cost } = entry;
  const [result, setResult] = useState("");
  const happened = async (reason: string | undefined) =>
    decide(id, "resolve", { as: "ok", data: result.trim() ? parseJson(result) : undefined })(reason);
  return (
    <article class="card ticket odd" aria-label={`${operator} may have happened`}>
      <header class="row spread">
        <h2>
          <a href={link("catalog", operator)}>{operator}</a> <span class="dim">may have happened</span>
        </h2>
        <span class="row">
          <Badge tone="odd">unknown</Badge>
          <a class="dim" href={link("timeline", id)}>
            <Relative at={at} />
          </a>
        </span>
      </header>
      <div class="halves">
        <Preview text={input ?? ""} />
        <Facts
          of={{ Agent: agent, Why: error?.message.split(" The write may have happened")[0], Reserved: amounts(cost) }}
        />
      </div>
      <details>
        <summary>Give its result, for the agent and for any run that waits on it</summary>
        <textarea
          class="mono"
          aria-label="Its result, as JSON"
          placeholder="JSON"
          value={result}
          onInput={(event) => setResult(event.currentTarget.value)}
        />
      </details>
      <Decision
        href={link("timeline", id)}
        options={[
          {
            label: "It did not happen",
            done: `${operator} may now be sent again.`,
            run: decide(id, "resolve", { as: "failed" }),
          },
          { label: "It happened", done: `${operator} is recorded as done.`, run: happened },
        ]}
      />
    </article>
  );
}
