import type { RunView } from "../../src/plans/run.ts";
import { useAnswer } from "../data/live.ts";
import { segment } from "../data/location.ts";
import type { CallTree } from "../data/types.ts";
import { Icon } from "../parts/icon.tsx";
import { Section } from "../parts/layout.tsx";
import { Badge } from "../parts/values.tsx";

export const Checklist = ({ run }: { run: RunView }) => (
  <>
    <ol class="checklist" aria-label={`The steps of ${run.plan}`}>
      {run.steps.map(({ name, state, reason, failed }) => (
        <li class={state}>
          <span class="tick">{state === "done" && <Icon name="check" />}</span>
          <span>
            {name}{" "}
            <Badge tone={state === "done" ? "good" : state === "current" ? "waiting" : reason ? "warn" : "plain"}>
              {state}
            </Badge>
            {reason && <small class="dim">{reason}</small>}
            {failed && failed.length > 0 && (
              <small class="dim">A call of {failed.join(" and of ")} did not succeed.</small>
            )}
          </span>
        </li>
      ))}
    </ol>
    {run.status === "stopped" && <p class="notice warn">The plan was stopped. {run.reason}</p>}
  </>
);

/** The plan that was under way when a call was made, if there was one. */
export function PlanOfCall({ call }: { call: CallTree }) {
  const freshness = { live: false, everyMs: 60_000 };
  const run = useAnswer<RunView>(`v1/calls/${segment(call.id)}/plan`, freshness).value;
  freshness.live = run?.status === "running";
  return run ? (
    <Section title={`Plan: ${run.plan}`}>
      <Checklist run={run} />
    </Section>
  ) : null;
}
