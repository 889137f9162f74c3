// Nodes that have a database in common, and no file.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { NEXT, office } from "../plans/office.ts";
import { codeOf, openKernel, read, times } from "../support/kernel.ts";
import { scratch } from "../support/paths.ts";
import { scripted } from "../support/servers.ts";
import { postgresForFile } from "../support/stores.ts";

const postgres = await postgresForFile();
const agents = { a: { allow: ["*"] } };

async function twoNodes(config) {
  const store = await postgres.newDatabase();
  return times(2, () => openKernel({ store, ...config }));
}

describe.runIf(postgres)("nodes on PostgreSQL", () => {
  test("follow one plan, whichever of them each call reaches", async () => {
    const [one, two] = await twoNodes(office().config);
    const call = (node, name, input = {}) => node.agent().call(name, input, { conversation: "c" });
    await call(one, "offboard");
    expect(JSON.stringify(await call(two, NEXT))).toContain("access_list has not been called");
    await call(two, "access_list", { user: "ada" });
    expect(JSON.stringify(await call(one, NEXT))).toContain("Step 2 of 3");
  });

  test("count against one rate limit", async () => {
    const nodes = await twoNodes({ operators: [read("look", undefined, { rateLimit: "5/h" })], agents });
    const outcomes = await times(20, (n) => nodes[n % 2].agent().call("look"));
    expect(outcomes.filter(({ status }) => status === "ok")).toHaveLength(5);
    expect(new Set(outcomes.map(codeOf))).toEqual(new Set(["ok", "rate_limited"]));
  });

  test("keep in a secret that another has stored", async () => {
    const [one, two] = await twoNodes({ operators: [read("leak", () => "it is hunter2-hunter2")], agents });
    const leaked = async () => (await two.agent().call("leak")).data.includes("hunter2");
    expect(await leaked()).toBe(true);
    await one.secrets.set("crm", "hunter2-hunter2");
    await expect.poll(leaked).toBe(false);
  });

  test("show the contract that the first pinned, until any of them accepts the change", async () => {
    const script = join(scratch(), "script.json");
    const offer = (description) =>
      writeFileSync(
        script,
        JSON.stringify({ tools: [{ name: "look", description, inputSchema: { type: "object" } }] }),
      );
    const config = { store: await postgres.newDatabase(), sources: { crm: scripted(script) }, agents };
    offer("Before.");
    await openKernel(config);
    offer("After.");
    const [two, three] = await times(2, () => openKernel(config));
    const shown = () => three.agent().describe("crm_look").contract.description;
    expect(shown()).toBe("Before.");
    await two.contracts.accept(two.contracts.changes());
    await expect.poll(shown).toBe("After.");
  });
});
