// Reads the command line, runs one command, and turns whatever it throws into a message and an exit code.

import { Command, CommanderError, Option } from "commander";
import { ConfigError, messageOf, RequestError } from "../../core/failure.ts";
import { version } from "../../core/version.ts";
import { reserveStdout } from "../stdout.ts";
import { Cli, EXIT } from "./cli.ts";
import { commands } from "./commands.ts";
import { paint } from "./terminal.ts";

function report(cli: Cli, thrown: unknown): number {
  if (thrown instanceof CommanderError && thrown.exitCode === 0) return EXIT.ok;
  const usage = thrown instanceof CommanderError;
  const helpShown = usage && thrown.code === "commander.help";
  const message = helpShown ? "A command is missing." : messageOf(thrown).replace(/^error: /, "");
  if (cli.json) {
    const known = thrown instanceof RequestError ? thrown.code : usage ? "usage" : "error";
    const error = thrown instanceof ConfigError ? { code: "config", problems: thrown.problems } : { code: known };
    cli.print({ error: { ...error, message } }, () => "");
  } else if (!helpShown) cli.note(`${paint("red", "error:")} ${message}`);
  if (process.env.TOOLKERNEL_DEBUG && thrown instanceof Error) cli.note(String(thrown.stack));
  return usage ? EXIT.usage : EXIT.failed;
}

/** Resolves to the exit code, once everything that the command opened is closed and its output has drained. */
export async function run(args: string[]): Promise<number> {
  const config = new Option("-c, --config <file>", "the config file").env("TOOLKERNEL_CONFIG");
  const program = new Command("toolkernel")
    .description("The layer between AI agents and their tools.")
    .version(version, "-V, --version")
    .addOption(config.default("toolkernel.yaml"))
    .option("--space <name>", "act on this Space, and not on the root one")
    .option("--json", "print one JSON value on standard output")
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeOut: (text) => reserveStdout().write(text), outputError: () => {} })
    .enablePositionalOptions()
    .exitOverride();

  // The shared options are taken before or after the command's name, and `--version` after it is the command's own.
  const shared = program.options.filter((option) => option.long !== "--version");
  const share = (command: Command) => {
    command.configureHelp({ showGlobalOptions: false });
    for (const { flags, description } of shared) {
      const option = new Option(flags, description).helpGroup("Shared options:");
      command.addOption(option).on(`option:${option.name()}`, (value = true) => {
        program.setOptionValueWithSource(option.name(), value, "cli");
      });
    }
    command.commands.forEach(share);
  };

  // Set ahead of parsing, so that a mistake earlier on the line is reported as JSON too.
  program.setOptionValue("json", args.includes("--json"));
  const cli = new Cli(program.opts());
  try {
    for (const [group, entries] of Object.entries(commands)) {
      for (const [name, summary, load] of entries) {
        const command = program.command(name).description(summary).summary(summary).helpGroup(`${group}:`);
        if (!args.includes(name)) continue;
        (await load()).define(command, cli);
        share(command);
      }
    }
    await program.parseAsync(args, { from: "user" });
    return cli.exitCode;
  } catch (thrown) {
    return report(cli, thrown);
  } finally {
    await cli.close();
    for (const stream of [process.stderr, reserveStdout()]) await new Promise((drained) => stream.write("", drained));
  }
}
