// The JSON Schema Test Suite. What differs here is what docs/validation.md says differs.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { publicData } from "../../../test/support/paths.ts";
import { validatorFor } from "./validate.ts";

const suite = publicData("json-schema");

function differences(folder, $schema) {
  const differing = {};
  let cases = 0;
  for (const file of readdirSync(join(suite, folder))) {
    for (const group of JSON.parse(readFileSync(join(suite, folder, file), "utf8"))) {
      const validate = validatorFor(typeof group.schema === "boolean" ? group.schema : { $schema, ...group.schema });
      for (const { data, valid } of group.tests) {
        cases++;
        let verdict;
        try {
          verdict = validate(data).issues === undefined;
        } catch {
          verdict = "does not compile";
        }
        if (verdict === valid) continue;
        differing[file] = (differing[file] ?? 0) + 1;
      }
    }
  }
  return { cases, differing };
}

test.skipIf(!suite)("draft-07 differs only in remote references and a field named __proto__", () => {
  expect(differences("draft7", "http://json-schema.org/draft-07/schema#")).toEqual({
    cases: 927,
    differing: { "properties.json": 1, "refRemote.json": 23 },
  });
});

test.skipIf(!suite)("2020-12 differs also in formats, dynamic references and corners of unevaluated keywords", () => {
  expect(differences("draft2020-12", "https://json-schema.org/draft/2020-12/schema")).toEqual({
    cases: 1299,
    differing: {
      "dynamicRef.json": 32,
      "format.json": 8,
      "properties.json": 1,
      "refRemote.json": 31,
      "unevaluatedItems.json": 11,
      "unevaluatedProperties.json": 4,
      "vocabulary.json": 1,
    },
  });
});
