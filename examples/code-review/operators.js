// The four operators of the review. They work on the repository that REVIEW_REPO names, or the one they are run in.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { defineOperator } from "toolkernel";
import * as z from "zod";

async function git(signal, ...args) {
  const options = { cwd: process.env.REVIEW_REPO, signal, maxBuffer: 16e6 };
  return (await promisify(execFile)("git", ["--literal-pathspecs", ...args], options)).stdout;
}

/** A revision comes from an agent, so git must never take it for an option. */
const commitOf = async (signal, revision) =>
  (await git(signal, "rev-parse", "--verify", "--end-of-options", `${revision}^{commit}`)).trim();

const Change = z.object({ path: z.string(), added: z.array(z.int()).describe("The numbers of the new lines.") });
const File = z.object({ path: z.string(), text: z.string() });

export const diff = defineOperator({
  name: "diff",
  description: "Lists the text files that gained lines between two revisions.",
  effect: "read",
  input: z.object({ base: z.string(), head: z.string() }),
  output: z.object({ commit: z.string(), files: z.array(Change) }),
  async run({ base, head }, { signal }) {
    const commit = await commitOf(signal, head);
    const range = `${await commitOf(signal, base)}...${commit}`;
    const files = [];
    for (const path of (await git(signal, "diff", "--name-only", "-z", range)).split("\0").filter(Boolean)) {
      const patch = await git(signal, "diff", "--unified=0", "--no-color", "--no-ext-diff", range, "--", path);
      const added = [...patch.matchAll(/^@@ \S+ \+(\d+)(?:,(\d+))? @@/gm)].flatMap(([, first, count = 1]) =>
        Array.from({ length: Number(count) }, (_, offset) => Number(first) + offset),
      );
      if (added.length > 0) files.push({ path, added });
    }
    return { commit, files };
  },
});

export const readFile = defineOperator({
  name: "readFile",
  description: "Reads a file as it is in a commit.",
  effect: "read",
  input: z.object({ commit: z.string(), path: z.string() }),
  output: File,
  run: async ({ commit, path }, { signal }) => ({
    path,
    text: await git(signal, "show", `${await commitOf(signal, commit)}:${path}`),
  }),
});

const RULES = [
  [/^\s*debugger\b/, "Remove this debugger statement."],
  [/\beval\(/, "eval runs text as code."],
  [/(password|secret|token)\w*\s*[:=]\s*["'][^"']{8,}/i, "This looks like a credential."],
  [/^(<{7}|>{7}) /, "A merge conflict is unresolved."],
];

export const analyse = defineOperator({
  name: "analyse",
  description: "Looks for risks in the new lines of changed files.",
  effect: "read",
  input: z.object({ changes: z.array(Change), files: z.array(File) }),
  output: z.object({ findings: z.array(z.object({ path: z.string(), line: z.int(), message: z.string() })) }),
  run({ changes, files }) {
    const linesOf = new Map(files.map(({ path, text }) => [path, text.split("\n")]));
    const findings = changes.flatMap(({ path, added }) =>
      added.flatMap((line) => {
        const broken = RULES.filter(([pattern]) => pattern.test(linesOf.get(path)?.[line - 1] ?? ""));
        return broken.map(([, message]) => ({ path, line, message }));
      }),
    );
    return { findings };
  },
});

export const comment = defineOperator({
  name: "comment",
  description: "Adds a review comment to a commit, as a git note under refs/notes/review.",
  input: z.object({ commit: z.string(), body: z.string() }),
  output: z.object({ commit: z.string() }),
  async run({ commit, body }, { signal }) {
    await git(signal, "notes", "--ref=review", "append", `--message=${body}`, await commitOf(signal, commit));
    return { commit };
  },
});
