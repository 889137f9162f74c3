// A real Gitea on loopback, driven from the document that it publishes.

import { execFile, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { available, scratch } from "../support/paths.ts";
import { open, serve } from "./service.ts";

const installed = available("gitea (on PATH)", spawnSync("gitea", ["--version"]).status === 0);
const PASSWORD = "a-Password-for-0ne-test";

async function startGitea() {
  const folder = scratch();
  const { url, close } = await serve();
  close();
  const config = join(folder, "app.ini");
  writeFileSync(
    config,
    `RUN_USER = ${userInfo().username}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${new URL(url).port}
ROOT_URL = ${url}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
DISABLE_WEBHOOKS = true
[cron.update_checker]
ENABLED = false
[mirror]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Error
`,
  );
  const flags = ["--work-path", folder, "--config", config];
  const options = { env: { PATH: process.env.PATH, HOME: folder, USER: userInfo().username } };
  const gitea = (...args) => promisify(execFile)("gitea", [...flags, ...args], options);
  await gitea("migrate");
  await gitea(
    "admin",
    "user",
    "create",
    "--admin",
    "--username",
    "tester",
    "--password",
    PASSWORD,
    "--email",
    "tester@example.com",
  );
  const server = spawn("gitea", [...flags, "web"], { ...options, stdio: "ignore" });
  const exited = once(server, "exit");
  onTestFinished(async () => {
    server.kill("SIGKILL");
    await exited;
  });
  await expect.poll(() => fetch(`${url}/api/healthz`).then(({ status }) => status), { timeout: 120_000 }).toBe(200);
  return url;
}

test.runIf(installed)("Gitea is read and written through its own document", { timeout: 300_000 }, async () => {
  const url = await startGitea();
  const { call, names, status } = await open({
    openapi: `${url}/swagger.v1.json`,
    auth: { username: "tester", password: PASSWORD },
    timeout: "2m",
  });
  const ok = async (name, input, options = {}) => {
    const outcome = await call(name, input, options);
    expect(outcome.error).toBeUndefined();
    return outcome;
  };
  expect(names().length).toBeGreaterThan(300);
  expect(status().withheld).toEqual([]);

  const repo = { owner: "tester", repo: "notes" };
  await ok("createCurrentUserRepo", { body: { name: "notes", auto_init: true } });
  expect((await call("createCurrentUserRepo", { body: { name: "notes" } })).error.details).toMatchObject({
    status: 409,
    message: expect.stringContaining("exists"),
  });

  const issue = { ...repo, body: { title: "Café ☕" } };
  const index = (await ok("issueCreateIssue", issue, { key: "first" })).data.number;
  expect((await ok("issueCreateIssue", issue, { key: "first" })).replayed).toBe(true);
  expect((await ok("issueListIssues", repo)).data).toMatchObject([{ number: index, title: "Café ☕" }]);
  await ok("issueEditIssue", { ...repo, index, body: { state: "closed" } });
  expect((await ok("issueListIssues", { ...repo, state: "open" })).empty).toBe(true);

  const attachment = { text: "attached", filename: "a.txt" };
  expect((await ok("issueCreateIssueAttachment", { ...repo, index, body: { attachment } })).data).toMatchObject({
    name: "a.txt",
    size: 8,
  });
  const file = { ...repo, filepath: "docs/read me.md" };
  await ok("repoCreateFile", { ...file, body: { content: btoa("# Hello") } });
  expect((await ok("repoGetRawFile", file)).data).toBe("# Hello");
  expect((await ok("renderMarkdownRaw", { body: "**bold**" })).data).toContain("<strong>bold</strong>");

  expect(await ok("repoDelete", repo)).toMatchObject({ data: null, empty: true });
  expect(await call("repoGet", repo)).toMatchObject({ status: "failed", error: { details: { status: 404 } } });
});
