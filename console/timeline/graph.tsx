// A skill's steps, each a row below the last of those that it waits for. With a run, each shows how it fared.

import { SELDOM, useAnswer } from "../data/live.ts";
import { segment, withQuery } from "../data/location.ts";
import type { CallTree, List, OutlineStep, Status } from "../data/types.ts";
import { Section } from "../parts/layout.tsx";
import { TONES } from "../parts/values.tsx";

const [WIDTH, HEIGHT, ACROSS, DOWN] = [168, 44, 180, 72];
const WORST_FIRST: Status[] = ["unknown", "failed", "refused", "pending", "ok"];

const clip = (text: string, most: number) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** A step's calls are named `id`, `id[item]`, `id#try` and `id.onError`. Only each item's last try counts. */
function statusOf(id: string, run: CallTree | undefined): Status | undefined {
  const last = new Map<string, Status>();
  for (const { step = "", status } of run?.children ?? []) {
    const [, name, item = ""] = /^(\w+)(\[\d+\])?(?:#\d+)?$/.exec(step) ?? [];
    if (name === id) last.set(item, status);
  }
  const seen = new Set(last.values());
  return WORST_FIRST.find((status) => seen.has(status));
}

function arrange(steps: OutlineStep[]) {
  const rowOf = new Map<string, number>();
  const rows: OutlineStep[][] = [];
  for (const step of steps) {
    const row = Math.max(-1, ...step.after.map((id) => rowOf.get(id) ?? 0)) + 1;
    rowOf.set(step.id, row);
    rows[row] = [...(rows[row] ?? []), step];
  }
  const widest = Math.max(...rows.map((row) => row.length));
  const nodes = rows.flatMap((row, down) =>
    row.map((step, across) => ({ ...step, x: (across + (widest - row.length) / 2) * ACROSS + 1, y: down * DOWN + 1 })),
  );
  return { nodes, width: (widest - 1) * ACROSS + WIDTH + 2, height: (rows.length - 1) * DOWN + HEIGHT + 2 };
}

export function StepGraph({ name, run }: { name: string; run?: CallTree }) {
  const path = withQuery(`v1/operators/${segment(name)}/steps`, { version: run?.version });
  const steps = useAnswer<List<OutlineStep>>(path, SELDOM).value?.results;
  if (!steps?.length) return null;
  const { nodes, width, height } = arrange(steps);
  const said = nodes.map(
    ({ id, call, after }) => `${id} calls ${call}${after.length ? ` after ${after.join(" and ")}` : ""}`,
  );
  return (
    <Section title="Graph">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a wide graph is scrolled with the keyboard */}
      <div class="graph" tabIndex={0}>
        <svg
          viewBox={`0 0 ${width} ${height}`}
          style={{ maxWidth: `${width}px`, minWidth: `${width * 0.64}px` }}
          role="img"
          aria-label={said.join("; ")}
        >
          {nodes.flatMap((to) =>
            nodes
              .filter(({ id }) => to.after.includes(id))
              .map((from) => {
                const [x1, y1, x2] = [from.x + WIDTH / 2, from.y + HEIGHT, to.x + WIDTH / 2];
                return <path d={`M${x1} ${y1}C${x1} ${y1 + 18} ${x2} ${to.y - 22} ${x2} ${to.y}m-3.5-6l3.5 6 3.5-6`} />;
              }),
          )}
          {nodes.map(({ id, call, x, y }) => {
            const status = statusOf(id, run);
            return (
              <g
                key={id}
                class={status ? TONES[status] : run ? "plain skipped" : "plain"}
                transform={`translate(${x} ${y})`}
              >
                <title>{`${id}: ${call}`}</title>
                <rect width={WIDTH} height={HEIGHT} rx={8} />
                <text x={10} y={18} class="id">
                  {clip(id, 13)}
                </text>
                <text x={WIDTH - 10} y={18} class="state">
                  {run && (status ?? "not run")}
                </text>
                <text x={10} y={35}>
                  {clip(call, 23)}
                </text>
              </g>
            );
          })}
        </svg>
      </div>
    </Section>
  );
}
