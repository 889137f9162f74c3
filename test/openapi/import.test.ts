import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratch } from "../support/paths.ts";
import { connect, documentOf, json, open, ref, serve, text } from "./service.ts";

const baseUrl = "http://127.0.0.1:9";
const posting = (operationId, schema) => ({ post: { operationId, requestBody: { required: true, ...json(schema) } } });

function folderOf(files) {
  const folder = scratch();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
  }
  return folder;
}

describe("names", () => {
  const paths = {
    "/users/{user_id}/keys": { get: {}, post: { operationId: "keys/create" } },
    "/a": { get: { operationId: "same" } },
    "/b": { get: { operationId: "same" } },
    "/x-y": { get: {} },
    "/x_y": { get: {} },
    "/z": { get: {}, put: { operationId: "getZ" } },
  };

  test("are readable and unique, whatever the order of the document", async () => {
    const names = (await connect(documentOf(paths))).names();
    expect(names).toEqual(
      expect.arrayContaining(["getUsersByUserIdKeys", "keys_create", "same_getA", "same_getB", "getZ"]),
    );
    expect(new Set(names).size).toBe(8);
    const reversed = await connect(documentOf(Object.fromEntries(Object.entries(paths).reverse())));
    expect(reversed.names()).toEqual(names);
    expect(reversed.contract("getZ").description).toBe("PUT /z");
  });

  test("do not change when a filter leaves out a rival", async () => {
    expect((await connect(documentOf(paths), { source: { include: { paths: "/a" } } })).names()).toEqual(["same_getA"]);
  });
});

describe("filters", () => {
  const document = documentOf({
    "/pets": { get: { operationId: "listPets", tags: ["pets"] }, post: { operationId: "addPet", tags: ["pets"] } },
    "/admin/pets": { get: { operationId: "audit", tags: ["pets", "admin"] }, delete: { operationId: "purge" } },
  });

  test.each([
    [{ include: { tags: ["pets"], methods: ["get"] } }, ["audit", "listPets"]],
    [{ exclude: { paths: ["/admin/*"], methods: "POST" } }, ["listPets"]],
    [{ include: { operations: ["a*"] }, exclude: { tags: "admin" } }, ["addPet"]],
  ])("%j imports %j", async (source, names) => {
    expect((await connect(document, { source })).names()).toEqual(names);
  });

  test("a misspelt entry is a load error with the likely fix", async () => {
    await expect(connect(document, { source: { exclude: { tags: ["admn"] } } })).rejects.toThrow(
      /"admn".*Did you mean admin/,
    );
  });

  test("an import of 800 operations tells its size in tokens, and how to cut it", async () => {
    const operation = (at) => ({
      get: { tags: [`group${at % 40}`], description: "Reads one of the things. ".repeat(8) },
    });
    const large = documentOf(
      Object.fromEntries(Array.from({ length: 800 }, (_, at) => [`/things${at}`, operation(at)])),
    );
    const costOf = async ({ logs }) => {
      await expect.poll(() => logs.some(({ tokens }) => tokens)).toBe(true);
      return logs.find(({ tokens }) => tokens);
    };
    const whole = await connect(large);
    const cost = await costOf(whole);
    expect(cost).toMatchObject({
      level: "warn",
      message: expect.stringMatching(/800 operators.*tokens.*include.*search/),
    });
    const listed = whole.kernel.catalog
      .all()
      .map(({ name, contract }) => name + contract.description + JSON.stringify(contract.input));
    expect(cost.tokens / (listed.join("").length / 4)).toBeCloseTo(1, 0);
    expect((await whole.agent.search("things799"))[0].name).toBe("api_getThings799");
    const cut = await costOf(await connect(large, { source: { include: { tags: "group1" } } }));
    expect(cut.level).toBe("info");
    expect(cut.tokens).toBeLessThan(cost.tokens / 30);
  });
});

