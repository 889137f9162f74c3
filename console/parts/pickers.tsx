import { SELDOM, useList } from "../data/live.ts";
import type { AgentView } from "../data/types.ts";

interface SelectProps {
  label: string;
  value: string | undefined;
  /** Each is a value, or a value and what to show for it. */
  options: readonly (string | readonly [string, string])[];
  onPick(value: string): void;
}

export function Select({ label, value = "", options, onPick }: SelectProps) {
  const pairs = options.map((option) => (typeof option === "string" ? ([option, option] as const) : option));
  // A shared link may name something that is no longer offered.
  if (value && !pairs.some(([offered]) => offered === value)) pairs.push([value, value]);
  return (
    <select aria-label={label} value={value} onChange={(event) => onPick(event.currentTarget.value)}>
      {pairs.map(([offered, shown]) => (
        <option key={offered} value={offered}>
          {shown}
        </option>
      ))}
    </select>
  );
}

export const useAgentNames = () => useList<AgentView>("v1/agents", SELDOM).value?.map(({ name }) => name);
