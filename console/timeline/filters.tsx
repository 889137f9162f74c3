import { useState } from "preact/hooks";
import { SELDOM, useList } from "../data/live.ts";
import { amend, link, type Query } from "../data/location.ts";
import type { Operator } from "../data/types.ts";
import { Select, useAgentNames } from "../parts/pickers.tsx";
import { TONES } from "../parts/values.tsx";

export const FILTERS = ["agent", "operator", "status", "resource", "conversation", "parent", "since", "until"] as const;

const SPANS = [
  ["", "Any time"],
  ["15m", "Last 15 minutes"],
  ["1h", "Last hour"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["between", "Between…"],
] as const;

const filter = (changes: Query) => amend({ ...changes, before: undefined });

/** A link holds milliseconds, so that it means the same in every time zone. */
function TimeField({ name, label, value }: { name: string; label: string; value: string | undefined }) {
  const at = new Date(Number(value));
  const local = new Date(+at - at.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 19);
  return (
    <input
      type="datetime-local"
      step={1}
      aria-label={label}
      value={local ?? ""}
      onChange={({ currentTarget }) => filter({ [name]: Math.max(0, new Date(currentTarget.value).getTime()) })}
    />
  );
}

/** It keeps what is being typed while the list redraws around it. */
function TextFilter({
  label,
  value = "",
  onEnter,
  ...more
}: {
  label: string;
  value: string | undefined;
  onEnter(text: string): void;
  list?: string;
  onFocus?(): void;
}) {
  const [typed, setTyped] = useState<string>();
  return (
    <input
      {...more}
      type="search"
      aria-label={label}
      placeholder={label}
      data-key="/"
      value={typed ?? value}
      onInput={({ currentTarget }) => setTyped(currentTarget.value)}
      onChange={({ currentTarget }) => {
        setTyped(undefined);
        onEnter(currentTarget.value.trim());
      }}
    />
  );
}

export function Filters({ query }: { query: Record<string, string> }) {
  const agents = useAgentNames() ?? [];
  const [suggesting, setSuggesting] = useState(false);
  const operators = useList<Operator>(suggesting ? "v1/operators" : undefined, SELDOM).value;
  const between = query.until !== undefined || /^\d+$/.test(query.since ?? "");
  const find = (id: string) =>
    /^call_[0-9a-z]{16,}$/.test(id) ? location.assign(link("timeline", id, query)) : filter({ resource: id });
  const pickSpan = (span: string) =>
    filter({ since: span === "between" ? Date.now() - 3_600_000 : span, until: undefined });
  return (
    <search class="row filters">
      <TextFilter label="Resource or call id" value={query.resource} onEnter={find} />
      <TextFilter
        label="Operator"
        list="operators"
        value={query.operator}
        onFocus={() => setSuggesting(true)}
        onEnter={(operator) => filter({ operator })}
      />
      <datalist id="operators">
        {operators?.map(({ name }) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      <Select
        label="Agent"
        value={query.agent}
        options={[["", "Any agent"], ...agents]}
        onPick={(agent) => filter({ agent })}
      />
      <Select
        label="Status"
        value={query.status}
        options={[["", "Any status"], ...Object.keys(TONES)]}
        onPick={(status) => filter({ status })}
      />
      <Select label="Time" value={between ? "between" : query.since} options={SPANS} onPick={pickSpan} />
      {between && <TimeField name="since" label="From" value={query.since} />}
      {between && <TimeField name="until" label="To" value={query.until} />}
      {query.conversation && <span class="badge plain">conversation {query.conversation}</span>}
      {query.parent && <span class="badge plain">steps of one run</span>}
      {FILTERS.some((name) => query[name]) && <a href={link("timeline")}>Clear</a>}
    </search>
  );
}
