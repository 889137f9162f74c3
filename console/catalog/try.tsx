// Trying an operator in an agent's place: its rules and budgets apply, and the journal shows who really called.

import { useMemo, useState } from "preact/hooks";
import { parseJson, stringifyJson } from "../../src/core/json.ts";
import { send } from "../data/api.ts";
import { useAnswer } from "../data/live.ts";
import { amend, link, segment, withQuery } from "../data/location.ts";
import type { Explanation, Operator, Outcome } from "../data/types.ts";
import { useDeed } from "../parts/decision.tsx";
import { Icon } from "../parts/icon.tsx";
import { Problem, Section } from "../parts/layout.tsx";
import { Select, useAgentNames } from "../parts/pickers.tsx";
import { Json, OutcomeLine } from "../parts/values.tsx";
import { type Field, fieldsOf, inputOf } from "./fields.ts";

const VERDICTS = {
  run: ["good", "It would run."],
  ask: ["waiting", "It would wait for a person's approval."],
  refuse: ["warn", "It would be refused."],
};

function FieldInput({
  field,
  value = "",
  onType,
}: {
  field: Field;
  value: string | undefined;
  onType(text: string): void;
}) {
  const { path, type, required, description, choices, fallback } = field;
  const name = path.join(".");
  return (
    <div class="field">
      <span>
        <code>{name}</code> <small class="dim">{required ? `${type}, required` : type}</small>
      </span>
      {choices ? (
        <Select label={name} value={value} options={[["", fallback ?? "Left out"], ...choices]} onPick={onType} />
      ) : (
        <input
          aria-label={name}
          aria-required={required}
          placeholder={fallback ?? (/array|object|any/.test(type) ? "JSON" : "")}
          value={value}
          onInput={(event) => onType(event.currentTarget.value)}
        />
      )}
      {description && <small class="dim">{description}</small>}
    </div>
  );
}

const Why = ({ explanation: { verdict, checks, error } }: { explanation: Explanation }) => (
  <Section title="Why">
    <p class={`notice ${VERDICTS[verdict][0]}`} role="status">
      <strong>{VERDICTS[verdict][1]}</strong> {error?.message}
    </p>
    <ol class="checklist">
      {checks.map(({ stage, passed, message }) => (
        <li class={passed ? "done" : "blocked"}>
          <span class="tick">
            <Icon name={passed ? "check" : "close"} />
          </span>
          <span>
            <strong>{stage}</strong> {message}
          </span>
        </li>
      ))}
    </ol>
  </Section>
);

function Result({ first }: { first: Outcome }) {
  const later = useAnswer<Outcome>(first.status === "pending" ? `v1/calls/${first.id}` : undefined, { live: true });
  const outcome = later.value ?? first;
  return (
    <Section title="Outcome">
      <p role="status">
        <OutcomeLine outcome={outcome} /> <a href={link("timeline", outcome.id)}>Open in the timeline</a>
      </p>
      {outcome.status === "ok" && <Json value={outcome.data} />}
    </Section>
  );
}

export function Try({ operator, chosen }: { operator: Operator; chosen: string | undefined }) {
  const agents = useAgentNames();
  const agent = chosen ?? agents?.[0];
  const fields = useMemo(() => fieldsOf(operator.input), [operator.input]);
  const [typed, setTyped] = useState<Record<number, string>>({});
  const [json, setJson] = useState<string | undefined>(fields.length === 0 ? "{}" : undefined);
  const [answer, setAnswer] = useState<Explanation | Outcome>();
  const { busy, error, run } = useDeed();
  if (agents?.length === 0)
    return <p class="dim">Only an agent can call an operator. Add one under agents in the config.</p>;

  const ask = (verb: "explain" | "call") =>
    run(async () => {
      setAnswer(undefined);
      const input = json === undefined ? inputOf(fields, typed) : parseJson(json);
      setAnswer(
        await send<Explanation | Outcome>(
          "POST",
          withQuery(`v1/operators/${segment(operator.name)}/${verb}`, { agent }),
          input,
        ),
      );
    });
  const switchForm = () =>
    run(async () => setJson(json === undefined ? stringifyJson(inputOf(fields, typed), 2) : undefined));
  return (
    <>
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          ask("explain");
        }}
      >
        <div class="row spread">
          <span class="row">
            As <Select label="Agent" value={agent} options={agents ?? []} onPick={(agent) => amend({ agent })} />
          </span>
          {fields.length > 0 && (
            <button type="button" class="quiet" onClick={switchForm}>
              {json === undefined ? "Edit as JSON" : "Back to the form"}
            </button>
          )}
        </div>
        {json === undefined ? (
          fields.map((field, at) => (
            <FieldInput
              field={field}
              value={typed[at]}
              onType={(text) => setTyped((before) => ({ ...before, [at]: text }))}
            />
          ))
        ) : (
          <textarea
            class="mono"
            aria-label="Input, as JSON"
            rows={8}
            value={json}
            onInput={(event) => setJson(event.currentTarget.value)}
          />
        )}
        <div class="row">
          <button type="submit" disabled={busy || !agent}>
            Would it run?
          </button>
          <button type="button" class="primary" disabled={busy || !agent} onClick={() => ask("call")}>
            Call it
          </button>
          {operator.effect === "write" && <small class="dim">This makes a real write.</small>}
        </div>
      </form>
      <Problem>{error}</Problem>
      {answer && ("verdict" in answer ? <Why explanation={answer} /> : <Result first={answer} />)}
    </>
  );
}
