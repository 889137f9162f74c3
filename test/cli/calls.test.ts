import { expect, test } from "vitest";
import { shopProject } from "../support/shop.ts";

const call = (name, input = {}, ...more) => ["call", name, JSON.stringify(input), "--agent", "support", ...more];

test("call prints the result alone on standard output, and its exit code tells the outcomes apart", async () => {
  const { run } = shopProject();
  const ok = await run(call("shop_echo", { a: 1 }));
  expect([ok.code, JSON.parse(ok.stdout)]).toEqual([0, { a: 1 }]);
  expect(await run(call("shop_refund", { amount: "1" }))).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("amount"),
  });
  expect(await run(call("shop_refund", { amount: 101 }))).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("toolkernel approve call_"),
  });
  expect(await run(call("shop_refund", { amount: 1, fault: "lost" }, "--json"))).toMatchObject({
    code: 4,
    json: { status: "unknown" },
  });
});

test("input comes from standard input too, with every digit kept and the size limit held", async () => {
  const { run } = shopProject();
  const piped = (input) => run(["call", "shop_echo", "-", "-a", "intern"], { input });
  expect((await piped('\uFEFF{"id": 9007199254740993}\r\n')).stdout).toContain('"id": 9007199254740993');
  expect(await piped(" ".repeat(200_000))).toMatchObject({ code: 2, stderr: expect.stringContaining("limits.input") });
  expect(await piped("")).toMatchObject({ code: 2, stderr: expect.stringContaining("not valid JSON") });
});

test("a key makes one refund of calls from several processes", async () => {
  const { json, effects } = shopProject();
  const outcomes = await Promise.all([1, 2, 3].map(() => json(...call("shop_refund", { amount: 5 }, "--key", "k"))));
  expect(outcomes.map(({ data }) => data)).toEqual(Array(3).fill({ id: "re_5" }));
  expect(effects()).toEqual(["refund 5"]);
  expect(await json("budgets")).toMatchObject([{ used: "5" }]);
});

test.each([
  ["repeating the call", () => call("shop_refund", { amount: 250 })],
  ["status --wait", (id) => ["status", id, "--wait", "50s"]],
])("with no gateway, an approved call is run once by %s", async (_, collect) => {
  const { run, json, effects } = shopProject();
  const { id } = await json(...call("shop_refund", { amount: 250 }));
  const { stdout } = await run(["approvals"]);
  for (const shown of [id, "support", '"amount": 250', "input.amount > 100", "0 of 500 usd"])
    expect(stdout).toContain(shown);
  expect((await run(["approve", id, "--reason", "checked"])).code).toBe(0);
  expect(await json(...collect(id))).toMatchObject({ status: "ok", data: { id: "re_250" } });
  expect(effects()).toEqual(["refund 250"]);
  expect((await run(["log", id])).stdout).toMatch(/approved +cli:\S+ .*checked/);
});

test("call --wait hears a rejection that another process makes, with its reason", async () => {
  const { start, run, json, effects } = shopProject();
  const waiting = start(call("shop_refund", { amount: 250 }, "--wait", "50s"));
  await expect.poll(() => waiting.stderr).toContain("call_");
  const [{ id }] = await json("approvals");
  expect((await run(["reject", id, "--reason", "Wrong customer"])).code).toBe(0);
  expect(await waiting.ended).toMatchObject({ code: 1, stderr: expect.stringContaining("Wrong customer") });
  expect(effects()).toEqual([]);
});

test("resolve and release free a write's key", async () => {
  const { run, json, effects } = shopProject();
  const lost = call("shop_refund", { amount: 1, fault: "lost" }, "--key", "a");
  await run(["resolve", (await json(...lost)).id, "--as", "ok", "--data", '{"id":"found"}']);
  expect(await json(...lost)).toMatchObject({ status: "ok", replayed: true, data: { id: "found" } });

  const failed = call("shop_refund", { amount: 2, fault: "reported" }, "--key", "b");
  await run(["release", (await json(...failed)).id]);
  await json(...failed);
  expect(effects()).toEqual(["refund 1", "refund 2", "refund 2"]);
});

