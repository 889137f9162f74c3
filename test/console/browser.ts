// Real Chromium, on the console as the build made it.

import { spawnSync } from "node:child_process";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { afterAll, expect, onTestFinished, vi } from "vitest";
import { serveHttp } from "../../src/faces/server.ts";
import { openKernel } from "../support/kernel.ts";
import { available } from "../support/paths.ts";

vi.setConfig({ testTimeout: 180_000 });

const executablePath = process.env.CHROMIUM ?? spawnSync("which", ["chromium"], { encoding: "utf8" }).stdout.trim();
export const hasChromium = available("Chromium (on PATH, or named by CHROMIUM)", executablePath);

let browser;
afterAll(async () => (await browser)?.close());

export const PHONE = { viewport: { width: 375, height: 740 }, hasTouch: true, isMobile: true };

/** A page that fails the test if it throws, breaks its policy, or asks anything of another origin. */
export async function visit(link, options = {}) {
  browser ??= chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  const context = await (await browser).newContext({ viewport: { width: 1360, height: 850 }, ...options });
  const page = await context.newPage();
  page.setDefaultTimeout(45_000);
  const faults = [];
  const meant = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => new URL(request.url()).origin === new URL(link).origin || faults.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect(faults.filter((fault) => !meant.some((pattern) => pattern.test(fault)))).toEqual([]);
  });
  await page.goto(link);
  const go = (hash) => page.evaluate((to) => location.assign(to), hash);
  const sees = (text, within = page) => within.getByText(text).filter({ visible: true }).first().waitFor();
  const press = (name, within = page) => within.getByRole("button", { name, exact: true }).click();
  const blocks = (pattern) => meant.push(pattern);
  return { page, go, sees, press, faults, blocks, panel: page.getByRole("region", { name: "Details" }) };
}

export const ADMIN = "the-token-of-the-admin";

export async function gateway(config, options = {}) {
  const kernel = await openKernel({ admins: { ops: { token: ADMIN } }, ...config }, options);
  const { url, close } = await serveHttp(kernel, { graceMs: 0 });
  onTestFinished(close);
  return { kernel, url, close, link: `${url}/#token=${ADMIN}` };
}

/** What axe-core finds, of any impact, and anything that makes the page scroll sideways. */
export async function flaws(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate("axe.run({ iframes: false })");
  const found = violations.map(
    ({ id, impact, nodes }) => `${impact} ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`,
  );
  const width = await page.evaluate("document.documentElement.scrollWidth");
  return width > page.viewportSize().width ? [...found, `the page is ${width} wide`] : found;
}
