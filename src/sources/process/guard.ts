// Nothing in this process runs after SIGKILL, so each child has a guard outside it: a shell that waits on a pipe
// from here. However the pipe closes, on purpose or by our death, the guard ends the child's whole tree.

import { spawn } from "node:child_process";

export const isWindows = process.platform === "win32";

// The tree is the child's process group and, where /proc shows environments, whatever left the group but still
// carries the child's mark. It gets SIGTERM, then two seconds, then SIGKILL.
const SCRIPT = `
group=$1 mark=$2
signal() {
  kill -$1 -$group; missed=$?
  for file in $(grep -lF "$mark" /proc/[0-9]*/environ); do
    file=\${file#/proc/}; kill -$1 \${file%/*} && missed=0
  done
  return $missed
}
read _
signal TERM || exit 0
for pause in 0.02 0.08 0.1 0.3 0.5 1; do sleep $pause; signal 0 || exit 0; done
signal KILL; exit 0`;

/**
 * Guards the tree of the child `pid`, which leads its own process group and has `mark` in its environment. Returns
 * a function that ends the tree, and resolves to whether the guard was there to do it.
 */
export function guardTree(pid: number, mark: string): () => Promise<boolean> {
  const [shell, ...args] = isWindows
    ? [process.env.ComSpec ?? "cmd.exe", "/d", "/c", `set /p _= & taskkill /T /F /PID ${pid} & exit 0`]
    : ["/bin/sh", "-c", SCRIPT, "toolkernel-guard", String(pid), mark];
  const guard = spawn(shell, args, {
    // In a session of its own, a signal to our process group does not reach it.
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
    env: isWindows ? undefined : { PATH: `/usr/bin:/bin:${process.env.PATH}` },
    windowsHide: true,
    windowsVerbatimArguments: true,
  });
  const done = new Promise<boolean>((resolve) => {
    guard.on("error", () => resolve(false)).on("exit", (code) => resolve(code === 0));
  });
  return () => {
    guard.stdin?.destroy();
    return done;
  };
}
