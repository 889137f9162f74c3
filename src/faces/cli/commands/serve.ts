import { once } from "node:events";
import { unwatchFile, watchFile } from "node:fs";
import * as z from "zod";
import type { Kernel } from "../../../app/types.ts";
import { messageOf } from "../../../core/failure.ts";
import { wholeNumber } from "../../parameters.ts";
import { listOperators } from "../../space-view.ts";
import { agentOption, readOptions } from "../arguments.ts";
import { type Cli, UsageError } from "../cli.ts";
import type { Define } from "../commands.ts";
import { count, fields, sections } from "../terminal.ts";
import { serverLog } from "../views/server-log.ts";

const schema = z.object({ port: wholeNumber(0, 65535).default(7700), host: z.string().min(1).default("127.0.0.1") });

/** Reloads on SIGHUP and, with `watch`, when one of the config's files changes. */
function keepCurrent(cli: Cli, kernel: Kernel, watch: boolean): void {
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
      .then(() => follow(kernel.files));
  };
  // Polling by path survives editors that save by renaming, swapped symbolic links, and container mounts.
  const follow = (files: readonly string[]) => {
    if (!watch) return;
    for (const file of watched) if (!files.includes(file)) unwatchFile(file, reload);
    for (const file of files) if (!watched.includes(file)) watchFile(file, { interval: 250 }, reload);
    watched = [...files];
  };
  follow(kernel.files);
  process.on("SIGHUP", reload);
  cli.defer(async () => {
    await reloading;
    follow([]);
  });
}

export const define: Define = (command, cli) => {
  command
    .option("-p, --port <number>", "the port; 0 takes a free one (default: 7700)")
    .option("--host <address>", "the address to listen on (default: 127.0.0.1)")
    .option("--stdio", "serve one agent over standard input and output, in place of HTTP")
    .addOption(agentOption())
    .option("--watch", "reload when the config changes, as SIGHUP always does")
    .action(async (options) => {
      const address = readOptions(schema, options);
      if (options.stdio && (options.port ?? options.host) !== undefined) {
        throw new UsageError("--stdio does not listen on a port, so it takes no --port or --host.");
      }
      if (!options.stdio && options.agent !== undefined) {
        throw new UsageError("--agent goes with --stdio. Over HTTP, the token says who is calling.");
      }
      const interrupted = once(cli.interruption(), "abort");
      const opening = cli.kernel({ jobs: true, sources: "all", log: serverLog(cli) });

      if (options.stdio) {
        const [kernel, { serveStdio }] = await Promise.all([opening, import("../../mcp/stdio.ts")]);
        const space = cli.spaceOf(kernel);
        const server = serveStdio(space, space.agent(options.agent));
        keepCurrent(cli, kernel, options.watch);
        await Promise.race([server.closed, interrupted]);
        return server.close();
      }

      const [kernel, { serveHttp }] = await Promise.all([opening, import("../../http/server.ts")]);
      const { url, close } = await serveHttp(kernel, address);
      keepCurrent(cli, kernel, options.watch);
      cli.print({ url, mcp: `${url}/mcp`, pid: process.pid }, () => {
        const serving = `toolkernel serves ${count(listOperators(kernel).length, "operator")} at ${url}`;
        return sections(serving, fields({ MCP: `${url}/mcp`, REST: `${url}/v1, described by ${url}/openapi.json` }));
      });
      await interrupted;
      kernel.log.info("Stopping once the calls in flight have ended. Interrupt again to stop at once.");
      await close();
    });
};
