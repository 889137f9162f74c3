import { describe, expect, test } from "vitest";
import { CLIENTS, connect, fixtureServer, OTHER_TOKEN, startGateway } from "../support/gateway.ts";

const WATCHED = "test://watched-resource";

test("a URI that two sources offer is listed under each, and is refused in its bare form", async () => {
  const { url } = await startGateway({ sources: { a: fixtureServer(), b: fixtureServer() } });
  const client = await connect(url, "v1");
  const uris = (await client.listResources()).resources.map(({ uri }) => uri);
  expect(uris.filter((uri) => uri.endsWith("static-text"))).toEqual([
    "toolkernel://a/test://static-text",
    "toolkernel://b/test://static-text",
  ]);
  for (const uri of ["test://static-text", "test://template/7/data"]) {
    await expect(client.readResource({ uri })).rejects.toThrow(
      `Ask for toolkernel://a/${uri} or toolkernel://b/${uri}`,
    );
    const { contents } = await client.readResource({ uri: `toolkernel://b/${uri}` });
    expect(contents[0].uri).toBe(`toolkernel://b/${uri}`);
  }
  await expect(client.readResource({ uri: "test://absent" })).rejects.toMatchObject({ code: -32002 });
  const names = (await client.listPrompts()).prompts.map(({ name }) => name);
  expect(names).toEqual(expect.arrayContaining(["a_test_simple_prompt", "b_test_simple_prompt"]));
});

test("resources and prompts are neither listed nor served without their grant", async () => {
  const { url } = await startGateway({ sources: { up: fixtureServer() }, agent: { allow: ["up_test_*"] } });
  const client = await connect(url, "v1");
  expect([(await client.listResources()).resources, (await client.listPrompts()).prompts]).toEqual([[], []]);
  for (const uri of ["test://static-text", "toolkernel://up/test://static-text"]) {
    await expect(client.readResource({ uri })).rejects.toThrow("not found");
  }
  await expect(client.getPrompt({ name: "up_test_simple_prompt" })).rejects.toThrow("no prompt named");
  const granted = await connect(url, "v1", { token: OTHER_TOKEN });
  expect((await granted.readResource({ uri: "test://static-text" })).contents[0].text).toBe("Static text.");
  expect((await granted.listTools()).tools.map(({ name }) => name)).not.toContain("up_resources");
});

describe.each(CLIENTS)("the %s client", (kind) => {
  test("hears of a resource that it subscribed to, even after another has unsubscribed, and of no other", async () => {
    const { url } = await startGateway({ sources: { up: fixtureServer() } });
    const [stays, leaves] = await Promise.all(
      [1, 2].map(async () => {
        const client = await connect(url, kind);
        const heard = [];
        client.fallbackNotificationHandler = async ({ params }) => void heard.push(params?.uri);
        const modern = kind === "v2 in 2026" && (await client.listen({ resourceSubscriptions: [WATCHED] }));
        if (!modern) await client.subscribeResource({ uri: WATCHED });
        return { client, heard, leave: () => (modern ? modern.close() : client.unsubscribeResource({ uri: WATCHED })) };
      }),
    );
    await leaves.leave();
    await stays.client.call("up_touch_resource", { uri: "test://static-text" });
    await stays.client.call("up_touch_resource", { uri: WATCHED });
    await expect.poll(() => stays.heard).toEqual([WATCHED]);
    expect(leaves.heard).toEqual([]);
  });
});
