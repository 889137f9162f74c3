import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import fc from "fast-check";
import { expect, test } from "vitest";
import { scratch } from "../../../test/support/paths.ts";
import { ConfigError } from "../../core/failure.ts";
import { openApiSettings } from "./settings.ts";
import { openOpenApiSource } from "./source.ts";

const pet = { $ref: "#/components/schemas/Pet" };
const sample = JSON.stringify({
  openapi: "3.0.3",
  servers: [{ url: "http://{host}/v1", variables: { host: { default: "127.0.0.1:9" } } }],
  security: [{ key: [] }],
  paths: {
    "/pets/{id}": {
      parameters: [{ $ref: "#/components/parameters/id" }],
      put: {
        operationId: "putPet",
        tags: ["pets"],
        parameters: [{ name: "q", in: "query", style: "form", schema: { type: "array", items: { enum: ["a"] } } }],
        requestBody: {
          content: { "application/json": { schema: pet }, "multipart/form-data": { encoding: { a: {} } } },
        },
        responses: { 200: { content: { "application/json": { schema: pet } } } },
      },
    },
  },
  components: {
    parameters: { id: { name: "id", in: "path", required: true, schema: { type: "integer", minimum: 1 } } },
    securitySchemes: { key: { type: "apiKey", in: "header", name: "key" } },
    schemas: {
      Pet: { required: ["name"], properties: { name: { pattern: "^a" }, friend: pet }, oneOf: [{ allOf: [pet] }] },
    },
  },
});
const placesIn = (node) =>
  typeof node === "object" ? Object.keys(node).flatMap((key) => [[node, key], ...placesIn(node[key])]) : [];

test("whatever is wrong in a document, it is refused with a reason or gives valid contracts", async () => {
  const folder = scratch();
  const ajv = new Ajv2020({ strict: false });
  const garbage = fc.constantFrom(
    null,
    0,
    -1,
    true,
    "",
    "(",
    "#/nowhere",
    "#",
    [],
    [null],
    [[]],
    {},
    { $ref: "#/components/parameters/id" },
    { $ref: "gone.json" },
  );
  let checked = 0;
  const property = fc.asyncProperty(
    fc.array(fc.tuple(fc.noBias(fc.nat()), garbage), { minLength: 1, maxLength: 3 }),
    async (changes) => {
      const document = JSON.parse(sample);
      const places = placesIn(document);
      for (const [at, value] of changes) {
        const [holder, key] = places[at % places.length];
        holder[key] = structuredClone(value);
      }
      writeFileSync(join(folder, "api.json"), JSON.stringify(document));
      let offered = [];
      const source = openOpenApiSource(openApiSettings.parse({ openapi: "api.json", baseUrl: "http://127.0.0.1:9" }), {
        folder,
        cacheFolder: folder,
        log: { info() {}, debug: (message) => expect.fail(message) },
        credentials: { connect() {} },
        offer(operators) {
          offered = operators;
        },
        dependOn() {},
        setHealth: (health) => expect(health).toEqual({ state: "up" }),
      });
      await source.start().catch((error) => expect(error).toBeInstanceOf(ConfigError));
      for (const { contract } of offered) {
        for (const schema of [contract.input, contract.output ?? {}]) expect(ajv.validateSchema(schema)).toBe(true);
        checked++;
      }
      await source.close();
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 600 });
  expect(checked).toBeGreaterThan(300);
});
