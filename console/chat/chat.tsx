import { useEffect, useRef } from "preact/hooks";
import { SELDOM, useAnswer, useList } from "../data/live.ts";
import { amend, link, type Place } from "../data/location.ts";
import type { Approval } from "../data/types.ts";
import { Await, Empty, PageHead } from "../parts/layout.tsx";
import { Select, useAgentNames } from "../parts/pickers.tsx";
import { conversation, draft, say, startOver } from "./conversation.ts";
import { ChatLine } from "./lines.tsx";

function Talk({ agent }: { agent: string }) {
  const { lines, turn } = conversation.use();
  const text = draft.use();
  const log = useRef<HTMLDivElement>(null);
  const last = lines.at(-1);
  // An approval may be decided elsewhere, and its card then goes.
  const asked = lines.flatMap((line) => (line.type === "call" && !line.outcome ? (line.approvals ?? []) : []));
  const waiting = useList<Approval>(asked.length > 0 ? "v1/approvals" : undefined, { live: true }).value;
  const waits = ({ id }: Approval) => waiting?.some((each) => each.id === id) ?? false;

  useEffect(() => {
    let following = true;
    const page = document.documentElement;
    const noteScroll = () => {
      following = page.scrollHeight - page.scrollTop - page.clientHeight < 200;
    };
    const growth = new ResizeObserver(() => following && page.scrollTo(0, page.scrollHeight));
    if (log.current) growth.observe(log.current);
    addEventListener("scroll", noteScroll);
    return () => {
      growth.disconnect();
      removeEventListener("scroll", noteScroll);
    };
  }, []);

  const submit = (event: Event) => {
    event.preventDefault();
    if (turn || !text.trim()) return;
    draft.set("");
    say(agent, text.trim());
  };
  return (
    <>
      <div ref={log} class="stack transcript" role="log" aria-label="Conversation">
        {lines.length === 0 && (
          <Empty icon="chat" title={`Talk to ${agent}`}>
            It has that agent's operators, rules and budgets, and asks you before it writes.
          </Empty>
        )}
        {lines.map((line) => (
          <ChatLine line={line} agent={agent} waits={waits} />
        ))}
        {last?.type === "end" && last.reason === "paused" && !turn && (
          <button type="button" class="primary" onClick={() => say(agent, "continue")}>
            Continue
          </button>
        )}
        {turn && <p class="dim loading">{asked.some(waits) ? "Waiting for your decision." : "Working…"}</p>}
      </div>
      <form class="row composer" onSubmit={submit}>
        <textarea
          aria-label="Message"
          placeholder={`Message ${agent}`}
          rows={2}
          data-key="/"
          value={text}
          onInput={(event) => draft.set(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && submit(event)}
        />
        {turn ? (
          <button key="stop" type="button" onClick={() => turn.abort()}>
            Stop
          </button>
        ) : (
          <button key="send" type="submit" class="primary">
            Send
          </button>
        )}
      </form>
    </>
  );
}

export function Chat({ query }: Place) {
  const setup = useAnswer<{ model: string | null }>("v1/chat", SELDOM);
  const agents = useAgentNames();
  const { id, agent = query.agent ?? agents?.[0], lines } = conversation.use();
  const model = setup.value?.model;
  const switchTo = (agent: string) => {
    startOver();
    amend({ agent });
  };
  return (
    <div class="page narrow chat">
      <PageHead title="Chat" about={model ? `The built-in agent, on ${model}.` : "The built-in agent."}>
        {id && <a href={link("timeline", undefined, { conversation: id })}>Its calls</a>}
        {lines.length > 0 && (
          <button type="button" onClick={startOver}>
            New chat
          </button>
        )}
        {model && agent && <Select label="Agent" value={agent} options={agents ?? []} onPick={switchTo} />}
      </PageHead>
      <Await on={{ ...setup, value: agents && setup.value }}>
        {() =>
          model && agent ? (
            <Talk agent={agent} />
          ) : (
            <Empty icon="chat" title={model ? "No agents yet" : "No model yet"}>
              The chat needs an agent, and any OpenAI-compatible endpoint in the config, such as{" "}
              <code>{"model: { url: http://127.0.0.1:11434/v1, name: qwen3 }"}</code>
            </Empty>
          )
        }
      </Await>
    </div>
  );
}
