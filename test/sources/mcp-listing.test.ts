import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { describe, expect, test } from "vitest";
import { validatorFor } from "../../src/core/contract/validate.ts";
import { publicData, scratch } from "../support/paths.ts";
import { scripted } from "../support/servers.ts";
import { withSources } from "../support/sources.ts";

const tool = (name, inputSchema = { type: "object" }, more = {}) => ({
  name,
  description: "A tool.",
  inputSchema,
  ...more,
});
const numbered = (count) => Array.from({ length: count }, (_, n) => tool(`t${n}`));
const serving = (...tools) => withSources({ s: scripted({ tools }) });

describe("listing", () => {
  test("every page is read, however many there are", async () => {
    const { names } = await withSources({ s: scripted({ tools: numbered(200), pageSize: 2 }) });
    expect(names()).toHaveLength(200);
  });

  test("a cursor that comes round again ends the list, and no tool is listed twice", async () => {
    const { names, status } = await withSources({ s: scripted({ tools: numbered(9), pageSize: 3, loop: true }) });
    expect(names()).toHaveLength(9);
    expect(status()).toMatchObject({ health: { state: "up" }, withheld: [] });
  });

  test("a source that is down or slow at the start is degraded and keeps trying, while the others serve", async () => {
    const flag = join(scratch(), "down");
    writeFileSync(flag, "");
    const { status, data, until } = await withSources({
      good: scripted(),
      down: scripted({ failWhile: flag }, { startTimeout: "1m" }),
      missing: { command: "no-such-program --flag" },
      silent: scripted({ startMs: 100_000 }, { startTimeout: "50ms" }),
      slow: scripted({ startMs: 300 }, { startTimeout: "50ms" }),
    });
    expect(await data("good_echo", { n: 1 })).toEqual({ n: 1 });
    expect(status("silent").health).toEqual({
      state: "degraded",
      reason: expect.stringContaining("not ready after 50ms"),
    });
    expect(status("down").health.reason).toMatch(/exited with code 1.*cannot open the database/s);
    expect(status("missing").health.reason).toContain("was not found (its arguments belong in args)");
    rmSync(flag);
    await until("up", "down");
    await until("up", "slow");
    expect(await data("down_echo", { n: 2 })).toEqual({ n: 2 });
  });

  test("a server that allows nothing before initialize is sent nothing before it", async () => {
    const { data } = await withSources({ s: scripted({ strict: true }) });
    const { received } = await data("s_about");
    expect(received.map(({ method }) => method)).toEqual([
      "initialize",
      "notifications/initialized",
      "tools/list",
      "tools/call",
    ]);
  });

  test("after list_changed the tools are fetched again, and agents are told", async () => {
    const { ada, data, names } = await withSources({ s: scripted() });
    let told = 0;
    ada.onListChanged(() => told++);
    await data("s_relist", { tools: [tool("added")] });
    await expect.poll(names).toContain("s_added");
    expect(told).toBeGreaterThan(0);
    await data("s_relist", { tools: [] });
    await expect.poll(() => ada.describe("s_added")).toBeUndefined();
  });

  test("a tool that comes back from list_changed with a breaking change is held", async () => {
    const { kernel, ada, data, names } = await withSources({ s: scripted() });
    await data("s_relist", { tools: [tool("added")] });
    await expect.poll(names).toContain("s_added");
    await data("s_relist", { tools: [tool("added", { type: "object", properties: { id: {} }, required: ["id"] })] });
    await expect.poll(() => kernel.catalog.get("s_added").held).toBeTruthy();
    expect((await ada.call("s_added", { id: 1 })).status).toBe("refused");
  });

  test("a flood of list_changed is answered with few listings", async () => {
    const { data, names } = await withSources({ s: scripted() });
    await data("s_notify", { method: "notifications/tools/list_changed", times: 2000 });
    await data("s_relist", { tools: [tool("last")] });
    await expect.poll(names).toContain("s_last");
    expect((await data("s_about")).received.filter(({ method }) => method === "tools/list").length).toBeLessThan(50);
  });

  test("title, icons and _meta are kept", async () => {
    const extras = {
      title: "Chart",
      icons: [{ src: "data:image/png;base64,AA==" }],
      _meta: { ui: { resourceUri: "ui://chart" } },
    };
    const { kernel } = await serving(tool("chart", undefined, extras));
    expect(kernel.catalog.get("s_chart").contract.extras).toEqual(extras);
  });
});

