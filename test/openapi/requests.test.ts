import { describe, expect, test } from "vitest";
import { parseJson } from "../../src/core/json.ts";
import { connect, documentOf, json, open, serve, text } from "./service.ts";

const list = ["blue", "black", "brown"];
const object = { R: 100, G: 200, B: 150 };
const inPath = (name, more = {}) => ({ name, in: "path", required: true, schema: text, ...more });
const sending = (content) => documentOf({ "/b": { post: { operationId: "send", requestBody: { content } } } });
const partsOf = ({ bytes, headers }) =>
  new Response(bytes, { headers: { "content-type": headers["content-type"] } }).formData();

describe("parameters", () => {
  // The values are those of the specification's own table.
  test.each([
    ["path", "simple", false, "blue", "blue,black,brown", "R,100,G,200,B,150"],
    ["path", "simple", true, "blue", "blue,black,brown", "R=100,G=200,B=150"],
    ["path", "label", false, ".blue", ".blue,black,brown", ".R,100,G,200,B,150"],
    ["path", "label", true, ".blue", ".blue.black.brown", ".R=100.G=200.B=150"],
    ["path", "matrix", false, ";color=blue", ";color=blue,black,brown", ";color=R,100,G,200,B,150"],
    ["path", "matrix", true, ";color=blue", ";color=blue;color=black;color=brown", ";R=100;G=200;B=150"],
    ["query", "form", false, "color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"],
    ["query", undefined, undefined, "color=blue", "color=blue&color=black&color=brown", "R=100&G=200&B=150"],
    ["query", "spaceDelimited", false, "color=blue", "color=blue%20black%20brown", "color=R%20100%20G%20200%20B%20150"],
    ["query", "pipeDelimited", false, "color=blue", "color=blue%7Cblack%7Cbrown", "color=R%7C100%7CG%7C200%7CB%7C150"],
    ["header", undefined, undefined, "blue", "blue,black,brown", "R,100,G,200,B,150"],
    ["header", "simple", true, "blue", "blue,black,brown", "R=100,G=200,B=150"],
    ["cookie", "form", false, "color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"],
    ["cookie", undefined, undefined, "color=blue", "color=blue; color=black; color=brown", "R=100; G=200; B=150"],
  ])("in the %s, with style %s and explode %s", async (place, style, explode, ...expected) => {
    const get = { operationId: "get", parameters: [{ name: "color", in: place, style, explode, schema: {} }] };
    const { call, requests } = await connect(documentOf({ [place === "path" ? "/c/{color}" : "/c"]: { get } }));
    for (const color of ["blue", list, object]) await call("get", { color });
    expect(requests.map(({ url, headers }) => headers.color ?? headers.cookie ?? url.slice(3))).toEqual(expected);
  });

  test("deepObject nests, JSON content is JSON, and no value adds a parameter", async () => {
    const parameters = [
      { name: "f", in: "query", style: "deepObject", schema: { type: "object" } },
      { name: "j", in: "query", ...json({}) },
      { name: "r", in: "query", allowReserved: true, schema: text },
    ];
    const { call, last } = await connect(documentOf({ "/s": { get: { parameters } } }));
    await call("getS", { f: { made: { gt: 1 }, items: [{ id: "é&x=1" }] }, j: { a: [1] }, r: "a/b:c&admin=1#" });
    expect([...new URLSearchParams(last().url.slice(3))]).toEqual([
      ["f[made][gt]", "1"],
      ["f[items][0][id]", "é&x=1"],
      ["j", '{"a":[1]}'],
      ["r", "a/b:c&admin=1#"],
    ]);
    expect(last().url).toContain("r=a/b:c%26");
    expect((await call("getS", { f: { "made][gt": 1 } })).status).toBe("refused");
  });

  test("Swagger 2.0 lists follow collectionFormat, under the document's basePath", async () => {
    const { url, requests } = await serve(({ url }) => ({ json: url === "/swagger.json" ? document : {} }));
    const of = (name, collectionFormat) => ({ name, in: "query", type: "array", items: text, collectionFormat });
    const parameters = [of("c"), of("m", "multi"), of("s", "ssv"), of("t", "tsv"), of("p", "pipes")];
    const document = { swagger: "2.0", basePath: "/v2", paths: { "/s": { get: { parameters } } } };
    const two = ["a", "b"];
    await (await open({ openapi: `${url}/swagger.json` })).call("getS", { c: two, m: two, s: two, t: two, p: two });
    expect(requests.at(-1).url).toBe("/v2/s?c=a,b&m=a&m=b&s=a%20b&t=a%09b&p=a%7Cb");
  });

  test("parameters that share a name are told apart by their place", async () => {
    const parameters = [
      inPath("id"),
      { name: "id", in: "query", schema: text },
      { name: "body", in: "query", schema: text },
    ];
    const { call, last } = await connect(documentOf({ "/a/{id}": { parameters, put: { requestBody: json({}) } } }));
    await call("putAById", { id: "1", id_query: "2", body_query: "3", body: 4 });
    expect(last()).toMatchObject({ url: "/a/1?id=2&body=3", text: "4" });
  });

  test("a delete whose filter is an empty list is refused, not sent without it", async () => {
    const parameters = [{ name: "ids", in: "query", schema: { type: "array" } }];
    const { call, requests } = await connect(documentOf({ "/a": { delete: { parameters } } }));
    expect((await call("deleteA", { ids: [] })).status).toBe("refused");
    expect(requests).toEqual([]);
  });
});

