// The console on a large journal, and what an open one costs the gateway. A browser on this machine would take the
// gateway's cores, so what Chromium asks for on each page is recorded first, and asked again on time under load.

import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";
import { measure, toolkernel } from "../harness/gateways.js";
import { mcpClient } from "../harness/mcp-client.js";
import { drive, interleave, median } from "../harness/rounds.js";
import { printTable, printTarget } from "../harness/table.js";
import { journalOf } from "./console/journal.js";

const ADMIN = "the-token-of-the-bench-admin";
const CYCLE_S = 5;

const VIEWS = {
  "the first page": "",
  agent: "agent=agent3",
  operator: "operator=tool1",
  "status, failed": "status=failed",
  "status, ok": "status=ok",
  "status, none match": "status=unknown",
  "resource id": "resource=re_5000",
  "the last day": "since=24h",
  "a day, five days ago": "since=6d&until=5d",
  "agent and status": "agent=agent3&status=failed",
  "operator and status": "operator=tool1&status=failed",
  "agent and operator": "agent=agent3&operator=tool1",
  "agent and operator, none match": "agent=agent0&operator=tool1",
};

async function ask({ port }, path) {
  const response = await fetch(`http://127.0.0.1:${port}${path}`, { headers: { authorization: `Bearer ${ADMIN}` } });
  const text = await response.text();
  if (!response.ok) throw new Error(`${path} answered ${text}`);
  return text;
}

async function compareViews(small, large) {
  const rows = {};
  for (const [view, query] of Object.entries(VIEWS)) {
    const path = `/v1/calls?${query}`;
    const found = JSON.parse(await ask(large, path)).results.length;
    if (found > 0 === view.includes("none")) throw new Error(`${view} found ${found} calls`);
    const timed = (gateway) => () => drive(() => ask(gateway, path), { count: 5 });
    const times = await interleave({ small: timed(small), large: timed(large) }, { rounds: 9 });
    rows[view] = { small: times.small.p50Ms, large: times.large.p50Ms, ratio: times.large.p50Ms / times.small.p50Ms };
  }
  printTable("the timeline", rows, { small: "10,000 calls, ms", large: "1,000,000 calls, ms", ratio: "ratio" });
  const worst = Math.max(...Object.values(rows).map(({ ratio }) => ratio));
  printTarget("the slowest view's speed, against the small journal's", 1 / worst, 0.5);
}

/** For each page: what it asks for in one cycle while calls are being made, and when. */
async function record(gateway, task, pages) {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  const recordings = pages.map(async (name) => {
    const page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${gateway.port}/#token=${ADMIN}`);
    await page.locator(`nav [href="#/${name}"]`).click();
    await sleep(1500);
    const [start, asked] = [performance.now(), []];
    page.on("request", (request) => asked.push([performance.now() - start, request.url().replace(/^.*?\/v1/, "/v1")]));
    await drive((n) => task(n).then(() => sleep(50)), { seconds: CYCLE_S });
    return [name, [...asked]];
  });
  return Promise.all(recordings).finally(() => browser.close());
}

async function compareThroughput(gateway, rounds) {
  const mcp = await mcpClient(gateway);
  const task = async (n) => {
    const { content } = await mcp.call("echo_echo", { text: `hello ${n}` });
    if (content[0].text !== `hello ${n}`) throw new Error(`A wrong answer to call ${n}`);
  };
  const recorded = [["closed", []], ...(await record(gateway, task, ["timeline", "overview"]))];
  await drive(task, { callers: 32, seconds: 3 });

  // The machine drifts by more than the effect, so the cycle is played in half seconds, and the pages take turns.
  const totals = Object.fromEntries(recorded.map(([name]) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    const sums = recorded.map(() => ({ calls: 0, seconds: 0, cpuUs: 0 }));
    for (let slice = 0; slice < CYCLE_S * 2; slice++) {
      for (let turn = 0; turn < recorded.length; turn++) {
        const which = (round + slice + turn) % recorded.length;
        const due = recorded[which][1].filter(([at]) => Math.floor(at / 500) === slice);
        const asking = due.map(([at, path]) => sleep((at % 500) * 0.8).then(() => ask(gateway, path)));
        const { count, perSecond, cpuUs } = await measure(gateway, task, { callers: 32, seconds: 0.5 });
        await Promise.all(asking);
        sums[which].calls += count;
        sums[which].seconds += count / perSecond;
        sums[which].cpuUs += count * cpuUs;
      }
    }
    const rate = ({ calls, seconds }) => calls / seconds;
    for (const [which, sum] of sums.entries()) {
      totals[recorded[which][0]].push({
        perSecond: rate(sum),
        cpuUs: sum.cpuUs / sum.calls,
        ratio: rate(sum) / rate(sums[0]),
      });
    }
  }
  mcp.close();
  const rows = recorded.map(([name, asked]) => {
    const medians = ["perSecond", "cpuUs", "ratio"].map((key) => [key, median(totals[name].map((each) => each[key]))]);
    return [name, { asked: asked.length / CYCLE_S, ...Object.fromEntries(medians) }];
  });
  const columns = {
    asked: "its requests a second",
    perSecond: "calls a second",
    cpuUs: "gateway CPU µs",
    ratio: "ratio",
  };
  printTable("the console", Object.fromEntries(rows), columns);
  for (const [name, { ratio }] of rows.slice(1)) printTarget(`throughput with the ${name} open`, ratio, 0.95);
}

export default async function consoleSuite({ rounds, part }) {
  const config = { admins: { ops: { token: ADMIN } } };
  const small = await toolkernel({ config, folder: await journalOf(10_000) });
  const large = await toolkernel({ config, folder: await journalOf(1_000_000) });
  if (part !== "throughput") await compareViews(small, large);
  await small.stop();
  if (part !== "views") await compareThroughput(large, rounds);
  await large.stop();
}
