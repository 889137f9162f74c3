// The program that an isolate runs, as a worker thread or as a process: it loads the user's file and serves it.

import { isDeepStrictEqual } from "node:util";
import { parentPort, workerData } from "node:worker_threads";
import { isStandard } from "../../core/contract/standard.ts";
import { describeIssues } from "../../core/contract/validate.ts";
import { ConfigError, Failure } from "../../core/failure.ts";
import { isObject, parseJson, stringifyJson } from "../../core/json.ts";
import type { Operator, Result } from "../../core/operator.ts";
import { Channel } from "./channel.ts";
import { contextOf } from "./context.ts";
import { loadModule } from "./load.ts";
import { answerMemoryChecks } from "./memory.ts";
import type { Brief, GatewayMethods, IsolateMethods, Verdict } from "./protocol.ts";

const brief: Brief = workerData ?? JSON.parse(process.argv.pop() ?? "");
let operators: Operator[] = [];

async function check(operator: number, side: "input" | "output", value: unknown) {
  const { validateInput, validateOutput } = operators[operator] ?? {};
  return (await (side === "input" ? validateInput : validateOutput)?.(value)) ?? { value };
}

function asJson(value: unknown, otherwise: unknown): Verdict {
  try {
    const shown = parseJson(stringifyJson(value));
    return isDeepStrictEqual(shown, value)
      ? { value }
      : { value: isObject(shown) ? shown : otherwise, converted: true };
  } catch {
    return { value: otherwise, converted: true };
  }
}

const methods: IsolateMethods = {
  async describe() {
    try {
      const { found, withheld } = await loadModule(brief);
      operators = found.map(({ operator }) => operator);
      const described = found.map(({ definition, operator: { name, contract, settings } }) => {
        const checks = (["input", "output"] as const).filter((side) => isStandard(definition[side]));
        return { name, contract, settings, checks };
      });
      return { operators: described, withheld };
    } catch (thrown) {
      if (thrown instanceof ConfigError && thrown.problems[0]) return { problem: thrown.problems[0].message };
      throw thrown;
    }
  },

  async check({ operator, value }) {
    const checked = await check(operator, "input", value);
    return checked.issues ? checked : asJson(checked.value, value);
  },

  async run(run, signal) {
    const input = run.convert ? await check(run.operator, "input", run.input) : { value: run.input };
    if (input.issues) throw new Failure(describeIssues(input.issues), { code: "invalid_input", delivery: "unsent" });
    const { context, flush } = contextOf(run, gateway, signal);
    const { data } = (await (operators[run.operator] as Operator).run(input.value, context).finally(flush)) as Result;
    const output = await check(run.operator, "output", data);
    return output.issues ? { data, issues: output.issues } : { data: output.value };
  },
};

const post = (text: string) => (parentPort ? parentPort.postMessage(text) : process.send?.(text));
const gateway: Channel<GatewayMethods, IsolateMethods> = new Channel(post, methods, brief.maxReplyBytes);
(parentPort ?? process).on("message", (text: unknown) => gateway.receive(text));

if (parentPort) answerMemoryChecks(brief.memory, () => gateway.note("outOfMemory", null));
else process.on("disconnect", () => process.exit());