describe("the route", () => {
  const document = documentOf({
    "/users/{id}": { get: { operationId: "user", parameters: [inPath("id")] } },
    "/users/export": { get: { operationId: "export" } },
    "/users/{id}/keys": { get: { operationId: "keys" } },
    "/users/{id}.{format}": { get: { operationId: "formatted" } },
    "/files/{filepath}": { get: { operationId: "file" } },
    "/files/{owner}/audit": { get: { operationId: "audit" } },
  });

  test.each([
    "../admin",
    "..",
    ".",
    "a/b",
    "1/keys",
    "..\\admin",
    "%2e%2e",
    "%2e%2e%2fadmin",
    "..;",
    "",
    "export",
    "EXPORT",
    "1.csv",
  ])("a path value of %j is refused, and nothing is sent", async (id) => {
    const { call, requests } = await connect(document, { source: { exclude: { operations: "export" } } });
    expect(await call("user", { id })).toMatchObject({ status: "refused", error: { code: "invalid_input" } });
    expect(requests).toEqual([]);
  });

  test("any other value stays inside its segment", async () => {
    const { call, requests } = await connect(document);
    for (const id of ["a?admin=1#x", "@host:80", "a b;c", "ü%"]) await call("user", { id });
    expect(requests.map(({ url }) => url.slice(7))).toEqual([
      "a%3Fadmin%3D1%23x",
      "%40host%3A80",
      "a%20b%3Bc",
      "%C3%BC%25",
    ]);
  });

  test("a value that may hold slashes still cannot climb, or reach another operation", async () => {
    const { call, requests } = await connect(document, { source: { allowSlashes: ["id"] } });
    await call("file", { filepath: "docs/a b.md" });
    await call("user", { id: "group/project" });
    for (const filepath of ["docs/../../admin", "me/audit", "me//audit/", "/"])
      expect((await call("file", { filepath })).status).toBe("refused");
    for (const id of ["1/keys", "../admin"]) expect((await call("user", { id })).status).toBe("refused");
    expect(requests.map(({ url }) => url)).toEqual(["/files/docs/a%20b.md", "/users/group%2Fproject"]);
  });
});

