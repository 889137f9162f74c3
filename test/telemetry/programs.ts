// Prometheus and an OTLP receiver, each on loopback until the running test ends.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { available, scratch } from "../support/paths.ts";

export const has = (program) => available(`${program} (on PATH)`, spawnSync("which", [program]).status === 0);

export async function freeAddress() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return `127.0.0.1:${port}`;
}

function launch(program, args) {
  const child = spawn(program, args, { stdio: ["pipe", "pipe", "ignore"] });
  const closed = once(child, "close");
  onTestFinished(() => {
    child.kill("SIGKILL");
    return closed;
  });
  return child;
}

/** Gives a function that runs a PromQL query. */
export async function startPrometheus(url, token) {
  const folder = scratch();
  const job = {
    job_name: "toolkernel",
    authorization: { credentials: token },
    static_configs: [{ targets: [new URL(url).host] }],
  };
  writeFileSync(
    join(folder, "config.yml"),
    JSON.stringify({ global: { scrape_interval: "1s" }, scrape_configs: [job] }),
  );
  const address = await freeAddress();
  launch("prometheus", [
    `--config.file=${folder}/config.yml`,
    `--storage.tsdb.path=${folder}/data`,
    `--web.listen-address=${address}`,
  ]);
  return async (query) => {
    const { data } = await (await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query })}`)).json();
    return data.result.map(({ metric, value }) => ({ ...metric, value: Number(value[1]) }));
  };
}

const plain = (attributes = []) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

/** Build it with `go build -C test/telemetry/otlp-receiver -o FOLDER_ON_PATH .` */
export async function startReceiver() {
  const address = await freeAddress();
  let printed = "";
  launch("otlp-receiver", [address]).stdout.on("data", (text) => {
    printed += text;
  });
  await expect.poll(() => printed).toBe("ready\n");
  const spans = () =>
    printed
      .split("\n")
      .slice(1, -1)
      .flatMap((line) => JSON.parse(line).resourceSpans)
      .flatMap(({ resource, scopeSpans }) =>
        scopeSpans
          .flatMap((scope) => scope.spans)
          .map((span) => ({ ...span, ...plain(span.attributes), ...plain(resource.attributes) })),
      );
  return { url: `http://${address}`, spans };
}
