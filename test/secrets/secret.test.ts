import { expect, test } from "vitest";
import { run, serve, start } from "../support/command-line.ts";
import { openKernel, times } from "../support/kernel.ts";
import { scratch } from "../support/paths.ts";
import { restAs, startService, writeFiles } from "./service.ts";

const TOKEN = "support-token-0123456789";

async function project() {
  const service = await startService();
  const sources = { tickets: { ...service.api, auth: { bearer: "${secret:tickets}" } } };
  const cwd = writeFiles(scratch(), {
    "toolkernel.yaml": { sources, agents: { support: { token: TOKEN, allow: ["tickets_*"] } } },
  });
  const secret = (args, options) => run(["secret", ...args], { cwd, ...options });
  const sent = async () => {
    await run(["call", "tickets_read"], { cwd });
    return service.credentials.at(-1);
  };
  return { service, cwd, secret, sent };
}

test("a secret is set, rotated and removed under a running gateway", async () => {
  const { service, cwd, secret } = await project();
  const support = restAs((await serve([], { cwd })).url, TOKEN);
  const call = () => support("POST /v1/operators/tickets_read/call", {});
  for (const value of ["first-value", "second-value"]) {
    await secret(["set", "tickets"], { input: `${value}\n` });
    await expect.poll(() => call().then(() => service.credentials.at(-1))).toBe(`Bearer ${value}`);
  }
  expect((await secret(["list", "--json"])).json).toEqual([
    { name: "tickets", updatedAt: expect.any(Number), readable: true },
  ]);
  await secret(["remove", "tickets"]);
  await expect
    .poll(async () => (await call()).json)
    .toMatchObject({ status: "refused", error: { message: expect.stringContaining("secret set tickets") } });
});

test("a value from a file saved on Windows is the same value", async () => {
  const { secret, sent } = await project();
  await secret(["set", "tickets"], { input: "\ufeffwindows-value\r\n" });
  expect(await sent()).toBe("Bearer windows-value");
  expect((await secret(["set", "tickets"], { input: Buffer.from("\ufeffwide-value", "utf16le") })).stderr).toContain(
    "UTF-8",
  );
});

test("a value that is typed is not shown", async () => {
  const { cwd, sent } = await project();
  const running = start(["secret", "set", "tickets"], { cwd, terminal: true });
  await expect.poll(() => running.stdout).toContain("It is not shown");
  running.child.stdin.write("typed-valuee\x7f\r");
  expect((await running.ended).stdout).not.toContain("typed-value");
  expect(await sent()).toBe("Bearer typed-value");
});

test("a value on the command line, an empty one and a huge one are refused, and the old one stays", async () => {
  const { secret, sent } = await project();
  await secret(["set", "tickets"], { input: "good-value" });
  const refusals = await Promise.all([
    secret(["set", "tickets", "given-value"]),
    secret(["set", "tickets=given-value"]),
    secret(["set", "tickets"], { input: "\n" }),
    secret(["set", "tickets"], { input: "x".repeat(1e6) }),
    secret(["remove", "ticket"]),
  ]);
  const causes = [
    "not taken on the command line",
    "not taken on the command line",
    "at least 6",
    "at most 65536",
    "Did you mean tickets",
  ];
  expect(refusals.map(({ stderr }) => stderr)).toEqual(causes.map((cause) => expect.stringContaining(cause)));
  expect(JSON.stringify(refusals)).not.toContain("given-value");
  expect(await sent()).toBe("Bearer good-value");
});

test("under another key the store is refused, and a secret is not lost", async () => {
  const { cwd, secret, sent } = await project();
  await secret(["set", "tickets"], { input: "good-value" });
  const env = { TOOLKERNEL_KEY: "another-key-of-thirty-two-characters" };
  const { stdout, stderr } = await run(["call", "tickets_read"], { cwd, env });
  expect(stdout + stderr).toContain("TOOLKERNEL_KEY");
  expect(await sent()).toBe("Bearer good-value");
});

test("of many secrets that are set together, each is scrubbed as soon as its own setting returns", async () => {
  const { secrets, scrubber } = await openKernel({});
  const shown = await times(50, async (n) => {
    await secrets.set(`name${n}`, `the-value-${n}-of-many`);
    return scrubber.text(`the-value-${n}-of-many`);
  });
  expect(new Set(shown)).toEqual(new Set(["[redacted]"]));
});
