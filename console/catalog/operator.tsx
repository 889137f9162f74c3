import { useState } from "preact/hooks";
import type { JsonObject } from "../../src/core/json.ts";
import { visibleJson } from "../../src/faces/visible.ts";
import { send } from "../data/api.ts";
import { SELDOM, useAnswer, useList } from "../data/live.ts";
import { link, segment, withQuery } from "../data/location.ts";
import type { ContractChange, Finding, Operator, SourceStatus, Usage } from "../data/types.ts";
import { Health } from "../overview/overview.tsx";
import { stopOption } from "../overview/stops.tsx";
import { Decision, type Option } from "../parts/decision.tsx";
import { duration, figure, percent } from "../parts/format.ts";
import { Await, Choices, Facts, Panel, Section } from "../parts/layout.tsx";
import { Badge, Json, Relative, RiskBadge } from "../parts/values.tsx";
import { StepGraph } from "../timeline/graph.tsx";
import { Change } from "./change.tsx";
import { fieldsOf } from "./fields.ts";
import { Try } from "./try.tsx";

/** What the catalog's list already knows of an operator. */
export interface Standing {
  usage: Usage | undefined;
  source: SourceStatus | undefined;
  change: ContractChange | undefined;
}

const TABS = ["contract", "try", "findings", "manage"];

const Schema = ({ title, schema }: { title: string; schema: JsonObject }) => (
  <Section title={title}>
    <ul class="lines">
      {fieldsOf(schema).map(({ path, type, required, description, choices }) => (
        <li>
          <div class="row spread">
            <code>{path.join(".")}</code>
            <span class="dim">
              {choices?.slice(0, 12).join(" | ") ?? type}
              {required && ", required"}
            </span>
          </div>
          {description && <small class="dim">{visibleJson(description)}</small>}
        </li>
      ))}
    </ul>
    <details>
      <summary>JSON Schema</summary>
      <Json value={schema} />
    </details>
  </Section>
);

function Contract({ operator, usage, source }: Standing & { operator: Operator }) {
  const { name, kind, input, output, settings, replacedBy } = operator;
  const calls = (status?: string) => link("timeline", undefined, { operator: name, status });
  return (
    <>
      <Facts
        of={{
          Source: (
            <>
              {operator.source} {source && <Health source={source} />}
            </>
          ),
          Version: operator.version,
          "Replaced by": replacedBy && <a href={link("catalog", replacedBy)}>{replacedBy}</a>,
          Calls: <a href={calls()}>{usage ? figure(usage.calls) : "None has reached it yet"}</a>,
          Errors: usage && `${figure(usage.errors)} (${percent(usage.errorRate)})`,
          Latency: usage && `${duration(usage.p50Ms)} median, ${duration(usage.p95Ms)} p95`,
          "Last called": usage?.lastCalledAt && <Relative at={usage.lastCalledAt} />,
        }}
      />
      {kind === "skill" && <StepGraph name={name} />}
      <Schema title="Input" schema={input} />
      {output && <Schema title="Result" schema={output} />}
      <details>
        <summary>Settings</summary>
        <Json value={settings} />
      </details>
    </>
  );
}

function Findings({ name }: { name: string }) {
  const findings = useList<Finding>(withQuery("v1/findings", { operator: name }), { everyMs: Infinity });
  return (
    <Await on={findings}>
      {(all) =>
        all.length === 0 ? (
          <p class="notice good">The review finds nothing wrong with it.</p>
        ) : (
          <ul class="lines">
            {all.map(({ severity, rule, message, fix }) => (
              <li>
                <p>
                  <Badge tone={severity === "error" ? "bad" : severity === "warning" ? "warn" : "plain"}>
                    {severity}
                  </Badge>{" "}
                  <code>{rule}</code>
                </p>
                <p>{message}</p>
                <p class="dim">{fix}</p>
              </li>
            ))}
          </ul>
        )
      }
    </Await>
  );
}

function Manage({ operator: { name, status } }: { operator: Operator }) {
  const [successor, setSuccessor] = useState("");
  const setTo = (next: Operator["status"], label: string, look?: Option["look"]): Option | false =>
    next !== status && {
      label,
      look,
      done: `${name} is now ${next}.`,
      run(reason) {
        const replacedBy = (next !== "active" && successor.trim()) || undefined;
        return send("PATCH", `v1/operators/${segment(name)}`, { status: next, replacedBy, reason });
      },
    };
  return (
    <>
      <Section title="Status">
        <p class="dim">A deprecated operator still runs, with a warning to its caller. A disabled one is refused.</p>
        <input
          aria-label="Replaced by"
          placeholder="The operator that replaces it (optional)"
          value={successor}
          onInput={(event) => setSuccessor(event.currentTarget.value)}
        />
        <Decision
          options={[
            setTo("active", "Restore"),
            setTo("deprecated", "Deprecate"),
            setTo("disabled", "Disable", "danger"),
          ]}
        />
      </Section>
      <Section title="Stop switch">
        <p class="dim">For an incident: its calls are refused until someone resumes it.</p>
        <Decision options={[stopOption(`operator:${name}`, "Stop it")]} />
      </Section>
    </>
  );
}

export function OperatorPanel({
  name,
  query,
  ...standing
}: Standing & { name: string; query: Record<string, string> }) {
  const { change } = standing;
  const { tab = "contract", agent, ...rest } = query;
  const operator = useAnswer<Operator>(
    change?.class === "removed" ? undefined : `v1/operators/${segment(name)}`,
    SELDOM,
  );
  const tabs = Object.fromEntries(TABS.map((each) => [each, link("catalog", name, { ...query, tab: each })]));
  return (
    <Panel title={name} back={link("catalog", undefined, rest)}>
      {change && <Change change={change} />}
      {change?.class !== "removed" && (
        <Await on={operator}>
          {(value) => (
            <>
              <p class="row">
                <Badge>{value.kind}</Badge>
                <Badge>{value.effect}</Badge>
                <RiskBadge risk={value.risk} />
                {value.status !== "active" && <Badge tone="warn">{value.status}</Badge>}
              </p>
              <p class="prose">{visibleJson(value.description)}</p>
              {value.held && !change && <p class="notice bad">{value.held}</p>}
              <Choices label="About the operator" of={tabs} chosen={tab} />
              {tab === "try" ? (
                <Try operator={value} chosen={agent} />
              ) : tab === "findings" ? (
                <Findings name={name} />
              ) : tab === "manage" ? (
                <Manage operator={value} />
              ) : (
                <Contract operator={value} {...standing} />
              )}
            </>
          )}
        </Await>
      )}
    </Panel>
  );
}
