import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createKernel } from "../../dist/index.js";
import { scratch } from "../support/paths.ts";
import { configFor } from "./doomed.js";

const WRITES = ["w1", "w2", "w3", "w4"];
const during = [...WRITES, "r1", "r2"].flatMap((tag) => ["sent", "done", "answered"].map((point) => `${tag}:${point}`));
const between = ["r1", "w1", "each[0]", "each[1]", "r2", "w4", "nested"].map((step) => `${step}:recorded`);

test.each([...during, ...between])(
  "a run killed at %s makes each write once, or pauses on it as unknown",
  async (point) => {
    const folder = scratch();
    const child = spawn(process.execPath, [join(import.meta.dirname, "doomed.js"), folder, point], {
      stdio: "inherit",
    });
    expect((await once(child, "exit"))[1]).toBe("SIGKILL");
    const file = join(folder, "effects");
    const writes = () =>
      (existsSync(file) ? readFileSync(file, "utf8").split("\n") : []).filter((tag) => WRITES.includes(tag));

    // A minute on, the dead process's lease has lapsed.
    const kernel = await createKernel(configFor(folder).config, { folder, clock: () => Date.now() + 60_000, log() {} });
    onTestFinished(() => kernel.close());
    const [{ id }] = (await kernel.calls({ operator: "job" })).results;
    const state = async () => {
      const { status, reason } = await kernel.status(id);
      return reason ?? status;
    };
    const doubts = async () => (await kernel.calls({ status: "unknown" })).results;
    await expect.poll(async () => ((await doubts()).length > 0 ? "paused" : "ok") === (await state())).toBe(true);

    const [tag, moment] = point.split(":");
    const [doubt] = await doubts();
    if (WRITES.includes(tag) && ["sent", "done"].includes(moment)) expect(doubt.input).toContain(tag);
    if (doubt) {
      // The person looks: a write that is not there is made by hand, and either way the step is then done.
      const inDoubt = JSON.parse(doubt.input);
      const made = writes();
      const upTo = WRITES.indexOf(inDoubt.tag);
      expect([WRITES.slice(0, upTo), WRITES.slice(0, upTo + 1)]).toContainEqual(made);
      await kernel.resolve(doubt.id, "ok", { data: inDoubt });
      await expect.poll(state).toBe("ok");
      expect(writes()).toEqual([...made, ...WRITES.slice(upTo + 1)]);
    } else expect(writes()).toEqual(WRITES);

    const again = await kernel.agent().call("job", {}, { key: "once" });
    expect(again).toMatchObject({ status: "ok", replayed: true, data: { tag: "w4", note: "start" } });
  },
);
