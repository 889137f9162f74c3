// Operators that hand the kernel values which it cannot store. Each costs that call at most.

import { expect, test } from "vitest";
import * as z from "zod";
import { latch, openKernel, read, write } from "../support/kernel.ts";

const agents = { a: { allow: ["*"], confirm: "never" } };

test("progress in big integers is stored as numbers", async () => {
  const done = latch();
  const copy = read("copy", (_, { progress }) => done.then(progress({ progress: 5n, total: 10n })));
  const kernel = await openKernel({ operators: [copy], agents });
  const { id } = await kernel.agent().call("copy", {}, { background: true });
  await expect.poll(async () => (await kernel.status(id)).progress).toEqual({ progress: 5, total: 10 });
  done.open();
});

test("a write whose output schema turns its result into something that is not JSON is still ok", async () => {
  const output = z.object({ id: z.string().transform(BigInt) });
  const kernel = await openKernel({ operators: [write("pay", () => ({ id: "17" }), { output })], agents });
  expect(await kernel.agent().call("pay")).toMatchObject({
    status: "ok",
    warnings: [expect.stringContaining("not JSON")],
  });
});

test("a thrown object with no prototype is a failure", async () => {
  const kernel = await openKernel({ operators: [read("odd", () => Promise.reject(Object.create(null)))], agents });
  expect((await kernel.agent().call("odd")).status).toBe("failed");
});
