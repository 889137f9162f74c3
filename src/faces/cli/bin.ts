#!/usr/bin/env node
import module from "node:module";

// From Node 22 on, compiled code is kept between runs. It only covers what is imported afterwards.
(module as { enableCompileCache?(): void }).enableCompileCache?.();

const { run } = await import("./program.ts");
const exitCode = await run(process.argv.slice(2));

// A user's module may have left a timer or a socket open, so the process is ended once its output has drained.
process.stderr.write("", () => process.stdout.write("", () => process.exit(exitCode)));
