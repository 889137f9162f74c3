import { useEffect, useState } from "preact/hooks";
import { SELDOM, useAnswer, useList } from "../data/live.ts";
import { amend, link, type Place, withQuery } from "../data/location.ts";
import type { ContractChange, List, Operator, SourceStatus, Usage } from "../data/types.ts";
import { Health } from "../overview/overview.tsx";
import { count, duration, figure, percent } from "../parts/format.ts";
import { Await, Card, Empty, PageHead } from "../parts/layout.tsx";
import { Select } from "../parts/pickers.tsx";
import { Badge, RiskBadge } from "../parts/values.tsx";
import { ChangeBadge } from "./change.tsx";
import { OperatorPanel, type Standing } from "./operator.tsx";

const SHOWN = 100;
const TYPING_MS = 250;

function Row({
  operator,
  usage,
  source,
  change,
  href,
  open,
}: Standing & { operator: Operator; href: string; open: boolean }) {
  const { name, description, effect, risk, status, kind, held } = operator;
  const unwell = source && (source.health.state !== "up" || source.breaker === "open");
  return (
    <tr class={open ? "open" : undefined}>
      <td class="name">
        <a href={href} data-row>
          {name}
        </a>{" "}
        {kind !== "tool" && <Badge>{kind}</Badge>} {status !== "active" && <Badge tone="warn">{status}</Badge>}{" "}
        {change ? <ChangeBadge change={change} /> : held && <Badge tone="bad">held</Badge>}{" "}
        {unwell && <Health source={source} />}
        <small class="dim">{description}</small>
      </td>
      <td class="who">{operator.source}</td>
      <td class="risk">
        {effect === "read" && risk === "low" ? (
          <span class="dim">read</span>
        ) : (
          <>
            {effect} <RiskBadge risk={risk} />
          </>
        )}
      </td>
      <td class="use figure right">{usage ? figure(usage.calls) : "–"}</td>
      <td class="use figure right">{usage ? percent(usage.errorRate) : "–"}</td>
      <td class="use figure right">{duration(usage?.p95Ms)}</td>
    </tr>
  );
}

export function Catalog({ item, query }: Place) {
  const { q = "", source: from } = query;
  const [task, setTask] = useState(q.trim());
  const [most, setMost] = useState(SHOWN);
  useEffect(() => {
    const timer = setTimeout(setTask, TYPING_MS, q.trim());
    return () => clearTimeout(timer);
  }, [q]);

  const catalog = useList<Operator>("v1/operators", SELDOM);
  const ranked = useAnswer<List<Operator>>(
    task ? withQuery("v1/operators", { q: task, limit: 20 }) : undefined,
    SELDOM,
  );
  const usage = useList<Usage & { name: string }>("v1/usage").value;
  const sources = useList<SourceStatus>("v1/sources").value;
  const changes = useList<ContractChange>("v1/contracts/changes", SELDOM).value ?? [];
  const standingOf = (name: string, source: string | undefined): Standing => ({
    usage: usage?.find((each) => each.name === name),
    source: sources?.find((each) => each.name === source),
    change: changes.find((each) => each.operator === name),
  });

  /** Names that hold the text come first, and then what the kernel's own search ranks. */
  const matching = (all: Operator[]) => {
    const named = all.filter(({ name }) => name.toLowerCase().includes(q.trim().toLowerCase()));
    const found = new Map([...named, ...(ranked.value?.results ?? [])].map((each) => [each.name, each]));
    return [...found.values()].filter(({ source }) => !from || source === from);
  };
  const sourceNames = [...new Set(catalog.value?.map(({ source }) => source))].sort();

  return (
    <div class={item ? "split" : undefined}>
      <div class="page">
        <PageHead title="Catalog" about="Every operator, with its contract and how it has fared." />
        {changes.length > 0 && (
          <Card title={`${count(changes.length, "contract change")} to review`}>
            <p class="row">
              {changes.slice(0, SHOWN).map((change) => (
                <span key={change.operator}>
                  <a href={link("catalog", change.operator, query)}>{change.operator}</a>{" "}
                  <ChangeBadge change={change} />
                </span>
              ))}
            </p>
          </Card>
        )}
        <search class="row filters">
          <input
            type="search"
            class="wide"
            aria-label="Search"
            placeholder="Search by name, or describe a task"
            data-key="/"
            value={q}
            onInput={(event) => amend({ q: event.currentTarget.value })}
          />
          <Select
            label="Source"
            value={from}
            options={[["", "Any source"], ...sourceNames]}
            onPick={(source) => amend({ source })}
          />
        </search>
        <Await on={{ value: catalog.value && matching(catalog.value), error: catalog.error ?? ranked.error }}>
          {(found) =>
            found.length === 0 ? (
              catalog.value?.length ? (
                <Empty icon="search" title="No operator matches">
                  Try other words, or <a href={link("catalog")}>list them all</a>.
                </Empty>
              ) : (
                <Empty icon="catalog" title="No operators yet">
                  Add an MCP server, an OpenAPI document or a dataset under <code>sources</code> in the config.
                </Empty>
              )
            ) : (
              <>
                <div class="card flush">
                  <table class="list operators">
                    <thead>
                      <tr>
                        <th class="name">Operator</th>
                        <th class="who">Source</th>
                        <th class="risk">Effect</th>
                        <th class="use right">Calls</th>
                        <th class="use right">Errors</th>
                        <th class="use right">p95</th>
                      </tr>
                    </thead>
                    <tbody>
                      {found.slice(0, most).map((operator) => (
                        <Row
                          key={operator.name}
                          operator={operator}
                          href={link("catalog", operator.name, query)}
                          open={operator.name === item}
                          {...standingOf(operator.name, operator.source)}
                        />
                      ))}
                    </tbody>
                  </table>
                </div>
                <footer class="row spread">
                  <span class="dim">{count(found.length, "operator")}</span>
                  {found.length > most && (
                    <button type="button" onClick={() => setMost(most + SHOWN)}>
                      Show more
                    </button>
                  )}
                </footer>
              </>
            )
          }
        </Await>
      </div>
      {item && (
        <OperatorPanel
          key={item}
          name={item}
          query={query}
          {...standingOf(item, catalog.value?.find(({ name }) => name === item)?.source)}
        />
      )}
    </div>
  );
}