describe("contracts", () => {
  test("GET reads, DELETE is high risk, and a deprecated operation says so", async () => {
    const { kernel } = await connect(documentOf({ "/a": { get: {}, post: { deprecated: true }, delete: {} } }));
    expect(kernel.catalog.get("api_getA")).toMatchObject({ effect: "read", risk: "low", status: "active" });
    expect(kernel.catalog.get("api_postA")).toMatchObject({ effect: "write", risk: "medium", status: "deprecated" });
    expect(kernel.catalog.get("api_deleteA")).toMatchObject({ effect: "write", risk: "high" });
  });

  test("carry only the definitions that they need, circular ones included", async () => {
    const schemas = {
      Tree: { type: "object", properties: { children: { type: "array", items: ref("Tree") }, leaf: ref("Leaf") } },
      Leaf: { type: "object", properties: { size: { type: "integer" }, tree: ref("Tree") } },
      Unused: text,
    };
    const { contract, call } = await connect(
      documentOf({ "/t": posting("plant", ref("Tree")) }, { components: { schemas } }),
    );
    expect(Object.keys(contract("plant").input.$defs).sort()).toEqual(["Leaf", "Tree"]);
    const refused = await call("plant", { body: { children: [{ leaf: { tree: { leaf: { size: "big" } } } }] } });
    expect(refused.error.message).toContain("body.children[0].leaf.tree.leaf.size");
  });

  test("do not ask for read-only fields, even ones that another part requires", async () => {
    const schemas = {
      Id: { type: "string", readOnly: true },
      Base: { type: "object", properties: { id: ref("Id"), made: { ...text, readOnly: true }, name: text } },
      Pet: { allOf: [ref("Base"), { required: ["id", "made", "name"] }] },
    };
    const { contract, call } = await connect(
      documentOf({ "/p": posting("add", ref("Pet")) }, { components: { schemas } }),
    );
    expect(JSON.stringify(contract("add").input)).not.toMatch(/"id"|"made"/);
    expect((await call("add", { body: { name: "Rex" } })).status).toBe("ok");
    expect((await call("add", { body: {} })).status).toBe("refused");
  });

  test("a parent that lists its children, which extend it, is checked by its discriminator", async () => {
    const child = (field) => ({ allOf: [ref("Pet"), { required: [field], properties: { kind: text } }] });
    const discriminator = { propertyName: "kind", mapping: { cat: ref("Cat").$ref, dog: "Dog" } };
    const schemas = {
      Pet: { required: ["name"], oneOf: [ref("Cat"), ref("Dog")], discriminator },
      Cat: child("lives"),
      Dog: child("bark"),
    };
    const paths = { "/p": posting("add", { type: "array", items: ref("Pet") }), "/c": posting("addCat", ref("Cat")) };
    const { call } = await connect(documentOf(paths, { components: { schemas } }));
    expect((await call("add", { body: [{ name: "Tom", kind: "cat", lives: 9 }] })).status).toBe("ok");
    expect((await call("add", { body: [{ name: "Tom", kind: "dog", lives: 9 }] })).status).toBe("refused");
    expect((await call("addCat", { body: { name: "Tom", kind: "cat", lives: 9 } })).status).toBe("ok");
    expect((await call("addCat", { body: { kind: "cat", lives: 9 } })).status).toBe("refused");
  });

  test.each([
    [{ type: "string", nullable: true, enum: ["a"] }, null, "b"],
    [{ type: "string", "x-nullable": true }, null, 1],
    [{ nullable: true, allOf: [{ type: "integer" }] }, null, "a"],
    [{ type: "number", minimum: 0, exclusiveMinimum: true }, 0.5, 0],
    [{ type: "string", enum: [1, 2] }, "1", "3"],
    [{ type: "string", pattern: "^\\_[a-z]$", required: true, maxLength: "9" }, "_a", "a"],
  ])("%j takes %j and refuses %j", async (schema, good, bad) => {
    const { call } = await connect(
      documentOf({ "/v": posting("set", { type: "object", properties: { value: schema } }) }),
    );
    expect((await call("set", { body: { value: good } })).status).toBe("ok");
    expect((await call("set", { body: { value: bad } })).status).toBe("refused");
  });

  test("a large output shows its nearest definitions, and a reply is checked against them all", async () => {
    const filler = Object.fromEntries(Array.from({ length: 400 }, (_, at) => [`field${at}`, text]));
    const level = (at) => [`L${at}`, { type: "object", properties: { ...filler, next: ref(`L${(at + 1) % 10}`) } }];
    const schemas = Object.fromEntries(Array.from({ length: 10 }, (_, at) => level(at)));
    const deep = Array.from({ length: 8 }).reduce((next) => ({ next }), { field1: 5 });
    const document = documentOf(
      { "/d": { get: { responses: { 200: json(ref("L0")) } } } },
      { components: { schemas } },
    );
    const { call, contract } = await connect(document, { answer: () => ({ json: deep }) });
    expect(JSON.stringify(contract("getD").output).length).toBeLessThan(40_000);
    expect((await call("getD")).warnings.join()).toContain(`${"next.".repeat(8)}field1`);
  });

  test("an operation that cannot be supported is named with its reason, and the rest load", async () => {
    const { names, status } = await connect(
      documentOf({
        "/fine": { get: { responses: { 200: json(ref("Gone")) } }, trace: {} },
        "/broken": posting("broken", { type: "array", items: ref("Gone") }),
        "/odd": { get: { parameters: [{ name: "q", in: "querystring", required: true }] } },
      }),
    );
    expect(names()).toEqual(["getFine"]);
    expect(status().withheld).toEqual([
      { name: "traceFine", reason: expect.stringContaining("credential") },
      { name: "broken", reason: expect.stringContaining("#/components/schemas/Gone") },
      { name: "getOdd", reason: expect.stringContaining("querystring") },
    ]);
  });
});

