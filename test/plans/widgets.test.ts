import { existsSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { chromium } from "playwright-core";
import { describe, expect, onTestFinished, test } from "vitest";
import { toAnthropic } from "../../src/faces/adapters/anthropic.ts";
import { CLIENTS, connect, startGateway, TOKEN } from "../support/gateway.ts";
import { openKernel, read } from "../support/kernel.ts";
import { available, root } from "../support/paths.ts";
import { restClient } from "../support/rest.ts";
import { NEXT, officeChat, revoke, STEPS } from "./office.ts";

const CHROMIUM = process.env.CHROMIUM ?? "/usr/bin/chromium";
const MARKUP = "<img src=x onerror=alert(1)>";
const ROWS = {
  results: [
    { id: "a1", name: MARKUP, done: true },
    { id: "b2", name: "Bo", done: false },
  ],
};
const operators = [
  ...["checklist", "picker", "table"].map((widget) => read(widget, () => ROWS, { widget })),
  read("confirmation", () => ({ title: "Refunded", amount: 5, to: MARKUP }), { widget: "confirmation" }),
];

test.each(CLIENTS)("the %s client gets a widget's page, and its view beside the result", async (kind) => {
  const client = await connect((await startGateway({ operators })).url, kind);
  const { resourceUri: uri } = (await client.listTools()).tools.find(({ name }) => name === "table")._meta.ui;
  expect((await client.listResources()).resources.map((resource) => resource.uri)).toContain(uri);
  expect((await client.readResource({ uri })).contents[0].mimeType).toBe("text/html;profile=mcp-app");
  const { content, _meta } = await client.call("table");
  expect(JSON.parse(content[0].text)).toEqual(ROWS);
  expect(_meta["toolkernel/widget"].columns).toEqual(["id", "name", "done"]);
});

test("over MCP, a repeat within a plan's step is a closed summary", async () => {
  const plans = { look: { description: "d", steps: ["Call `table`.", "Call `table` again."] } };
  const client = await connect((await startGateway({ operators, plans })).url, "v1");
  const view = async (page) => (await client.call("table", { page }))._meta["toolkernel/widget"];
  await client.call("look");
  expect((await view(1)).kind).toBe("table");
  expect(await view(2)).toMatchObject({ folded: true, title: "table: 2 of 2 calls succeeded" });
  await client.call(NEXT);
  expect((await view(3)).kind).toBe("table");
});

test("an upstream's widget passes through, over MCP and REST, and its app-only tool is kept from models", async () => {
  const sources = { maps: { command: process.execPath, args: [join(root, "test/fixtures/widget-server.js")] } };
  const { url, server, kernel } = await startGateway({ sources });
  const client = await connect(url, "v1");
  const uri = (await client.listTools()).tools.find(({ name }) => name === "maps_show")._meta.ui.resourceUri;
  expect((await client.readResource({ uri })).contents[0].text).toBe("<p>A map</p>");
  expect((await client.call("maps_show"))._meta.zoom).toBe(3);
  const { json } = await (await restClient(server.url)).as(TOKEN)("GET /v1/operators/maps_show/widget");
  expect(json).toEqual({ uri: "ui://maps/view", html: "<p>A map</p>" });
  expect(toAnthropic(kernel.agent("main")).tools.map(({ name }) => name)).not.toContain("maps_pan");
});

test("in chat a widget is shown once for a call, and repeats within a step fold into one summary", async () => {
  const script = [[["offboard"]], [["table"]], ["s1", "s2", "nowhere"].map(revoke), [[NEXT]], [revoke("s3")], "Done."];
  const config = { operators: [...operators, { access_revoke: { widget: "confirmation" } }] };
  const { chat } = await officeChat(script, { config, plan: { steps: [STEPS[1], STEPS[1]] } });
  const { events } = await chat.send("Ada is leaving.");
  expect(events.flatMap(({ type, text }) => (type === "widget" ? text : []))).toEqual([
    `table\n  id  ${"name".padEnd(MARKUP.length)}  done\n  a1  ${MARKUP}  true\n  b2  ${"Bo".padEnd(MARKUP.length)}  false`,
    "access_revoke: 2 of 3 calls succeeded\n  [x] s1\n  [x] s2\n  [ ] nowhere (failed)",
    "access_revoke\n  revoked:  s3",
  ]);
});

test("a misspelt widget is a load error", async () => {
  await expect(openKernel({ operators: { "*": { widget: "tabel" } } })).rejects.toThrow(/widget/);
});

describe.runIf(available("Chromium", existsSync(CHROMIUM)))("in the official MCP Apps host", () => {
  const HOST = `
    import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";
    window.heard = [];
    window.show = async (id, html, result) => {
      const frame = Object.assign(document.createElement("iframe"), { id, sandbox: "allow-scripts" });
      document.body.append(frame);
      const bridge = new AppBridge(null, { name: "host", version: "1" }, {});
      bridge.onmessage = async ({ content }) => (heard.push(content[0].text), {});
      bridge.oninitialized = () => bridge.sendToolInput({ arguments: {} }).then(() => bridge.sendToolResult(result));
      await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
      frame.srcdoc = html;
    };`;

  test("each widget draws its result as text, and a pick becomes the person's message", {
    timeout: 180_000,
  }, async () => {
    const client = await connect((await startGateway({ operators })).url, "v1");
    const { outputFiles } = await build({ stdin: { contents: HOST, resolveDir: root }, bundle: true, write: false });
    const browser = await chromium.launch({ executablePath: CHROMIUM });
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    await page.addScriptTag({ content: outputFiles[0].text });
    for (const { name } of operators) {
      const [{ text }] = (await client.readResource({ uri: `ui://toolkernel/${name}` })).contents;
      await page.evaluate((given) => window.show(...given), [name, text, await client.call(name)]);
      await page.frameLocator(`#${name}`).getByText(MARKUP).waitFor();
    }
    expect(await page.frameLocator("#checklist").locator(":checked").count()).toBe(1);
    await page.frameLocator("#picker").getByRole("button", { name: "Bo" }).click();
    await expect.poll(() => page.evaluate(() => window.heard), { timeout: 30_000 }).toEqual(['I pick "b2".']);
  });
});
