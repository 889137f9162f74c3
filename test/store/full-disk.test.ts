// A limit on the size of the gateway's files stands for a full disk: from then on, each write to one fails.

import { execFileSync, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startBank } from "../support/bank.ts";
import { serve } from "../support/command-line.ts";
import { codeOf } from "../support/kernel.ts";
import { available, scratch } from "../support/paths.ts";

const TOKEN = "token-of-the-support-agent";

test.runIf(available("prlimit", spawnSync("prlimit", ["--version"]).status === 0))(
  "with the disk full, calls are refused and nothing is sent, and service resumes once there is room",
  async () => {
    const folder = scratch();
    let onEffect;
    const bank = await startBank(folder, { onEffect: () => onEffect?.() });
    onTestFinished(bank.close);
    const config = {
      sources: { bank: bank.source },
      agents: { support: { token: TOKEN, allow: ["*"], confirm: "never" } },
    };
    writeFileSync(join(folder, "toolkernel.yaml"), JSON.stringify(config));
    const { url, child } = await serve([], { cwd: folder });
    const allow = (bytes) => execFileSync("prlimit", ["--pid", String(child.pid), `--fsize=${bytes}:`]);
    const call = (operator, input, headers) =>
      fetch(`${url}/v1/operators/${operator}/call`, {
        method: "POST",
        headers: { authorization: `Bearer ${TOKEN}`, ...headers },
        body: JSON.stringify(input),
      }).then((reply) => reply.json());
    const refund = (requestId) =>
      call("bank_refund", { body: { requestId, amount: 1 } }, { "idempotency-key": requestId });

    onEffect = () => allow(0);
    const caught = await refund("as it fills");
    onEffect = undefined;
    const refusal = {
      status: "refused",
      error: { code: "unavailable", retryable: true, message: expect.stringContaining("The store cannot be written") },
    };
    expect(caught).toMatchObject({ status: "unknown", error: { code: "unavailable" } });
    expect(await refund("while full")).toMatchObject(refusal);
    expect(await call("bank_findRefunds", { requestId: "x" })).toMatchObject(refusal);
    expect(bank.effects).toHaveLength(1);

    allow("unlimited");
    await expect.poll(async () => codeOf(await refund("while full"))).toBe("ok");
    expect(await refund("as it fills")).toMatchObject({ status: "ok", id: caught.id, replayed: true });
    expect(bank.effects).toHaveLength(2);
  },
);
