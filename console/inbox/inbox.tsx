import { aim, isAiming, useAnswer } from "../data/live.ts";
import { link } from "../data/location.ts";
import type { Approval, JournalPage, List } from "../data/types.ts";
import { figure } from "../parts/format.ts";
import { Await, Empty, PageHead } from "../parts/layout.tsx";
import { ApprovalCard, UnknownCard } from "./cards.tsx";

const SHOWN = 50;
const FRESHNESS = { live: true, held: isAiming };

/** Oldest first, so that a new arrival does not move the card that someone is about to click. */
export function useWaiting() {
  const approvals = useAnswer<List<Approval>>(`v1/approvals?limit=${SHOWN}`, FRESHNESS);
  const unknown = useAnswer<JournalPage>(`v1/calls?status=unknown&order=oldest&limit=${SHOWN}`, FRESHNESS);
  return {
    value: approvals.value && unknown.value && { approvals: approvals.value, unknown: unknown.value },
    error: approvals.error ?? unknown.error,
  };
}

const Heading = ({ title, of: { results, total } }: { title: string; of: List<unknown> }) =>
  total === 0 ? null : (
    <h2 class="group">
      {title}{" "}
      <span class="dim">{total > results.length ? `the oldest ${results.length} of ${figure(total)}` : total}</span>
    </h2>
  );

export const Inbox = ({ waiting }: { waiting: ReturnType<typeof useWaiting> }) => (
  <div class="page narrow" onPointerMove={aim}>
    <PageHead
      title="Inbox"
      about="Calls that wait for a person. An approved call runs once, with exactly these arguments."
    />
    <Await on={waiting}>
      {({ approvals, unknown }) => (
        <>
          {approvals.total + unknown.total === 0 && (
            <Empty icon="check" title="Nothing is waiting">
              A call comes here when it meets an <code>ask</code> rule, or when a write gets no answer. The{" "}
              <a href={link("timeline")}>timeline</a> has every call.
            </Empty>
          )}
          <Heading title="Approvals" of={approvals} />
          {approvals.results.map((approval) => (
            <ApprovalCard key={approval.id} approval={approval} />
          ))}
          <Heading title="Unknown writes" of={unknown} />
          {unknown.total > 0 && (
            <p class="dim">These were sent and never answered. Look in the system itself, and say what you find.</p>
          )}
          {unknown.results.map((entry) => (
            <UnknownCard key={entry.id} entry={entry} />
          ))}
        </>
      )}
    </Await>
  </div>
);