describe("bodies", () => {
  test("a form follows each field's encoding", async () => {
    const tags = { anyOf: [{ type: "array" }, { enum: [""] }] };
    const encoding = { meta: { style: "deepObject" }, tags: { style: "deepObject" }, ids: { explode: false } };
    const { call, last } = await connect(
      sending({ "application/x-www-form-urlencoded": { schema: { properties: { tags } }, encoding } }),
    );
    await call("send", {
      body: { name: "a b&c", meta: { k: { n: 1 } }, ids: [1, 2], each: ["x", "y"], whole: { a: 1 }, tags: [] },
    });
    expect(last().headers["content-type"]).toBe("application/x-www-form-urlencoded");
    expect([...new URLSearchParams(last().text)].map((pair) => pair.join("="))).toEqual([
      "name=a b&c",
      "meta[k][n]=1",
      "ids=1,2",
      "each=x",
      "each=y",
      'whole={"a":1}',
      "tags=",
    ]);
  });

  test("multipart carries files, text and JSON, and a file name stays a name", async () => {
    const binary = { type: "string", format: "binary" };
    const schema = { type: "object", properties: { photo: binary, more: { type: "array", items: binary } } };
    const { call, last } = await connect(
      sending({ "multipart/form-data": { schema, encoding: { photo: { contentType: "image/png" } } } }),
    );
    const photo = { base64: "AP8NCg==", filename: 'a"\r\nX: y.png' };
    await call("send", { body: { photo, more: ["/etc/hostname", { text: "é" }], note: "hi", meta: { a: 1 } } });
    const parts = await partsOf(last());
    expect([...new Uint8Array(await parts.get("photo").arrayBuffer())]).toEqual([0, 255, 13, 10]);
    expect(parts.get("photo").type).toBe("image/png");
    expect(last().text).not.toContain("\r\nX: y");
    expect(await Promise.all(parts.getAll("more").map((file) => file.text()))).toEqual(["/etc/hostname", "é"]);
    expect([parts.get("note"), parts.get("meta")]).toEqual(["hi", '{"a":1}']);
    expect((await call("send", { body: { photo: { base64: "not base64!" } } })).status).toBe("refused");
  });

  test("Swagger 2.0 form fields and files are the body", async () => {
    const parameters = [
      { name: "file", in: "formData", type: "file", required: true },
      { name: "n", in: "formData", type: "integer" },
    ];
    const { call, last } = await connect({ swagger: "2.0", paths: { "/u": { post: { parameters } } } });
    await call("postU", { body: { file: "abc", n: 2 } });
    const parts = await partsOf(last());
    expect([await parts.get("file").text(), parts.get("n")]).toEqual(["abc", "2"]);
  });

  test.each([
    ["text/plain", text, "héllo", "héllo"],
    ["application/xml", { type: "object", properties: { a: text } }, "<a/>", "<a/>"],
    ["application/octet-stream", undefined, { base64: "AP8=" }, Buffer.from([0, 255])],
    ["application/vnd.api+json", {}, { a: null }, '{"a":null}'],
  ])("%s is sent as it is", async (type, schema, body, bytes) => {
    const { call, last } = await connect(sending({ [type]: { schema } }));
    await call("send", { body });
    expect([last().headers["content-type"], last().bytes]).toEqual([type, Buffer.from(bytes)]);
  });

  test("of several media types, the body's shape or the caller decides", async () => {
    const patch = { schema: { type: "object" } };
    const types = [
      "application/json-patch+json",
      "application/merge-patch+json",
      "application/strategic-merge-patch+json",
    ];
    const upload = { schema: { type: "object", properties: { file: { type: "string", format: "binary" } } } };
    const { call, requests } = await connect(
      sending({ ...Object.fromEntries(types.map((type) => [type, patch])), "multipart/form-data": upload }),
    );
    await call("send", { body: [{ op: "remove", path: "/a" }] });
    await call("send", { body: { a: 1 } });
    await call("send", { body: { a: 2 }, contentType: types[2] });
    await call("send", { body: { file: "x" } });
    expect(requests.map(({ headers }) => headers["content-type"].split(";")[0])).toEqual([
      ...types,
      "multipart/form-data",
    ]);
    expect((await call("send", { body: { a: 1 }, contentType: types[0] })).status).toBe("refused");
  });

  test("a 64-bit integer keeps every digit both ways, as a number or as its digits", async () => {
    const long = { type: "integer", format: "int64" };
    const schema = { type: "object", properties: { ids: { type: "array", items: long }, label: text } };
    const put = {
      parameters: [inPath("id", { schema: long })],
      requestBody: json(schema),
      responses: { 200: json(schema) },
    };
    const answer = ({ text }) => ({ body: text, headers: { "content-type": "application/json" } });
    const { call, last } = await connect(documentOf({ "/n/{id}": { put } }), { answer });
    const wire = '{"ids":[9007199254740993,-9223372036854775808],"label":"9007199254740993"}';
    const first = await call("putNById", parseJson(`{"id":9223372036854775807,"body":${wire}}`));
    expect(last()).toMatchObject({ url: "/n/9223372036854775807", text: wire });
    expect(first.warnings).toBeUndefined();
    await call("putNById", { id: "9007199254740993", body: JSON.parse(JSON.stringify(first.data)) });
    expect(last()).toMatchObject({ url: "/n/9007199254740993", text: wire });
    expect((await call("putNById", { id: "7" })).status).toBe("refused");
  });
});
