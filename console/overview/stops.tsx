import { useState } from "preact/hooks";
import { send } from "../data/api.ts";
import { segment } from "../data/location.ts";
import type { Stop } from "../data/types.ts";
import { Decision, type Option, useDeed } from "../parts/decision.tsx";
import { Card } from "../parts/layout.tsx";
import { Select, useAgentNames } from "../parts/pickers.tsx";
import { Relative } from "../parts/values.tsx";

const named = (target: string) => (target === "writes" ? "all writes" : target.replace(":", " "));
const pathOf = (target: string) => `v1/stops/${segment(target)}`;

export const stopOption = (target: string, label = `Stop ${named(target)}`): Option => ({
  label,
  look: "danger",
  done: `Stopped ${named(target)}.`,
  run: (reason) => send("PUT", pathOf(target), { reason }),
});

/** On every page, for as long as the stop holds. */
export function StopBanner({ stop: { target, by, reason, at } }: { stop: Stop }) {
  const { busy, error, run } = useDeed();
  return (
    <div class="banner bad row spread" role="status">
      <span>
        <strong>Stopped: {named(target)}</strong>, by {by ?? "an admin"}, <Relative at={at} />. {reason} {error}
      </span>
      <button type="button" disabled={busy} onClick={() => run(() => send("DELETE", pathOf(target)))}>
        Resume
      </button>
    </div>
  );
}

export function StopSwitch() {
  const [target, setTarget] = useState("writes");
  const targets = ["writes", ...(useAgentNames() ?? []).map((name) => `agent:${name}`)];
  return (
    <Card title="Stop switch">
      <p class="dim">
        It holds in every process within a second, and through restarts. The catalog stops one operator.
      </p>
      <Select
        label="What to stop"
        value={target}
        options={targets.map((each) => [each, named(each)])}
        onPick={setTarget}
      />
      <Decision options={[stopOption(target)]} />
    </Card>
  );
}