describe("schemas", () => {
  test("oneOf, anyOf, $ref and $defs at the root survive, and are enforced", async () => {
    const $defs = { id: { type: "object", properties: { id: { type: "integer" } }, required: ["id"] } };
    const either = [{ $ref: "#/$defs/id" }, { required: ["name"] }];
    const schemas = {
      one: { $defs, oneOf: either },
      any: { $defs, anyOf: either },
      ref: { $defs, $ref: "#/$defs/id" },
    };
    const { kernel, ada, data } = await serving(...Object.entries(schemas).map(([name, schema]) => tool(name, schema)));
    for (const [name, schema] of Object.entries(schemas)) {
      expect(kernel.catalog.get(`s_${name}`).contract.input).toMatchObject(schema);
      expect(await data(`s_${name}`, { id: 1 })).toEqual({ id: 1 });
      expect((await ada.call(`s_${name}`, { id: "x" })).error.code).toBe("invalid_input");
    }
  });

  test.each([
    ["http://json-schema.org/draft-04/schema#", { minimum: 0, exclusiveMinimum: true }, 1, 0],
    [
      "http://json-schema.org/draft-07/schema#",
      { items: [{ type: "string" }], additionalItems: false },
      ["a"],
      ["a", "b"],
    ],
    ["https://json-schema.org/draft/2019-09/schema", { dependentRequired: { a: ["b"] } }, { a: 1, b: 2 }, { a: 1 }],
  ])("a schema that names %s is validated by that draft", async ($schema, value, good, bad) => {
    const { ada } = await serving(tool("t", { $schema, type: "object", properties: { value } }));
    expect((await ada.call("s_t", { value: good })).status).toBe("ok");
    expect((await ada.call("s_t", { value: bad })).error.code).toBe("invalid_input");
  });

  test("a broken tool is repaired or withheld with its reason, and the others load", async () => {
    const { names, status } = await serving(
      tool("nulls", null, { annotations: null, outputSchema: null, title: null, description: null }),
      tool("dangling", { type: "object", properties: { a: { $ref: "#/$defs/gone" } } }),
      tool("text", "a string"),
      { description: "No name." },
      null,
      tool("fine"),
    );
    expect(names()).toEqual(["s_fine", "s_nulls"]);
    expect(status().withheld.map(({ reason }) => reason)).toEqual([
      expect.stringContaining("#/$defs/gone"),
      expect.stringContaining("not an object"),
      "it has no name",
    ]);
  });

  test("a tool's own error reaches the caller, though it does not fit the output schema", async () => {
    const outputSchema = { type: "object", properties: { total: { type: "number" } }, required: ["total"] };
    const { ada } = await withSources({
      s: scripted({ tools: [tool("reply", undefined, { outputSchema })] }, { strict: true }),
    });
    const content = [{ type: "text", text: "No such invoice." }];
    expect(await ada.call("s_reply", { result: { isError: true, content } })).toMatchObject({
      status: "failed",
      error: { code: "tool_error", message: expect.stringContaining("No such invoice.") },
      content,
    });
  });
});

test("names are portable, unique and the same at every start, and the server is called by its own", async () => {
  const long = "x".repeat(70);
  const tools = ["files.read", "ns:get", `${long}a`, `${long}b`].map((name) => tool(name));
  const first = await serving(tool("about"), ...tools);
  expect(new Set(first.names()).size).toBe(5);
  for (const name of first.names()) expect(name).toMatch(/^[A-Za-z0-9_-]{1,64}$/);
  expect((await serving(...tools.toReversed(), tool("about"))).names()).toEqual(first.names());
  await first.data("s_ns_get");
  expect((await first.data("s_about")).received.at(-2).params.name).toBe("ns:get");
});

const catalogs = publicData("mcp-catalogs");

test.skipIf(!catalogs)("the tools of 77 real servers load with their schemas intact, or are withheld", async () => {
  const tools = readdirSync(catalogs).flatMap((file, n) =>
    JSON.parse(readFileSync(join(catalogs, file), "utf8")).tools.map((each) => ({
      ...each,
      name: `${n}-${each.name}`,
    })),
  );
  const script = join(scratch(), "script.json");
  writeFileSync(script, JSON.stringify({ tools, pageSize: 50 }));
  const { kernel, status } = await withSources({ s: scripted(script) });
  const listed = new Map(kernel.catalog.all().map(({ tool, contract }) => [tool, contract]));
  const withheld = tools.filter(({ name }) => !listed.has(name));
  const mended = [];
  for (const { name, inputSchema, outputSchema } of tools.filter(({ name }) => listed.has(name))) {
    const { input, output } = listed.get(name);
    for (const schema of [input, output ?? true]) expect(() => validatorFor(schema)({}), name).not.toThrow();
    if (!isDeepStrictEqual([input, output], [{ type: "object", ...inputSchema }, outputSchema ?? undefined]))
      mended.push(name);
  }
  expect(tools).toHaveLength(713);
  expect(status().withheld).toHaveLength(withheld.length);
  expect(withheld.length + mended.length).toBeLessThanOrEqual(3);
});