test("Ctrl-C cancels the call, and the tool hears it", async () => {
  const { start, effects } = shopProject();
  const running = start(call("shop_slowRead", {}, "--json"));
  await expect.poll(effects).toEqual(["began"]);
  running.child.kill("SIGINT");
  expect(await running.ended).toMatchObject({ code: 1, json: { error: { code: "cancelled" } } });
  expect(effects()).toEqual(["began", "cancelled"]);
});

test("Ctrl-C withdraws a call that waits for approval", async () => {
  const { start, json } = shopProject();
  const waiting = start(call("shop_refund", { amount: 250 }, "--wait", "50s"));
  await expect.poll(() => waiting.stderr).toContain("call_");
  waiting.child.kill("SIGINT");
  expect((await waiting.ended).stderr).toContain("cancelled");
  expect(await json("approvals")).toEqual([]);
});

test("a background call outlives the command, and can be cancelled or collected", async () => {
  const { run, json, effects, openGate } = shopProject();
  const first = await run(call("shop_slowRead", {}, "--background", "--json"));
  expect(first).toMatchObject({ code: 3, json: { status: "pending" } });
  await expect.poll(effects).toEqual(["began"]);
  await run(["cancel", first.json.id]);
  await expect.poll(effects).toEqual(["began", "cancelled"]);

  const { id } = await json(...call("shop_slowWrite", {}, "--background"));
  expect(await json("status", id, "--wait", "100ms")).toMatchObject({ status: "pending", reason: "running" });
  openGate();
  expect(await json("status", id, "--wait", "50s")).toMatchObject({ status: "ok", data: { done: true } });
});

test("a cut result says how to read the rest", async () => {
  const { run } = shopProject();
  const large = call("shop_say", { text: "0123456789", times: 5000 });
  const [, id] = /toolkernel page (\S+) 1/.exec((await run(large)).stderr);
  expect(await run(["page", id, "2"])).toMatchObject({
    stdout: expect.stringContaining("0123456789"),
    stderr: expect.stringContaining("Page 2 of"),
  });
  expect((await run([...large, "--no-cut"])).stdout).toBe(`${"0123456789".repeat(5000)}\n`);
});

test("explain gives the verdict and its rule, and leaves no trace", async () => {
  const { run, json } = shopProject();
  expect((await run(["explain", "shop_refund", '{"amount":101}', "-a", "support"])).stdout).toMatch(
    /input.amount > 100.*approval/s,
  );
  expect(await json("explain", "shop_wipe", "-a", "support")).toMatchObject({ verdict: "refuse" });
  expect(await json("log")).toEqual([]);
});

test("stop and set-status hold for later processes, until they are lifted", async () => {
  const { run, json } = shopProject();
  const refunds = async () => (await json(...call("shop_refund", { amount: 1 }))).status;
  expect(await json("stop", "writes", "--reason", "incident")).toMatchObject([
    { target: "writes", reason: "incident" },
  ]);
  expect(await refunds()).toBe("refused");
  await run(["resume", "writes"]);
  expect((await json("stop", "operator:shop_refnd")).error.message).toContain("Did you mean shop_refund");
  expect(await json("stop", "--list")).toEqual([]);
  await run(["set-status", "shop_refund", "disabled"]);
  expect(await refunds()).toBe("refused");
  await run(["set-status", "shop_refund", "config"]);
  expect(await refunds()).toBe("ok");
});

test("log filters the journal, draws a run as a tree, and follows other processes", async () => {
  const { run, start, json } = shopProject();
  const refused = await json(...call("shop_wipe"));
  const following = start(["log", "--follow", "--json", "--status", "refused"]);
  await expect.poll(() => following.stdout).toContain(refused.id);

  const { id } = await json(...call("echo_twice", { a: 1 }));
  expect((await run(["log", id])).stdout).toMatch(/├─ .*shop_echo +ok +\+\S+.*\n└─ .*shop_echo +ok/);
  expect(await json("log", "--operator", "echo_twice", "--since", "1h")).toMatchObject([{ id }]);
  expect(await json("log", "--until", "2020-01-01")).toEqual([]);

  const later = await json(...call("shop_refund"));
  await expect.poll(() => following.stdout).toContain(later.id);
  following.child.kill("SIGINT");
  const { code, stdout } = await following.ended;
  expect([
    code,
    ...stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).id),
  ]).toEqual([0, refused.id, later.id]);
});
