// One Space in Prometheus's text format. Counters are this process's own, and gauges come from the shared store.

import type { Space } from "../kernel/api.ts";
import { DURATION_BOUNDS_MS } from "../kernel/watch/counts.ts";

export const METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8";

type Labels = Record<string, string>;
type Sample = [labels: Labels, value: number | string, suffix?: string];

const escaped = (value: string) => value.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n");

export async function metricsText(space: Space): Promise<string> {
  const [budgets, approvals, unknown] = await Promise.all([
    space.budgets(),
    space.approvalIds(),
    space.calls({ status: "unknown", limit: 1 }),
  ]);
  const { running, operators } = space.counts();
  const counted = [...operators];
  const sources = space.sources();

  const family = (name: string, type: string, help: string, samples: Sample[]) => {
    const lines = samples.map(([labels, value, suffix = ""]) => {
      const pairs = Object.entries({ space: space.name, ...labels }).map(([key, text]) => `${key}="${escaped(text)}"`);
      return `toolkernel_${name}${suffix}{${pairs.join(",")}} ${value}\n`;
    });
    return `# HELP toolkernel_${name} ${help}\n# TYPE toolkernel_${name} ${type}\n${lines.join("")}`;
  };
  const gauge = (name: string, help: string, value: number) => family(name, "gauge", help, [[{}, value]]);
  const byOperator = (name: "retries" | "replays", help: string) =>
    family(
      `${name}_total`,
      "counter",
      help,
      counted.map(([operator, counts]) => [{ operator }, counts[name]]),
    );
  const bySource = (name: string, help: string, holds: (source: (typeof sources)[number]) => boolean) =>
    family(
      name,
      "gauge",
      help,
      sources.map((source) => [{ source: source.name }, Number(holds(source))]),
    );
  const byBudget = (field: "used" | "limit", help: string) => {
    // Two budgets may differ only in their limit, and then the lower one decides.
    const lowestLast = budgets.toSorted((a, b) => Number(b.limit) - Number(a.limit));
    const distinct = new Map(lowestLast.map((budget) => [`${budget.owner} ${budget.unit} ${budget.per}`, budget]));
    const samples = Array.from(distinct.values(), ({ owner, unit, per, ...figures }): Sample => {
      return [{ owner, unit, per }, figures[field]];
    });
    return family(`budget_${field}`, "gauge", help, samples);
  };

  const calls = counted.flatMap(([operator, { endings }]) =>
    [...endings].flatMap(([agent, counts]) =>
      Array.from(counts, ([ending, count]): Sample => {
        const [status = "", code = ""] = ending.split(" ");
        return [{ agent, operator, status, code }, count];
      }),
    ),
  );
  const durations = counted.flatMap(([operator, { durations, totalMs }]): Sample[] => {
    let below = 0;
    const buckets = DURATION_BOUNDS_MS.map((ms, at): Sample => {
      below += durations[at] ?? 0;
      return [{ operator, le: Number.isFinite(ms) ? String(ms / 1000) : "+Inf" }, below, "_bucket"];
    });
    return [...buckets, [{ operator }, totalMs / 1000, "_sum"], [{ operator }, below, "_count"]];
  });

  return [
    family("calls_total", "counter", "Calls that have ended.", calls),
    family(
      "call_duration_seconds",
      "histogram",
      "Calls that reached their tool without a wait for a person.",
      durations,
    ),
    byOperator("retries", "Attempts after the first."),
    byOperator("replays", "Calls that were answered with an earlier call's outcome."),
    gauge("calls_running", "Calls that this process is at work on.", running),
    gauge("approvals_waiting", "Calls that wait for a person.", approvals.length),
    gauge("unknown_writes", "Writes whose fate nobody has resolved, counted up to 1000.", unknown.total),
    gauge("stops", "Stop switches that are on.", space.stops().length),
    bySource("source_up", "Whether the source is up.", ({ health }) => health.state === "up"),
    bySource("source_breaker_open", "Whether its circuit breaker is open.", ({ breaker }) => breaker === "open"),
    byBudget("used", "What has been spent or reserved, in the budget's unit."),
    byBudget("limit", "The budget's limit, in its unit."),
  ].join("");
}
