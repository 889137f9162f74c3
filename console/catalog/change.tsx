import { stringifyJson } from "../../src/core/json.ts";
import { visibleJson } from "../../src/faces/visible.ts";
import { send } from "../data/api.ts";
import { segment } from "../data/location.ts";
import type { ContractChange } from "../data/types.ts";
import { toast, useDeed } from "../parts/decision.tsx";
import { Problem } from "../parts/layout.tsx";
import { Badge } from "../parts/values.tsx";

const lines = (mark: string, value: unknown) => visibleJson(stringifyJson(value, 2)).replace(/^/gm, `${mark} `);

export const ChangeBadge = ({ change }: { change: ContractChange }) => (
  <Badge tone={change.held ? "bad" : "warn"}>
    {change.class === "added" || change.class === "removed" ? change.class : `${change.class} change`}
  </Badge>
);

/** A contract that is not as it was pinned. Accepting sends the digest, so only what is shown here can be taken. */
export function Change({ change }: { change: ContractChange }) {
  const { operator, digest, held, differences, consumers, breaks } = change;
  const { busy, error, run } = useDeed();
  const force = breaks.length > 0;
  const accept = async () => {
    await send("POST", `v1/contracts/${segment(operator)}/accept`, { digest, force });
    toast.set({ text: `Accepted the change to ${operator}.` });
  };
  return (
    <article class={`card ticket ${held ? "bad" : "warn"}`} aria-label="Contract change">
      <header class="row spread">
        <h2>{held ? "Its contract has changed, and calls are held" : "Its contract is not as it was pinned"}</h2>
        <ChangeBadge change={change} />
      </header>
      {differences.map(({ path, message, before, after }) => (
        <div class="stack close">
          <p>
            <code>{path}</code> {message}
          </p>
          {(before !== undefined || after !== undefined) && (
            <pre class="code diff">
              {before !== undefined && <del class="bad">{lines("−", before)}</del>}
              {after !== undefined && <ins class="good">{lines("+", after)}</ins>}
            </pre>
          )}
        </div>
      ))}
      {consumers.length > 0 && (
        <p class="dim">Used by {consumers.map(({ kind, name }) => `the ${kind} ${name}`).join(", ")}.</p>
      )}
      {breaks.map(({ consumer, message }) => (
        <p class="notice bad">
          <strong>It would break {consumer}.</strong> {message}
        </p>
      ))}
      <div class="row">
        <button type="button" class={force ? "danger" : "primary"} disabled={busy} onClick={() => run(accept)}>
          {force ? "Accept, and break them" : "Accept the change"}
        </button>
      </div>
      <Problem>{error}</Problem>
    </article>
  );
}
