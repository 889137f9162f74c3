import { execFile } from "node:child_process";
import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { root, scratch } from "../../test/support/paths.ts";
import { loadKey } from "./master-key.ts";
import { openVault } from "./vault.ts";

const key = loadKey({ TOOLKERNEL_KEY: "a-key-that-only-these-tests-ever-use" });

test("what is sealed opens again, and never looks the same twice", () => {
  const vault = openVault(key, "acme");
  const sealed = Array.from({ length: 600 }, () => vault.seal("pässword 🔑"));
  expect(new Set(sealed).size).toBe(600);
  expect(new Set(sealed.map(vault.open))).toEqual(new Set(["pässword 🔑"]));
  expect(vault.open(vault.seal(""))).toBe("");
});

test("another Space, another key or a changed byte cannot open it", () => {
  const sealed = openVault(key, "acme").seal("password");
  const changed = sealed.slice(0, 20) + (sealed[20] === "A" ? "B" : "A") + sealed.slice(21);
  expect(() => openVault(key, "globex").open(sealed)).toThrow("another key");
  expect(() => openVault(Buffer.alloc(32), "acme").open(sealed)).toThrow("another key");
  expect(() => openVault(key, "acme").open(changed)).toThrow("has been changed");
});

test("a hash is the same for one Space, and differs between Spaces", () => {
  expect(openVault(key, "acme").hash("a")).toBe(openVault(key, "acme").hash("a"));
  expect(openVault(key, "acme").hash("a")).not.toBe(openVault(key, "globex").hash("a"));
});

test("processes that start together make one key, which only its owner can read", async () => {
  const folder = scratch();
  const script = `import("${root}/dist/secrets/master-key.js").then(({ loadKey }) => console.log(String(loadKey(process.env))))`;
  const start = () => promisify(execFile)(process.execPath, ["-e", script], { env: { XDG_CONFIG_HOME: folder } });
  const printed = await Promise.all([start(), start(), start(), start()]);
  expect(new Set(printed.map(({ stdout }) => stdout.trim()))).toEqual(
    new Set([String(loadKey({ XDG_CONFIG_HOME: folder }))]),
  );
  expect(readdirSync(join(folder, "toolkernel"))).toEqual(["key"]);
  expect(statSync(join(folder, "toolkernel/key")).mode & 0o777).toBe(0o600);
});

test("a short key, or a config folder that cannot be written, is refused with the fix", () => {
  expect(() => loadKey({ TOOLKERNEL_KEY: "" })).toThrow("TOOLKERNEL_KEY: a key needs at least 32");
  const file = join(scratch(), "file");
  writeFileSync(file, "");
  expect(() => loadKey({ XDG_CONFIG_HOME: file })).toThrow("Set TOOLKERNEL_KEY instead");
});