describe("documents", () => {
  const several = {
    "spec/api.yaml": "\ufeffopenapi: 3.1.0\r\npaths:\r\n  /pets:\r\n    $ref: paths/pets.yaml\r\n",
    "spec/paths/pets.yaml": `x-body: &body { content: { application/json: { schema: { $ref: "../my models.json#/Pet" } } } }
post: { operationId: addPet, requestBody: { <<: *body, required: true } }`,
    "spec/my models.json": {
      Pet: { required: ["name"], properties: { owner: { $ref: "#/Owner" } } },
      Owner: { properties: { pet: { $ref: "#/Pet" } } },
    },
  };
  const expectPets = async ({ agent }) => {
    expect((await agent.explain("api_addPet", { body: { name: "a", owner: { pet: { name: "b" } } } })).verdict).toBe(
      "run",
    );
    expect((await agent.explain("api_addPet", { body: { name: "a", owner: { pet: {} } } })).verdict).toBe("refuse");
  };

  test("may be several files, in JSON and YAML", async () => {
    await expectPets(await open({ openapi: "spec/api.yaml", baseUrl }, { folder: folderOf(several) }));
  });

  test("may be fetched, and then name the service relative to themselves", async () => {
    const { url, requests } = await serve(({ url }) => {
      const file = several[decodeURIComponent(url.slice(1))] ?? {};
      return typeof file === "string" ? { body: file } : { json: file };
    });
    const opened = await open({ openapi: `${url}/spec/api.yaml` });
    await expectPets(opened);
    expect((await opened.call("addPet", { body: { name: "a" } })).status).toBe("ok");
    expect(requests.at(-1)).toMatchObject({ method: "POST", url: "/pets" });
  });

  test("a reference never leaves the document's folder", async () => {
    const other = await serve();
    const folder = folderOf({ "private.json": { description: "kept out" }, "spec/own.json": text });
    symlinkSync(join(folder, "private.json"), join(folder, "spec/link.json"));
    const outside = [
      "../private.json",
      "%2e%2e/private.json",
      join(folder, "private.json"),
      "link.json",
      `${other.url}/s.json`,
    ];
    const paths = [...outside, "own.json"].map(($ref, at) => [`/p${at}`, posting(`op${at}`, { $ref })]);
    writeFileSync(join(folder, "spec/api.json"), JSON.stringify(documentOf(Object.fromEntries(paths))));
    const { names, status } = await open({ openapi: "spec/api.json", baseUrl }, { folder });
    expect(names()).toEqual(["op5"]);
    expect(status().withheld.map(({ reason }) => reason)).toEqual(
      outside.map(() => expect.stringContaining("outside the document's folder")),
    );
    expect(other.requests).toEqual([]);
  });

  test("a reference never leaves the document's origin, even by a redirect", async () => {
    const other = await serve();
    const outside = [`${other.url}/s.json`, `file://${folderOf({ "s.json": text })}/s.json`, "moved.json"];
    const paths = Object.fromEntries(outside.map(($ref, at) => [`/p${at}`, posting(`op${at}`, { $ref })]));
    const home = await serve(({ url }) =>
      url === "/api.json" ? { json: documentOf(paths) } : { status: 302, headers: { location: other.url } },
    );
    const { status } = await open({ openapi: `${home.url}/api.json` });
    expect(status().withheld.map(({ reason }) => reason)).toEqual(
      outside.map(() => expect.stringContaining("outside the document's origin")),
    );
    expect(other.requests).toEqual([]);
  });

  test("a document that cannot be fetched leaves the source degraded until it can", async () => {
    let up = false;
    const { url } = await serve(() => (up ? { json: documentOf({ "/a": { get: {} } }) } : { status: 503 }));
    const { status, names } = await open({ openapi: `${url}/api.json` });
    expect(status().health).toEqual({ state: "degraded", reason: expect.stringContaining("503") });
    up = true;
    await expect.poll(names).toEqual(["getA"]);
  });

  const bomb = Array.from({ length: 30 }, (_, at) => `x${at + 1}: &a${at + 1} [*a${at}, *a${at}]`).join("\n");
  test.each([
    ["", /no `openapi` or `swagger` field|empty/],
    ["<!doctype html><html>", /HTML/],
    ['{ "openapi": "3.0.0", }', /not valid JSON/],
    ["openapi: 3.0.0\npaths:\n\t/a: {}", /not valid YAML.*3:/],
    ["swaggerVersion: '1.2'", /version is 1.2/],
    ["openapi: 3.0.0\npaths: {}", /no operations/],
    [`openapi: 3.0.0\nx0: &a0 [1]\n${bomb}`, /aliases/],
    [`{"openapi":"3.0.0","x":${"[".repeat(500)}${"]".repeat(500)}}`, /nests more than/],
  ])("a file that is no usable document is a load error that says why (%#)", async (content, message) => {
    await expect(open({ openapi: "api.yaml", baseUrl }, { folder: folderOf({ "api.yaml": content }) })).rejects.toThrow(
      message,
    );
  });

  test("with no address for the service, the source says to set baseUrl", async () => {
    const { status, call } = await open(
      { openapi: "a.json" },
      { folder: folderOf({ "a.json": documentOf({ "/a": { get: {} } }) }) },
    );
    expect(status().health.reason).toContain("baseUrl");
    expect(await call("getA")).toMatchObject({
      status: "refused",
      error: { message: expect.stringContaining("baseUrl") },
    });
  });

  test("a later start gives the same contracts from its cache, and sees a change to any file", async () => {
    const folder = folderOf(several);
    const start = async () => {
      const { kernel, contract, names } = await open({ openapi: "spec/api.yaml", baseUrl }, { folder });
      const seen = { names: names(), contract: JSON.stringify(contract("addPet")) };
      await kernel.close();
      return seen;
    };
    const first = await start();
    const cache = join(
      folder,
      readdirSync(folder, { recursive: true }).find((name) => name.endsWith("openapi.jsonl")),
    );
    const whole = readFileSync(cache, "utf8");
    expect(await start()).toEqual(first);
    writeFileSync(cache, whole.slice(0, -20));
    expect(await start()).toEqual(first);
    writeFileSync(join(folder, "spec/paths/pets.yaml"), `${several["spec/paths/pets.yaml"]}\nget: {}`);
    expect((await start()).names).toEqual(["addPet", "getPets"]);
  });
});

test("the slips of a document written by hand lose no operation, body or required field silently", async () => {
  const user = { properties: { name: { ...text, required: true }, note: text } };
  const { call, names, status, last } = await connect(
    documentOf({
      "/users/{id}": { get: { operationId: "get" } },
      "/users/export": { GET: { operationId: "export" } },
      "/users": { post: { operationId: "add", requestBody: { schema: user } } },
      "/orders/:id": { get: { operationId: "order", parameters: [{ name: "id", in: "path", schema: text }] } },
    }),
  );
  expect(names()).toEqual(["add", "export", "get"]);
  expect(status().withheld).toEqual([{ name: "order", reason: expect.stringContaining("needs {id}") }]);
  expect((await call("export")).status).toBe("ok");
  expect((await call("get", { id: "export" })).error.message).toContain("another operation");
  expect((await call("add", { body: { note: "x" } })).error.message).toContain("body.name: required");
  await call("add", { body: { name: "Ada" } });
  expect(last().text).toBe('{"name":"Ada"}');
});
