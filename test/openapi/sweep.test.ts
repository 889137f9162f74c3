// Every operation of ten published documents is called twice, with its least input and with its fullest, and an
// independent validator judges what arrives.

import { join } from "node:path";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { exampleOf } from "../../src/core/contract/example.ts";
import { publicData } from "../support/paths.ts";
import { open } from "./service.ts";
import { readDocument, startValidator } from "./validator.ts";

const folder = publicData("openapi");
const OPERATIONS = {
  "stripe.yaml": 468,
  "kubernetes.json": 1123,
  "discord.json": 242,
  "gitea.json": 309,
  "ory-kratos.json": 60,
  "supabase-auth.yaml": 59,
  "petstore-3.0.yaml": 19,
  "petstore-2.0.json": 20,
  "readme-parameter-styles.json": 25,
  "readme-circular.yaml": 3,
};

/** Why the validator refuses a call that is right. requests.test.ts holds these encodings to the specification. */
const EXPLAINED = [
  [
    "it cannot read this style of list or object",
    /^readme-parameter-styles.*('style' has incorrect value|must be (object|array))/,
  ],
  ["it cannot compile the document's empty enum", /^discord.*enum must have non-empty array/],
  [
    "it does not parse JSON in a multipart part",
    /^(discord.*embeds must be array|readme-circular.*file must be object)/,
  ],
  ["it allows no empty value, though the enum lists one", /^ory-kratos.*Empty value found .* 'consistency'/],
  [
    "it requires the fields of a deepObject that was left out",
    /^stripe\S+ api_Get.*query\/\w+ must have required property/,
  ],
  [
    "a form cannot hold an empty object or list that is required",
    /^stripe\S+ api_Post.*body\S* must have required property/,
  ],
];

/** The validator takes no request without a body where one is described, so the least input has one. */
function inputsFor(schema) {
  const least = schema.properties.body ? { ...schema, required: [...(schema.required ?? []), "body"] } : schema;
  return [exampleOf(least, { items: 2 }), exampleOf(schema, { optional: true, items: 2 })];
}

describe.runIf(folder)("published documents", () => {
  const total = { operations: 0, accepted: 0, calls: 0, refusals: new Map() };
  afterAll(() => console.log(total));

  test.each(Object.entries(OPERATIONS))(
    "%s gives %i operators whose calls are valid",
    { timeout: 900_000 },
    async (name, count) => {
      const quiet = vi.spyOn(console, "warn").mockImplementation(() => {});
      const validator = await startValidator(await readDocument(join(folder, name)));
      onTestFinished(() => {
        validator.close();
        quiet.mockRestore();
      });
      const source = {
        openapi: join(folder, name),
        baseUrl: validator.url,
        auth: { bearer: "sweep-token" },
        timeout: "5m",
        breaker: "off",
        idempotency: "off",
      };
      const { kernel, agent, names, status } = await open(source, { operators: { "api_*": { retry: "off" } } });
      expect([names().length, status().withheld]).toEqual([count, []]);
      const unexplained = [];
      for (const { name: operator, contract } of kernel.catalog.all().filter(({ source }) => source === "api")) {
        const { input, description } = contract;
        let accepted = false;
        for (const example of inputsFor(input)) {
          const { error } = await agent.call(operator, example);
          total.calls++;
          if (error) {
            const refusal = `${name} ${operator}: ${error.message}`;
            const [why] = (error.details?.status && EXPLAINED.find(([, pattern]) => pattern.test(refusal))) || [];
            if (why) total.refusals.set(why, (total.refusals.get(why) ?? 0) + 1);
            else unexplained.push(refusal);
          } else {
            accepted = true;
            expect(validator.reached.at(-1)).toBe(description.split("\n").at(-1));
          }
        }
        total.operations++;
        if (accepted) total.accepted++;
      }
      expect(unexplained).toEqual([]);
    },
  );

  test("a call to at least 99% of their operations is accepted", () => {
    expect(total.accepted / total.operations).toBeGreaterThanOrEqual(0.99);
  });
});
