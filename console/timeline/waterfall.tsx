import type { CallTree } from "../data/types.ts";
import { duration } from "../parts/format.ts";
import { TONES } from "../parts/values.tsx";

const flatten = (call: CallTree, depth: number): { call: CallTree; depth: number }[] => [
  { call, depth },
  ...call.children.flatMap((child) => flatten(child, depth + 1)),
];

const endOf = ({ at, status, durationMs = 0 }: CallTree) => (status === "pending" ? Date.now() : at + durationMs);

/** A run and its calls, on one scale of time. */
export function Waterfall({ run, to }: { run: CallTree; to(id: string): string }) {
  const rows = flatten(run, 0);
  const whole = Math.max(...rows.map(({ call }) => endOf(call))) - run.at || 1;
  const share = (ms: number) => `${(Math.max(0, ms) / whole) * 100}%`;
  return (
    <ol class="waterfall">
      {rows.map(({ call, depth }) => (
        <li key={call.id}>
          <a href={to(call.id)} title={`${call.operator}: ${call.status}`}>
            <span class="label" style={{ paddingLeft: `${depth * 12}px` }}>
              {(depth > 0 && call.step) || call.operator}
            </span>
            <span class="track">
              <span
                class={TONES[call.status]}
                style={{ left: share(call.at - run.at), width: share(endOf(call) - call.at) }}
              />
            </span>
            <span class="figure right dim">{call.status === "ok" ? duration(call.durationMs) : call.status}</span>
          </a>
        </li>
      ))}
    </ol>
  );
}
