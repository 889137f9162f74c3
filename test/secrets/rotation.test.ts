import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { run } from "../support/command-line.ts";
import { openKernel, times, write } from "../support/kernel.ts";
import { scratch } from "../support/paths.ts";

const [OLD, NEW, MISTYPED] = ["old", "new", "mistyped"].map((name) => name.padEnd(44, "k"));

function nodes() {
  const folder = scratch();
  const paid = [];
  const agents = { a: { allow: ["pay"] } };
  const config = {
    operators: [write("pay", (input) => paid.push(input))],
    agents,
    spaces: { acme: { agents: { b: {} } } },
  };
  return { paid, under: (key) => openKernel(config, { folder, env: { TOOLKERNEL_KEY: key } }) };
}

test("a rotation forgets no key, secret or token, and disturbs no running node", async () => {
  const { paid, under } = nodes();
  const running = await under(OLD);
  const first = await running.agent().call("pay", { usd: 5 }, { key: "order-1" });
  await running.secrets.set("crm", "the-crm-secret");
  const { token } = await running.space("acme").tokens.create({ role: "agent", name: "b" });

  await running.masterKeys.add(`${NEW}\n`);
  await under(OLD);
  expect(await (await under(NEW)).masterKeys.retire()).toBe(1);
  await expect(under(OLD)).rejects.toThrow("another encryption key");

  const fresh = await under(NEW);
  expect(await fresh.agent().call("pay", { usd: 5 }, { key: "order-1" })).toMatchObject({
    id: first.id,
    replayed: true,
  });
  expect(fresh.credentials("test").expand("${secret:crm}")).toBe("the-crm-secret");
  expect((await fresh.authenticate(token)).space.name).toBe("acme");
  await running.agent().call("pay", { usd: 7 }, { key: "order-2" });
  expect(await fresh.agent().call("pay", { usd: 7 }, { key: "order-2" })).toMatchObject({ data: 2, replayed: true });
  expect(paid).toEqual([{ usd: 5 }, { usd: 7 }]);
  await expect(running.masterKeys.add(OLD)).rejects.toThrow("has been retired");
});

test("a key that nobody holds cannot become the only one", async () => {
  const { under } = nodes();
  const { masterKeys } = await under(OLD);
  await expect(masterKeys.add("short")).rejects.toThrow("at least 32");
  await masterKeys.add(MISTYPED);
  await expect(masterKeys.retire()).rejects.toThrow("A newer key has been added");
  await masterKeys.add(NEW);
  expect(await (await under(NEW)).masterKeys.retire()).toBe(2);
  await expect(under(MISTYPED)).rejects.toThrow("another encryption key");
});

test("nodes that open a new store together agree on one data key", async () => {
  const { under } = nodes();
  const all = await times(4, () => under(OLD));
  expect(new Set(all.map(({ vault }) => vault.hash("a"))).size).toBe(1);
});

test("the command line rotates the key, and never takes one as an argument", async () => {
  const cwd = scratch();
  writeFileSync(join(cwd, "toolkernel.yaml"), "agents: { a: {} }\n");
  const under = (key, args, input) => run([...args, "--json"], { cwd, env: { TOOLKERNEL_KEY: key }, input });
  const refused = await under(OLD, ["key", "add", NEW]);
  expect([refused.code, (refused.stdout + refused.stderr).includes(NEW)]).toEqual([2, false]);
  expect((await under(OLD, ["key", "add"], `${NEW}\r\n`)).json).toEqual({ added: true });
  expect((await under(NEW, ["key", "retire"])).json).toEqual({ retired: 1 });
  expect((await under(OLD, ["secret", "list"])).json.error.message).toContain("TOOLKERNEL_KEY");
});
