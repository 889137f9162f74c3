import { useAnswer, useList } from "../data/live.ts";
import { amend, link, type Place, withQuery } from "../data/location.ts";
import type { ActivityPoint, Alert, BudgetUse, List, SourceStatus } from "../data/types.ts";
import { compact, count, duration, figure, isCost, percent } from "../parts/format.ts";
import { Await, Card, Choices, PageHead } from "../parts/layout.tsx";
import { Select } from "../parts/pickers.tsx";
import { Badge, Budget, Moment, TONES } from "../parts/values.tsx";
import { Chart, type Series } from "./chart.tsx";
import { StopSwitch } from "./stops.tsx";

const SPANS: Record<string, string> = { minutes: "10 minutes", hour: "hour", day: "day", week: "week" };
const ERRORS = ["failed", "unknown", "refused"] as const;

const byStatus = (status: "ok" | (typeof ERRORS)[number]): Series => ({
  name: status,
  tone: TONES[status],
  of: (point) => point[status],
});
const LATENCY: Series[] = [
  { name: "median", tone: "waiting", of: ({ p50Ms }) => p50Ms },
  { name: "p95", tone: "odd", of: ({ p95Ms }) => p95Ms },
];

const Total = ({ value, note }: { value: string; note?: string }) => (
  <span class="total figure">
    {note && <small class="dim">{note}</small>} {value}
  </span>
);

function Charts({ points, chosenUnit }: { points: ActivityPoint[]; chosenUnit: string | undefined }) {
  const total = (of: Series["of"]) => points.reduce((sum, point) => sum + (of(point) ?? 0), 0);
  const errors = total(({ failed, unknown, refused }) => failed + unknown + refused);
  const calls = errors + total(({ ok }) => ok);
  const units = [...new Set(points.flatMap(({ spent }) => Object.keys(spent)))].filter(isCost).sort();
  const unit = chosenUnit ?? units[0] ?? "";
  const spend: Series = {
    name: unit || "Nothing has a cost yet",
    tone: "waiting",
    of: ({ spent }) => spent[unit] ?? 0,
  };
  const latest = points.findLast(({ p95Ms }) => p95Ms !== undefined)?.p95Ms;
  const common = { points, to: (since: number, until: number) => link("timeline", undefined, { since, until }) };
  return (
    <div class="grid">
      <Card title="Calls" aside={<Total value={figure(calls)} />}>
        <Chart
          {...common}
          label="Calls"
          shape="bars"
          format={compact}
          series={(["ok", ...ERRORS] as const).map(byStatus)}
        />
      </Card>
      <Card
        title="Errors"
        aside={<Total value={figure(errors)} note={calls > 0 ? `${percent(errors / calls)} of calls` : ""} />}
      >
        <Chart {...common} label="Errors" shape="bars" format={compact} series={ERRORS.map(byStatus)} />
      </Card>
      <Card title="Latency" aside={<Total value={duration(latest)} note="latest p95" />}>
        <Chart {...common} label="Latency" shape="lines" format={duration} series={LATENCY} />
      </Card>
      <Card
        title="Spend"
        aside={
          <span class="row">
            <Total value={`${figure(total(spend.of))} ${units.length > 1 ? "" : unit}`} />
            {units.length > 1 && (
              <Select label="Unit" value={unit} options={units} onPick={(unit) => amend({ unit })} />
            )}
          </span>
        }
      >
        <Chart {...common} label="Spend" shape="bars" format={compact} series={[spend]} />
      </Card>
    </div>
  );
}

export const Health = ({ source: { health, breaker } }: { source: SourceStatus }) =>
  breaker === "open" ? (
    <Badge tone="bad">breaker open</Badge>
  ) : (
    <Badge tone={health.state === "up" ? "good" : health.state === "starting" ? "waiting" : "bad"}>
      {health.state}
    </Badge>
  );

const Source = ({ source }: { source: SourceStatus }) => (
  <li>
    <div class="row spread">
      <a href={link("catalog", undefined, { source: source.name })}>{source.name}</a>
      <span class="row">
        <span class="dim">{count(source.operators, "operator")}</span>
        <Health source={source} />
      </span>
    </div>
    {"reason" in source.health && <small class="dim">{source.health.reason}</small>}
    {source.withheld.length > 0 && (
      <details>
        <summary>{source.withheld.length} withheld</summary>
        {source.withheld.map(({ name, reason }) => (
          <p>
            <code>{name}</code> {reason}
          </p>
        ))}
      </details>
    )}
  </li>
);

const AlertLine = ({ alert: { at, type, message, call } }: { alert: Alert }) => (
  <li>
    <Moment at={at} />
    <span>
      {call ? <a href={link("timeline", call)}>{type}</a> : <strong>{type}</strong>} {message}
    </span>
  </li>
);

export function Overview({ query }: Place) {
  const { span = "minutes" } = query;
  const activity = useAnswer<List<ActivityPoint>>(withQuery("v1/activity", { span }));
  const budgets = useList<BudgetUse>("v1/budgets");
  const sources = useList<SourceStatus>("v1/sources");
  const alerts = useAnswer<List<Alert>>(`v1/alerts?limit=${query.alerts ? 500 : 6}`);
  const spans = Object.fromEntries(
    Object.entries(SPANS).map(([span, name]) => [name, link("overview", undefined, { ...query, span })]),
  );
  return (
    <div class="page">
      <PageHead title="Overview" about={`The last ${SPANS[span] ?? span}, over every process.`}>
        <Choices label="Span" of={spans} chosen={SPANS[span] ?? span} />
      </PageHead>
      <Await on={activity}>{({ results }) => <Charts points={results} chosenUnit={query.unit} />}</Await>
      <div class="grid">
        <Card title="Budgets">
          <Await on={budgets}>
            {(all) =>
              all.length > 0 ? (
                all.map((budget) => <Budget budget={budget} />)
              ) : (
                <p class="dim">
                  There are none. Give an agent <code>budgets</code> in the config to cap what it can spend.
                </p>
              )
            }
          </Await>
        </Card>
        <StopSwitch />
        <Card title="Sources">
          <Await on={sources}>
            {(all) =>
              all.length > 0 ? (
                <ul class="lines">
                  {all.map((source) => (
                    <Source key={source.name} source={source} />
                  ))}
                </ul>
              ) : (
                <p class="dim">
                  There are none. MCP servers, OpenAPI documents and datasets go under <code>sources</code> in the
                  config.
                </p>
              )
            }
          </Await>
        </Card>
        <Card
          title="Alerts"
          aside={
            alerts.value?.next && (
              <a href={link("overview", undefined, { ...query, alerts: "all" })}>Show all {alerts.value.total}</a>
            )
          }
        >
          <Await on={alerts}>
            {({ results }) =>
              results.length > 0 ? (
                <ol class="feed">
                  {results.map((alert) => (
                    <AlertLine alert={alert} />
                  ))}
                </ol>
              ) : (
                <p class="dim">None in the last week.</p>
              )
            }
          </Await>
        </Card>
      </div>
    </div>
  );
}
