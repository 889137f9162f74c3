// Three `toolkernel serve` processes behind HAProxy, on loopback. A node that is killed is started again.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { cli } from "../support/paths.ts";
import { freePort } from "../support/postgres.js";

export const haproxy = ["haproxy", "/usr/sbin/haproxy"].find((path) => spawnSync(path, ["-v"]).status === 0);

/** It sends a request again, to another node, when one fails to answer: the worst that a balancer can do to a write. */
const balancing = (port, nodes) => `
defaults
  mode http
  timeout connect 1s
  timeout client 60s
  timeout server 4s
  retries 2
  option redispatch 1
  retry-on conn-failure empty-response response-timeout
listen gateways
  bind 127.0.0.1:${port}
  balance roundrobin
  option httpchk GET /healthz
${nodes.map((node, n) => `  server node${n} 127.0.0.1:${node.port} check inter 1s fall 2 rise 1`).join("\n")}
`;

const isUp = (url) =>
  fetch(`${url}/healthz`).then(
    ({ ok }) => ok,
    () => false,
  );

async function startNode(folder, problems) {
  const port = await freePort();
  let stopped = false;
  let child;
  let exited;
  const start = () => {
    let said = "";
    child = spawn(process.execPath, [cli, "serve", "--port", port], {
      cwd: folder,
      stdio: ["ignore", "ignore", "pipe"],
    });
    child.stderr.on("data", (text) => {
      said = (said + text).slice(-1000);
    });
    exited = once(child, "close").then(([, signal]) => {
      if (stopped) return;
      // A node that starts while PostgreSQL is down says so and ends, to be started again as a supervisor would.
      if (signal !== "SIGKILL" && (node.served || !said.includes("PostgreSQL"))) problems.push(`a node ended: ${said}`);
      node.served = false;
      start();
    });
  };
  const node = {
    port,
    url: `http://127.0.0.1:${port}`,
    signal: (name) => child.kill(name),
    async up() {
      await expect.poll(() => isUp(node.url), { timeout: 120_000, interval: 100 }).toBe(true);
      node.served = true;
    },
    async kill() {
      child.kill("SIGKILL");
      await exited;
    },
  };
  start();
  onTestFinished(() => {
    stopped = true;
    return node.kill();
  });
  return node;
}

/** Everything ends with the test. `problems` collects the last words of nodes that ended by themselves. */
export async function startCluster(folder, config) {
  writeFileSync(join(folder, "toolkernel.yaml"), JSON.stringify(config));
  const problems = [];
  const nodes = await Promise.all([0, 1, 2].map(() => startNode(folder, problems)));
  await Promise.all(nodes.map((node) => node.up()));
  const port = await freePort();
  writeFileSync(join(folder, "haproxy.cfg"), balancing(port, nodes));
  const balancer = spawn(haproxy, ["-db", "-n", "1000", "-f", join(folder, "haproxy.cfg")], { stdio: "ignore" });
  onTestFinished(() => void balancer.kill("SIGKILL"));
  const url = `http://127.0.0.1:${port}`;
  await expect.poll(() => isUp(url)).toBe(true);
  return { url, nodes, problems };
}
