// What is around every page: the way between them, and whatever must be seen from all of them.

import { useEffect, useErrorBoundary } from "preact/hooks";
import { messageOf } from "../src/core/failure.ts";
import { Catalog } from "./catalog/catalog.tsx";
import { Chat } from "./chat/chat.tsx";
import { reachable } from "./data/api.ts";
import { followJournal, useList } from "./data/live.ts";
import { link, place } from "./data/location.ts";
import { signOut } from "./data/session.ts";
import { switchTheme } from "./data/theme.ts";
import type { Me, Stop } from "./data/types.ts";
import { Inbox, useWaiting } from "./inbox/inbox.tsx";
import { Overview } from "./overview/overview.tsx";
import { StopBanner } from "./overview/stops.tsx";
import { toast } from "./parts/decision.tsx";
import { Icon } from "./parts/icon.tsx";
import { Empty, type Parent, Problem } from "./parts/layout.tsx";
import { Brand } from "./sign-in.tsx";
import { Timeline } from "./timeline/timeline.tsx";

const PAGES = ["inbox", "timeline", "catalog", "overview", "chat"] as const;
const TOAST_MS = 6000;

const titleOf = (page: string) => page.replace(/^./, (first) => first.toUpperCase());

function Toast() {
  const said = toast.use();
  useEffect(() => {
    const timer = said && setTimeout(toast.set, TOAST_MS, undefined);
    return () => clearTimeout(timer);
  }, [said]);
  return (
    <div role="status">
      {said && (
        <p class="toast">
          {said.text} {said.href && <a href={said.href}>See the call</a>}
        </p>
      )}
    </div>
  );
}

/** A page that cannot be drawn leaves the others, and the stop switch, within reach. */
function Guarded({ children }: Parent) {
  const [thrown, reset] = useErrorBoundary();
  useEffect(() => place.listen(reset), [reset]);
  return thrown ? <Problem>This page could not be drawn: {messageOf(thrown)}</Problem> : children;
}

export function Shell({ me }: { me: Me }) {
  const here = place.use();
  const waiting = useWaiting();
  const stops = useList<Stop>("v1/stops", { everyMs: 3000 }).value;
  const online = reachable.use();
  const due = waiting.value ? waiting.value.approvals.total + waiting.value.unknown.total : 0;
  useEffect(followJournal, []);
  useEffect(() => {
    document.title = `${due > 0 ? `(${due}) ` : ""}${titleOf(here.page)} · toolkernel`;
  }, [due, here.page]);
  useEffect(() => scrollTo(0, 0), [here.page, here.query.before]);

  const pages = {
    inbox: <Inbox waiting={waiting} />,
    timeline: <Timeline {...here} />,
    catalog: <Catalog {...here} />,
    overview: <Overview {...here} />,
    chat: <Chat {...here} />,
  };
  const known = PAGES.find((page) => page === here.page);
  return (
    <div class="shell">
      <header class="side">
        <Brand />
        <nav aria-label="Pages">
          {PAGES.map((page, at) => (
            <a
              key={page}
              href={link(page)}
              data-key={at + 1}
              aria-keyshortcuts={String(at + 1)}
              aria-current={page === known && "page"}
            >
              <Icon name={page} />
              {titleOf(page)}
              {page === "inbox" && due > 0 && <span class="due">{due}</span>}
            </a>
          ))}
        </nav>
        <small class="keys dim">
          <span>
            <kbd>1</kbd>–<kbd>5</kbd> pages
          </span>
          <span>
            <kbd>/</kbd> search
          </span>
          <span>
            <kbd>j</kbd> <kbd>k</kbd> rows
          </span>
        </small>
        <div class="row account">
          <span>
            {me.name}
            <small class="dim">Space {me.space}</small>
          </span>
          <button type="button" class="quiet" aria-label="Switch between light and dark" onClick={switchTheme}>
            <Icon name="theme" />
          </button>
          <button type="button" class="quiet" aria-label="Sign out" onClick={() => signOut()}>
            <Icon name="leave" />
          </button>
        </div>
      </header>
      <main>
        {!online && (
          <p class="banner warn" role="alert">
            <strong>The gateway does not answer.</strong> What is shown may be out of date. Still trying.
          </p>
        )}
        {stops?.map((stop) => (
          <StopBanner key={stop.target} stop={stop} />
        ))}
        <Guarded>
          {known ? (
            pages[known]
          ) : (
            <Empty icon="search" title="There is no such page">
              Go to the <a href={link("inbox")}>inbox</a>.
            </Empty>
          )}
        </Guarded>
        <Toast />
      </main>
    </div>
  );
}
