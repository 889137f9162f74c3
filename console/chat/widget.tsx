// The host's side of MCP Apps. A widget is a tool's own code, so it runs in a frame with no origin and no network, is
// told of one call, and can do one thing: propose a message, which the person then sends or not.

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { isObject, type JsonObject } from "../../src/core/json.ts";
import { get } from "../data/api.ts";
import { segment, withQuery } from "../data/location.ts";
import { theme } from "../data/theme.ts";
import { draft } from "./conversation.ts";

interface Page {
  uri: string;
  html: string;
}

const TALLEST = 560;
const pages = new Map<string, Promise<Page | undefined>>();

function usePage(agent: string, name: string): Page | undefined {
  const [page, setPage] = useState<Page>();
  useEffect(() => {
    const path = withQuery(`v1/operators/${segment(name)}/widget`, { agent });
    if (!pages.has(path))
      pages.set(
        path,
        get<Page>(path).catch(() => undefined),
      );
    pages.get(path)?.then(setPage);
  }, [agent, name]);
  return page;
}

interface Shown {
  name: string;
  input: unknown;
  /** An MCP tool result. */
  result: JsonObject;
}

function Frame({ html, name, input, result }: Shown & { html: string }) {
  const frame = useRef<HTMLIFrameElement>(null);
  const [height, setHeight] = useState(120);
  const post = (message: JsonObject) => frame.current?.contentWindow?.postMessage({ jsonrpc: "2.0", ...message }, "*");
  useEffect(
    () => theme.listen((theme) => post({ method: "ui/notifications/host-context-changed", params: { theme } })),
    [],
  );
  useLayoutEffect(() => {
    const hear = ({ source, data }: MessageEvent) => {
      if (source !== frame.current?.contentWindow || !isObject(data)) return;
      const { id, method } = data;
      const params = isObject(data.params) ? data.params : {};
      if (method === "ui/notifications/sandbox-proxy-ready") {
        post({ method: "ui/notifications/sandbox-resource-ready", params: { html } });
      } else if (method === "ui/initialize") {
        const hostContext = { theme: theme.get(), displayMode: "inline", platform: "web" };
        const hostInfo = { name: "toolkernel console", version: "1" };
        post({ id, result: { protocolVersion: "2026-01-26", hostInfo, hostCapabilities: {}, hostContext } });
      } else if (method === "ui/notifications/initialized") {
        post({ method: "ui/notifications/tool-input", params: { arguments: input } });
        post({ method: "ui/notifications/tool-result", params: result });
      } else if (method === "ui/notifications/size-changed") {
        if (typeof params.height === "number") setHeight(Math.min(TALLEST, Math.max(0, params.height)));
      } else if (method === "ui/message" && document.activeElement === frame.current) {
        const texts = [params.content]
          .flat()
          .map((block) => (isObject(block) && typeof block.text === "string" ? block.text : ""));
        draft.set(texts.join("\n").slice(0, 2000));
        post({ id, result: {} });
      } else if (method === "ping") post({ id, result: {} });
      else if (method && id !== undefined)
        post({ id, error: { code: -32601, message: "The console does not allow that." } });
    };
    addEventListener("message", hear);
    return () => removeEventListener("message", hear);
  }, [html, input, result]);
  return (
    <iframe
      ref={frame}
      class="widget"
      title={`The widget of ${name}`}
      sandbox="allow-scripts"
      src="console/widget.html"
      style={{ height: `${height}px` }}
    />
  );
}

/** A built-in widget is drawn from its `widget` event, and a source's own from the call's result. */
export function Widget({ agent, builtIn, ...shown }: Shown & { agent: string; builtIn: boolean }) {
  const page = usePage(agent, shown.name);
  return page && page.uri.startsWith("ui://toolkernel/") === builtIn ? <Frame html={page.html} {...shown} /> : null;
}
