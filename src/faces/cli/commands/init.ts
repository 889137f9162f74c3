import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { createKernel } from "../../../app/kernel.ts";
import type { KernelConfig } from "../../../app/types.ts";
import { RequestError } from "../../../core/failure.ts";
import { NAME } from "../../../core/names.ts";
import { type Cli, type Define, UsageError } from "../cli.ts";
import { configText } from "../init/config-text.ts";
import { type Draft, draftSources } from "../init/drafts.ts";
import { EnvFile } from "../init/env-file.ts";
import { chooseGrants, questions } from "../init/grants.ts";
import { count, paint, prettyJson, sections, table } from "../terminal.ts";

/** A server's first start often includes its download. */
const FIRST_START_MS = 60_000;

/** Starts each source once, and gives each that answers its grants. Resolves to notes on what is amiss. */
async function goThroughTools(cli: Cli, drafts: readonly Draft[], env: EnvFile, asking: boolean): Promise<string[]> {
  if (drafts.length === 0) return [];
  cli.note(`Starting ${count(drafts.length, "server")}, to see what they offer. A first download can take a minute…`);
  // In memory, so that nothing is left behind if the person stops halfway.
  const sources = drafts.map(({ name, settings }) => [name, { ...settings, startTimeout: FIRST_START_MS }]);
  const config = { store: ":memory:", sources: Object.fromEntries(sources) };
  const options = { folder: dirname(cli.config), env: env.environment, jobs: false, lenient: true, log: () => {} };
  const kernel = await createKernel(config as KernelConfig, { ...options, startMs: 2 * FIRST_START_MS });
  const [statuses, all] = [kernel.sources(), kernel.catalog.all()];
  await kernel.close();

  const ask = asking ? questions(cli) : undefined;
  const notes: string[] = [];
  for (const { name, health, withheld } of statuses) {
    const draft = drafts.find((each) => each.name === name) as Draft;
    const tools = all.filter(({ source, tool }) => source === name && draft.offers(tool));
    if (health.state === "up") draft.grants = await chooseGrants(cli, name, tools, ask);
    else
      notes.push(
        `${name} could not be reached: ${health.state === "degraded" ? health.reason : "it is still starting"}`,
      );
    for (const tool of withheld) notes.push(`${name}: ${tool.name} is withheld: ${tool.reason}`);
  }
  if (drafts.some(({ grants, settings }) => !grants && "command" in settings)) {
    notes.push("A server gets few of this shell's variables. Put any that it needs, such as HTTPS_PROXY, in its env.");
  }
  return notes;
}

function summaryOf({ name, parked, grants }: Draft) {
  const named = (wanted: string) => [...(grants ?? [])].flatMap(([tool, grant]) => (grant === wanted ? tool.name : []));
  const state = parked ? "left out" : grants ? "up" : "not reached";
  return { name, state, allowed: named("allow"), confirmed: named("ask"), denied: named("deny") };
}

export const define: Define = (command, cli) => {
  command
    .option("--from <file>", "an MCP client's file: mcpServers, or VS Code's servers or settings")
    .option("-a, --agent <name>", "what to call the agent", "assistant")
    .option("--trust <sources...>", "take these servers even though they are given the config's folder")
    .option("-y, --yes", "ask nothing: allow reads, and send every write to a person")
    .action(async ({ from, agent, trust = [], yes }) => {
      const { config } = cli;
      if (!NAME.test(agent)) throw new UsageError("--agent: a name is up to 64 letters, digits, _ and -.");
      if (existsSync(config)) {
        throw new RequestError(
          "conflict",
          `${config} already exists, and is left as it is. Give --config another path.`,
        );
      }
      mkdirSync(dirname(config), { recursive: true });
      const env = new EnvFile(dirname(config));
      const { drafts, notes } =
        from === undefined ? { drafts: [], notes: [] } : await draftSources(from, config, env, trust);
      notes.push(
        ...(await goThroughTools(
          cli,
          drafts.filter(({ parked }) => !parked),
          env,
          cli.interactive && !yes,
        )),
      );
      if (env.missing.size > 0) notes.push(`Give ${[...env.missing].join(", ")} a value in ${env.path}.`);

      const token = (role: string) => env.keep(`TOOLKERNEL_${role}_TOKEN`, randomBytes(32).toString("base64url"));
      const tokens = { agent: token("AGENT"), admin: token("ADMIN") };
      env.save();
      writeFileSync(config, configText(drafts, agent, tokens), { flag: "wx" });

      // Desktop clients start servers in no particular folder, and often with a short PATH.
      const args = [
        resolve(import.meta.dirname, "../bin.js"),
        "serve",
        "--stdio",
        "--agent",
        agent,
        "--config",
        config,
      ];
      const snippet = { mcpServers: { toolkernel: { command: process.execPath, args } } };
      const sources = drafts.map(summaryOf);
      const rows = sources.map(({ name, state, allowed, confirmed, denied }) => {
        return [
          name,
          state,
          ...[allowed, confirmed, denied].map(({ length }) => (state === "up" ? String(length) : "")),
        ];
      });
      cli.print({ config, env: env.path, agent, sources, notes, snippet }, () =>
        sections(
          `Wrote ${paint("bold", config)}. Its secrets and tokens are in ${env.path}, which git ignores.`,
          rows.length > 0
            ? table(rows, ["source", "state", "allowed", "go to a person", "not granted"])
            : "Add your sources to it, and grant their operators under allow.",
          notes.map((note) => `${paint("yellow", "note:")} ${note}`).join("\n"),
          "Put this in your client's file in place of its servers (VS Code says servers, not mcpServers):",
          prettyJson(snippet),
          `Or run toolkernel serve, and give the client its /mcp address and, as its bearer token, the value of ${tokens.agent.slice(2, -1)} in .env.\nWhat waits for you is in toolkernel approvals, and every call in toolkernel log.`,
        ),
      );
    });
};
