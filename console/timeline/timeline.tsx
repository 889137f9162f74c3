import { useState } from "preact/hooks";
import { visibleJson } from "../../src/faces/visible.ts";
import { answerOf, request } from "../data/api.ts";
import { aim, isAiming, useAnswer } from "../data/live.ts";
import { link, type Place, type Query, withQuery } from "../data/location.ts";
import type { JournalEntry, JournalPage } from "../data/types.ts";
import { useDeed } from "../parts/decision.tsx";
import { count, duration } from "../parts/format.ts";
import { Await, Empty, PageHead, Problem } from "../parts/layout.tsx";
import { Moment, StatusBadge } from "../parts/values.tsx";
import { CallPanel } from "./call.tsx";
import { FILTERS, Filters } from "./filters.tsx";

async function download(filter: Query, format: string): Promise<void> {
  const path = withQuery("v1/export", { ...filter, format });
  const response = await request("GET", path, undefined, new AbortController().signal);
  if (!response.ok) return answerOf(response);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: `journal.${format}` }).click();
  URL.revokeObjectURL(href);
}

function gist({ status, reason, error, replayOf, servedBy, attempts, resource, input }: JournalEntry): string {
  const notes = [
    status === "pending" && (reason === "approval" ? "waits for approval" : reason),
    error?.code,
    replayOf && "replayed",
    servedBy && `served by ${servedBy}`,
    attempts > 1 && `${attempts} attempts`,
    resource,
  ];
  return visibleJson([...notes, input].filter(Boolean).join(" · "));
}

const Row = ({ entry, href, open }: { entry: JournalEntry; href: string; open: boolean }) => (
  <tr class={open ? "open" : undefined}>
    <td class="when dim figure">
      <Moment at={entry.at} />
    </td>
    <td class="status">
      <StatusBadge status={entry.status} />
    </td>
    <td class="name">
      <a href={href} data-row>
        {entry.parent && <span class="dim">↳ </span>}
        {entry.operator}
      </a>
    </td>
    <td class="who">{entry.agent}</td>
    <td class="gist dim">{gist(entry)}</td>
    <td class="took figure right">{duration(entry.durationMs)}</td>
  </tr>
);

export function Timeline({ item, query }: Place) {
  const [live, setLive] = useState(true);
  const exporting = useDeed();
  const filter = Object.fromEntries(FILTERS.map((name) => [name, query[name]]));
  const page = useAnswer<JournalPage>(withQuery("v1/calls", { ...filter, before: query.before }), {
    live: true,
    held: () => !live || isAiming(),
  });
  const exportButton = (format: string, label: string) => (
    <button type="button" disabled={exporting.busy} onClick={() => exporting.run(() => download(filter, format))}>
      {label}
    </button>
  );
  return (
    <div class={item ? "split" : undefined}>
      <div class="page">
        <PageHead title="Timeline" about="Every call, newest first.">
          {exportButton("csv", "Export CSV")}
          {exportButton("jsonl", "JSON Lines")}
          <button type="button" class="live" aria-pressed={live} onClick={() => setLive(!live)}>
            {live ? "Live" : "Paused"}
          </button>
        </PageHead>
        <Filters query={query} />
        <Problem>{exporting.error}</Problem>
        <Await on={page}>
          {({ results, total, totalIsFloor, next }) =>
            results.length === 0 ? (
              FILTERS.some((name) => query[name]) ? (
                <Empty icon="search" title="No calls match">
                  Names and ids must match exactly. <a href={link("timeline")}>Clear the filters</a> to see every call.
                </Empty>
              ) : (
                <Empty icon="timeline" title="No calls yet">
                  Connect an agent to <code>/mcp</code>, or try an operator from the{" "}
                  <a href={link("catalog")}>catalog</a>.
                </Empty>
              )
            ) : (
              <>
                <div class="card flush">
                  <table class="list calls" onPointerMove={aim} onKeyDown={aim}>
                    <thead>
                      <tr>
                        <th class="when">Time</th>
                        <th class="status">Status</th>
                        <th class="name">Operator</th>
                        <th class="who">Agent</th>
                        <th class="gist">Details</th>
                        <th class="took right">Took</th>
                      </tr>
                    </thead>
                    <tbody>
                      {results.map((entry) => (
                        <Row
                          key={entry.id}
                          entry={entry}
                          href={link("timeline", entry.id, query)}
                          open={entry.id === item}
                        />
                      ))}
                    </tbody>
                  </table>
                </div>
                <footer class="row spread">
                  <span class="dim">
                    {totalIsFloor && "More than "}
                    {count(total, "call")}
                  </span>
                  <span class="row">
                    {query.before && (
                      <a class="button" href={link("timeline", item, filter)}>
                        Newest
                      </a>
                    )}
                    {next && (
                      <a class="button" href={link("timeline", item, { ...filter, before: next })}>
                        Older
                      </a>
                    )}
                  </span>
                </footer>
              </>
            )
          }
        </Await>
      </div>
      {item && <CallPanel key={item} id={item} query={query} />}
    </div>
  );
}
