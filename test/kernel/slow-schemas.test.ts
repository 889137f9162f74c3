import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { connect, documentOf, json } from "../openapi/service.ts";
import { codeOf, times } from "../support/kernel.ts";

const mixed = Array.from({ length: 100_000 }, (_, at) => "ab"[Math.floor(Math.abs(Math.sin(at)) * 1e6) % 2]).join("");

function taking(pattern) {
  const schema = { type: "object", properties: { word: { type: "string", pattern } } };
  const post = (operationId) => ({
    post: { operationId, requestBody: json(schema), responses: { 200: json(schema) } },
  });
  return documentOf({ "/slow": post("slow"), "/other": { get: { operationId: "other", responses: {} } } });
}

test.each([
  ["that looks ahead", "^(?=a)(a+)+$", `${"a".repeat(60)}!`, "aaa"],
  ["that is large", "(a|b)*a[ab]{900}c$", `${mixed}c`, `${"a".repeat(901)}c`],
])("a slow pattern %s holds up no other call, and still gives its answers", async (_, pattern, slow, fitting) => {
  const { call } = await connect(taking(pattern));
  await call("other");
  let ended = 0;
  const stalled = times(3, () => call("slow", { body: { word: slow } }).finally(() => ended++));
  await nextTurn();
  expect([codeOf(await call("other")), ended < 3]).toEqual(["ok", true]);
  for (const { error } of await stalled) expect(error.message).toContain("takes too long");
  expect(codeOf(await call("slow", { body: { word: fitting } }))).toBe("ok");
  expect((await call("slow", { body: { word: "x" } })).error.message).toContain(
    "body.word: expected text that matches",
  );
});

test("a result that is slow to check holds up no other call", async () => {
  let answered = 0;
  const answer = ({ url }) => ({ json: url === "/slow" ? { word: `${"a".repeat(60)}!`, n: ++answered } : {} });
  const { call } = await connect(taking("^(?=a)(a+)+$"), { answer });
  let ended = 0;
  const stalled = times(4, (n) => call("slow", { body: { n } }).finally(() => ended++));
  await expect.poll(() => answered).toBe(4);
  expect([codeOf(await call("other")), ended < 4]).toEqual(["ok", true]);
  for (const { warnings } of await stalled) expect(warnings.join()).toContain("takes too long");
});
