import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { RequestError } from "../../../core/failure.ts";
import { didYouMean } from "../../../core/names.ts";
import type { Cli, Define } from "../cli.ts";
import { moment } from "../views/time.ts";

function openBrowser(url: string): void {
  const openers: Record<string, string[]> = { darwin: ["open"], win32: ["rundll32", "url.dll,FileProtocolHandler"] };
  const [opener = "xdg-open", ...args] = openers[process.platform] ?? [];
  // Where there is no browser, the address has been printed.
  spawn(opener, [...args, url], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}

/** A browser on another machine cannot reach this one's loopback, so the person carries its last address here. */
function acceptPasted(redirectUrl: string, cli: Cli): void {
  const lines = createInterface({ input: process.stdin, terminal: false });
  cli.defer(() => lines.close());
  lines.on("line", async (line) => {
    const url = line.trim();
    const taken = url.startsWith(`${new URL(redirectUrl)}?`) && (await fetch(url).catch(() => undefined))?.ok;
    if (url && !taken) cli.warn(`That is not the end of this login. Its address starts with ${redirectUrl}?`);
  });
}

export const define: Define = (command, cli) => {
  command
    .argument("<source>")
    .option("-a, --agent <name>", "log in for this agent's own credential")
    .option("--no-browser", "only print the address")
    .action(async (source: string, { agent, browser }) => {
      // The source is about to say that it needs a login, which is no news.
      const space = await cli.space({ sources: (name) => name === source, lenient: true, log: () => {} });
      const names = Object.keys(space.config.sources);
      if (!names.includes(source)) {
        throw new RequestError("not_found", `There is no source ${source}.${didYouMean(source, names)}`);
      }
      const login = await space.secrets.login(source, {
        agent,
        visit(url, redirectUrl) {
          cli.note(`Open this address to log in to ${source}:\n\n${url}\n`);
          cli.note("If the browser is on another machine, paste here the address that it ends at.");
          acceptPasted(redirectUrl, cli);
          if (browser && cli.interactive) openBrowser(url);
        },
      });
      if (!login.renews && login.expiresAt) {
        cli.warn(`The server gave no refresh token, so this login ends at ${moment(login.expiresAt)}.`);
      }
      const scopes = login.scopes.length > 0 ? `, with ${login.scopes.join(" ")}` : "";
      cli.print({ source, agent, ...login }, () => `Logged in to ${source}${agent ? ` for ${agent}` : ""}${scopes}.`);
    });
};
