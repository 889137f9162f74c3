#!/usr/bin/env node
import module from "node:module";

// From Node 22 on, compiled code is kept between runs. It only covers what is imported afterwards.
(module as { enableCompileCache?(): void }).enableCompileCache?.();

const { run } = await import("./program.ts");

// A user's module may have left a timer or a socket open, so the process is not left to end by itself.
process.exit(await run(process.argv.slice(2)));
