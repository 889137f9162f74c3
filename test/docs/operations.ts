// The manual's examples for other programs: PostgreSQL, Compose, nginx and Prometheus.

import { spawnSync } from "node:child_process";
import { userInfo } from "node:os";
import { delimiter } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { restAs } from "../secrets/service.ts";
import { available } from "../support/paths.ts";
import { freePort, hasPostgres, newDatabase, startPostgres } from "../support/postgres.js";
import { freeAddress, has } from "../telemetry/programs.ts";

const REFUND = `toolkernel call billing_createRefund '{"body": {"invoiceId": "in_1", "amount": 40}}' --key T-1`;

export async function onPostgres(desk, code) {
  if (!available("PostgreSQL", hasPostgres)) return;
  const { url, bin, close } = await startPostgres({ fsync: "off" });
  onTestFinished(close);
  vi.stubEnv("PATH", bin + delimiter + process.env.PATH);
  vi.stubEnv("DATABASE_URL", await newDatabase(url));
  vi.stubEnv("EMPTY_DATABASE_URL", await newDatabase(url));
  await desk.load(`${code}# billing_\n`);
}

export async function backUp(desk, code) {
  if (hasPostgres) await desk.run(`${REFUND} && ${code}`);
}

export async function restore(desk, code) {
  if (!hasPostgres) return;
  await desk.run(code);
  expect(await desk.run(`DATABASE_URL=$EMPTY_DATABASE_URL ${REFUND} --json`)).toContain('"replayed":true');
}

/** With no Docker engine, Compose reads the file, and nginx runs the config in it, in front of one node. */
export async function compose(desk, code) {
  const nginx = Number(/nginx\/1\.(\d+)/.exec(spawnSync("nginx", ["-v"]).stderr)?.[1]);
  if (!(hasPostgres && has("docker-compose") && available("nginx 1.28 or later (on PATH)", nginx >= 28))) return;
  desk.write("compose.yaml", code);
  desk.write(".env", "POSTGRES_PASSWORD=d9e17c1d4b20");
  const { services, configs } = JSON.parse(await desk.run("docker-compose --project-name manual config --format json"));
  expect(services.gateway.environment.DATABASE_URL).toContain(":d9e17c1d4b20@postgres/");

  const address = await freeAddress();
  const site = configs.nginx.content
    .replaceAll("$$", "$")
    .replace("127.0.0.11", `127.0.0.1:${await freePort()}`)
    .replace("gateway:7700", "127.0.0.1:7700")
    .replace("server {", `server { listen ${address};`);
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (kind) => `${kind}_temp_path ${desk.folder};`,
  );
  desk.write(
    "nginx.conf",
    `daemon off; master_process off; user ${userInfo().username}; pid ${desk.folder}/nginx.pid; events {} http { access_log off; ${folders.join(" ")} ${site} }`,
  );
  const gateway = await desk.keep();
  desk.start(`nginx -e stderr -c "$PWD/nginx.conf"`);
  const call = () =>
    restAs(`http://${address}`, process.env.SUPPORT_TOKEN)("POST /v1/operators/billing_getInvoice/call", {
      id: "in_1",
    });
  await expect.poll(call).toMatchObject({ json: { status: "ok" } });
  await gateway.stop();
}

export async function scrape(desk, code) {
  if (!has("prometheus")) return;
  desk.write("token", process.env.OPS_TOKEN);
  desk.write("prometheus.yml", `global: { scrape_interval: 1s }\n${code.replace(/\/etc\/\S+/, "token")}`);
  const [gateway, address] = [await desk.keep(), await freeAddress()];
  const prometheus = desk.start(`prometheus --web.listen-address=${address} --storage.tsdb.path=prometheus`);
  const query = async () => (await fetch(`http://${address}/api/v1/query?query=toolkernel_source_up`)).text();
  await expect.poll(query, { timeout: 50_000 }).toContain('"source":"billing"');
  await Promise.all([gateway.stop(), prometheus.stop()]);
}
