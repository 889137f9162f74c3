import { once } from "node:events";
import { type Stats, unwatchFile, watchFile } from "node:fs";
import { Option } from "commander";
import * as z from "zod";
import type { Kernel, KernelOptions } from "../../../app/types.ts";
import { messageOf } from "../../../core/failure.ts";
import { version } from "../../../core/version.ts";
import { wholeNumber } from "../../parameters.ts";
import { listOperators } from "../../space-view.ts";
import { agentOption, readOptions } from "../arguments.ts";
import { type Cli, type Define, UsageError } from "../cli.ts";
import { count, fields, sections } from "../terminal.ts";
import { callLogger, LOG_LEVELS, serverLog } from "../views/server-log.ts";

const schema = z.object({ port: wholeNumber(0, 65535).default(7700), host: z.string().min(1).default("127.0.0.1") });

/** Reloads on SIGHUP and, with `watch`, when one of the config's files changes. */
function keepCurrent(cli: Cli, kernel: Kernel, { watch, logCalls }: { watch?: boolean; logCalls?: boolean }): void {
  const hearCalls = logCalls ? callLogger(kernel) : undefined;
  let watched: string[] = [];
  let reloading = Promise.resolve();
  const reload = () => {
    reloading = reloading
      .then(() => kernel.reload())
      .then(
        () => kernel.log.info("Reloaded the config."),
        (thrown) =>
          kernel.log.error(`The config was not reloaded, and the old one still serves.\n${messageOf(thrown)}`),
      )
      .then(hearCalls)
      .then(() => follow(kernel.files));
  };
  // A file that is not there is reported once as the watch begins, which is no change.
  const changed = (now: Stats, before: Stats) => (now.nlink > 0 || before.nlink > 0) && reload();
  // Polling by path survives editors that save by renaming, swapped symbolic links, and container mounts.
  const follow = (files: readonly string[]) => {
    if (!watch) return;
    for (const file of watched) if (!files.includes(file)) unwatchFile(file, changed);
    for (const file of files) if (!watched.includes(file)) watchFile(file, { interval: 250 }, changed);
    watched = [...files];
  };
  hearCalls?.();
  follow(kernel.files);
  process.on("SIGHUP", reload);
  cli.defer(async () => {
    await reloading;
    follow([]);
  });
}

/** Exports spans when the standard variables name an endpoint, and otherwise loads nothing. */
async function tracingFor(cli: Cli, log: NonNullable<KernelOptions["log"]>): Promise<KernelOptions["tracing"]> {
  const { env } = process;
  const off = env.OTEL_SDK_DISABLED?.toLowerCase() === "true" || env.OTEL_TRACES_EXPORTER === "none";
  if (off || !(env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT)) return undefined;
  const warn = (text: string) => log({ time: new Date().toISOString(), level: "warn", message: `Spans: ${text}` });
  try {
    const { exportSpans } = await import("../../../telemetry/otlp.ts");
    const { tracing, close } = await exportSpans(version, warn);
    cli.defer(close);
    return tracing;
  } catch (thrown) {
    // The variables are often set for a whole cluster, and must not keep the gateway from starting.
    return void warn(messageOf(thrown));
  }
}

export const define: Define = (command, cli) => {
  command
    .option("-p, --port <number>", "the port; 0 takes a free one (default: 7700)")
    .option("--host <address>", "the address to listen on (default: 127.0.0.1)")
    .option("--stdio", "serve one agent over standard input and output, in place of HTTP")
    .addOption(agentOption())
    .option("--watch", "reload when the config changes, as SIGHUP always does")
    .addOption(
      new Option("--log-format <format>", "of the log (default: text on a terminal, or else json)").choices([
        "text",
        "json",
      ]),
    )
    .addOption(new Option("--log-level <level>", "the least that is logged (default: info)").choices(LOG_LEVELS))
    .option("--log-calls", "log a line for each call, without its input or result")
    .action(async (options) => {
      const address = readOptions(schema, options);
      if (options.stdio && (options.port ?? options.host) !== undefined) {
        throw new UsageError("--stdio does not listen on a port, so it takes no --port or --host.");
      }
      if (!options.stdio && options.agent !== undefined) {
        throw new UsageError("--agent goes with --stdio. Over HTTP, the token says who is calling.");
      }
      const interrupted = once(cli.interruption(), "abort");
      const log = serverLog(cli, options);
      const opening = cli.kernel({ jobs: true, sources: "all", log, tracing: await tracingFor(cli, log) });

      if (options.stdio) {
        const [kernel, { serveStdio }] = await Promise.all([opening, import("../../mcp/stdio.ts")]);
        const space = cli.spaceOf(kernel);
        const server = serveStdio(space, space.agent(options.agent));
        keepCurrent(cli, kernel, options);
        await Promise.race([server.closed, interrupted]);
        return server.close();
      }

      const [kernel, { serveHttp }] = await Promise.all([opening, import("../../server.ts")]);
      const { url, close } = await serveHttp(kernel, { ...address, endCalls: () => kernel.close() });
      keepCurrent(cli, kernel, options);
      cli.print({ url, mcp: `${url}/mcp`, pid: process.pid }, () => {
        const serving = `toolkernel serves ${count(listOperators(kernel).length, "operator")} at ${url}`;
        const REST = `${url}/v1, described by ${url}/openapi.json`;
        return sections(serving, fields({ MCP: `${url}/mcp`, REST, Console: `${url}/, with an admin's token` }));
      });
      await interrupted;
      kernel.log.info("Stopping once the calls in flight have ended. Interrupt again to stop at once.");
      await close();
    });
};
