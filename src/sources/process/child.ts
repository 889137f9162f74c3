// A child process as every source runs one: it sees a minimal environment, its stderr goes to the log, and when it
// ends, or we do, so does everything that it started.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import type { Log } from "../../core/log.ts";
import { guardTree, isWindows } from "./guard.ts";
import { Output } from "./output.ts";

const BASICS = isWindows
  ? "APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATH PATHEXT PROCESSOR_ARCHITECTURE PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE"
  : "HOME LANG LC_ALL LOGNAME PATH SHELL TERM TMPDIR TZ USER";
/** Where a network has its own certificate authority, `npx` and `uvx` cannot fetch a server without these paths. */
const CERTIFICATES = "NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE SSL_CERT_DIR SSL_CERT_FILE";
const INHERITED = `${BASICS} ${CERTIFICATES}`;

/** How long a child has to end by itself once its stdin is closed. */
const GRACE_MS = 500;
/** How long to go on reading after an exit, when a process that it started still holds the pipes. */
const LAST_OUTPUT_MS = 250;

/** What a program needs in order to run at all, and `declared`. */
export function minimalEnvironment(declared: Readonly<Record<string, string>>): Record<string, string> {
  const inherited = INHERITED.split(" ").flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : []));
  return { ...Object.fromEntries(inherited), ...declared };
}

export interface Program {
  command: string;
  args: readonly string[];
  env: Readonly<Record<string, string>>;
  cwd: string;
  /** Opens Node's message channel to it. */
  ipc?: true;
}

export interface Ending {
  /** The end of a sentence, such as `exited with code 3`. */
  how: string;
  /** False when the program never ran. */
  started: boolean;
  /** The last lines on its stderr. They are for admins, not for callers. */
  lastWords: string;
}

export interface Child {
  readonly process: ChildProcessWithoutNullStreams;
  /** Resolves once it has ended and its output has been read. */
  readonly ended: Promise<Ending>;
  /** Ends it and its whole tree. With `now`, it gets no time to finish. Never rejects. */
  stop(now?: boolean): Promise<void>;
}

function whyNotStarted(error: NodeJS.ErrnoException, { command, cwd }: Program): string {
  if (!existsSync(cwd)) return `could not start: its folder ${cwd} does not exist`;
  if (error.code === "EACCES") return `could not start: ${command} is not executable`;
  if (error.code !== "ENOENT") return `could not start: ${error.message}`;
  return `could not start: ${command} was not found${/\s/.test(command) ? " (its arguments belong in args)" : ""}`;
}

/** Throws only for a command that no system could run, such as one that holds a zero byte. */
export function startChild(program: Program, log: Log): Child {
  // On Windows, commands such as npx are batch files, which take a lookup and quoting of their own.
  const launch: typeof spawn = isWindows ? createRequire(import.meta.url)("cross-spawn") : spawn;
  const mark = randomUUID();
  const child = launch(program.command, program.args, {
    cwd: program.cwd,
    env: minimalEnvironment({ ...program.env, TOOLKERNEL_CHILD: mark }),
    stdio: program.ipc ? ["pipe", "pipe", "pipe", "ipc"] : "pipe",
    serialization: "advanced",
    detached: !isWindows,
    windowsHide: true,
  }) as ChildProcessWithoutNullStreams;
  const { pid } = child;
  const ended = new Promise<Ending>((resolve) => {
    child.on("error", (error) => {
      if (pid === undefined) resolve({ how: whyNotStarted(error, program), started: false, lastWords: "" });
    });
    child.on("exit", () => setTimeout(() => setImmediate(closePipes), LAST_OUTPUT_MS).unref());
    child.on("close", (code, signal) => {
      const how = signal ? `was ended by ${signal}` : `exited with code ${code}`;
      resolve({ how, started: true, lastWords: stderr.last });
    });
  });
  const closePipes = () => {
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy();
  };
  const stderr = new Output(child.stderr, "stderr", log).follow();
  // A broken pipe means that the child is ending, and `ended` says how.
  child.stdin.on("error", () => {});
  if (pid === undefined) return { process: child, ended, stop: async () => {} };

  const release = guardTree(pid, mark);
  let swept: Promise<void> | undefined;
  const sweep = () => {
    swept ??= release().then((guarded) => {
      if (!guarded) killGroup(pid);
    });
    return swept;
  };
  child.on("exit", sweep);
  return {
    process: child,
    ended,
    async stop(now) {
      child.stdin.end();
      if (now && !isWindows) child.kill("SIGKILL");
      const grace = setTimeout(sweep, now ? 0 : GRACE_MS);
      await ended;
      clearTimeout(grace);
      await sweep();
    },
  };
}

function killGroup(pid: number): void {
  try {
    process.kill(isWindows ? pid : -pid, "SIGKILL");
  } catch {
    // It has ended already.
  }
}
