// Bars or lines over time. The drawing stretches to its box, and the labels are plain text beside it.

import { useState } from "preact/hooks";
import type { ActivityPoint } from "../data/types.ts";
import { day, moment } from "../parts/format.ts";
import type { Tone } from "../parts/values.tsx";

export interface Series {
  name: string;
  tone: Tone;
  of(point: ActivityPoint): number | undefined;
}

interface ChartProps {
  label: string;
  points: ActivityPoint[];
  series: Series[];
  shape: "bars" | "lines";
  format(value: number): string;
  /** Where a click on a point leads. */
  to(since: number, until: number): string;
}

/** The least round number that is not below `value`, and whose half is round too. */
function ceiling(value: number): number {
  if (value <= 0) return 2;
  const power = 10 ** Math.floor(Math.log10(value));
  return ([1, 2, 4, 6, 8].find((step) => step * power >= value) ?? 10) * power;
}

export function Chart({ label, points, series, shape, format, to }: ChartProps) {
  const [aimed, setAimed] = useState<number>();
  const heights = (point: ActivityPoint) => series.map(({ of }) => of(point) ?? 0);
  const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
  const peak = Math.max(
    ...points.map((point) => (shape === "bars" ? sum(heights(point)) : Math.max(...heights(point)))),
  );
  const top = ceiling(peak);
  const y = (value: number) => 100 - (value / top) * 100;
  const stepMs = (points[1]?.at ?? 0) - (points[0]?.at ?? 0);
  const tick = (at: number) => (stepMs > 3_600_000 ? day(at) : moment(at).slice(0, -3));
  const point = aimed === undefined ? undefined : points[aimed];

  const bars = (which: number) =>
    points.map((each, x) => {
      const stacked = heights(each);
      const below = sum(stacked.slice(0, which));
      return `M${x + 0.12} ${y(below)}h.76V${y(below + (stacked[which] ?? 0))}h-.76z`;
    });
  // A gap stays a gap, and a lone point is a dot.
  const line = ({ of }: Series) =>
    points.map((each, x) => {
      const [value, before] = [of(each), points[x - 1]];
      return value === undefined ? "" : `${before && of(before) !== undefined ? "L" : "M"}${x + 0.5} ${y(value)}h0`;
    });

  return (
    <figure class="chart">
      <figcaption class="row">
        {series.map(({ name, tone, of }) => (
          <span key={name} class={`legend ${tone}`}>
            {name} {point && <strong>{of(point) === undefined ? "–" : format(of(point) ?? 0)}</strong>}
          </span>
        ))}
        {point && <span class="dim">at {moment(point.at)}</span>}
      </figcaption>
      <div class="scale dim figure" aria-hidden="true">
        {[top, top / 2, 0].map((value) => (
          <span>{value === 0 ? 0 : format(value)}</span>
        ))}
      </div>
      <a
        href={point ? to(point.at, point.at + stepMs - 1) : to(points[0]?.at ?? 0, 0)}
        onPointerMove={({ clientX, currentTarget }) => {
          const { left, width } = currentTarget.getBoundingClientRect();
          setAimed(Math.floor(((clientX - left) / width) * points.length));
        }}
        onPointerLeave={({ pointerType }) => pointerType === "mouse" && setAimed(undefined)}
      >
        <span class="unseen">{`${label}, at most ${format(peak)} in one step. List the calls.`}</span>
        <svg viewBox={`0 0 ${points.length} 100`} preserveAspectRatio="none" aria-hidden="true">
          <path class="rules" d={[0, 50, 100].map((level) => `M0 ${level}H${points.length}`).join("")} />
          {point && <rect class="aim" x={aimed} width={1} height={100} />}
          {series.map((each, which) => (
            <path
              key={each.name}
              class={`${shape} ${each.tone}`}
              d={(shape === "bars" ? bars(which) : line(each)).join("")}
            />
          ))}
        </svg>
      </a>
      <div class="ticks dim figure" aria-hidden="true">
        {[0, points.length >> 1].map((at) => (
          <span>{tick(points[at]?.at ?? 0)}</span>
        ))}
        <span>now</span>
      </div>
    </figure>
  );
}
