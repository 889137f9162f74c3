// How often a real model completes a plan, with and without step verification:
// `node bench/plans/completion.js URL MODEL [--runs N] [--verbose]`, on any OpenAI-compatible endpoint.
// Both arms get the same requests and seeds. What counts is what the tools really did, and not what the plan says.

import { parseArgs } from "node:util";
import { createKernel, defineOperator, openChat } from "../../dist/index.js";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: "string", default: "6" }, verbose: { type: "boolean" } },
});
const [url, name] = positionals;
const PEOPLE = ["ada", "ben", "cleo", "dev", "eli", "fay", "gus", "hana"];
/** A model that stops in the middle of the plan is told to go on, this many times. */
const NUDGES = 2;

const STEPS = { lock_account: "Lock the account", notify_hr: "Tell HR" };
const input = { type: "object", properties: { person: { type: "string" } }, required: ["person"] };

async function run(seed, verify) {
  const user = PEOPLE[seed % PEOPLE.length];
  const made = new Set();
  const operators = Object.entries(STEPS).map(([tool, words]) =>
    defineOperator({
      name: tool,
      description: `${words}.`,
      input,
      run(given) {
        if (given.person.toLowerCase() === user) made.add(tool);
        return "ok";
      },
    }),
  );
  const steps = Object.entries(STEPS).map(([tool, words]) => ({
    name: words,
    do: `Call ${tool} for the person who is leaving.`,
  }));
  const kernel = await createKernel({
    store: ":memory:",
    operators,
    plans: { offboard: { description: "Offboards a person who is leaving.", verify, steps } },
    agents: { it: { allow: ["*"], confirm: "never", deny: ["toolkernel_status", "toolkernel_page"] } },
    turns: { limit: 4 },
    model: {
      url,
      name,
      timeout: "20m",
      params: { seed, temperature: 0.3, max_tokens: 80, parallel_tool_calls: false },
    },
  });
  const chat = openChat(kernel, { confirm: () => true });
  let status = "not started";
  let held = false;
  for (let turn = 0; turn <= NUDGES && (turn === 0 || status === "running"); turn++) {
    for await (const event of chat.stream(turn === 0 ? `Offboard ${user}, who is leaving.` : "continue")) {
      if (event.type === "plan") status = event.run.status;
      if (status === "finished") break;
      if (event.type === "result") held ||= event.outcome.error?.details?.rule === "plans.offboard.verify";
      if (!values.verbose) continue;
      if (event.type === "text") process.stdout.write(event.text);
      if (event.type === "call") console.log(" >", event.name, JSON.stringify(event.input));
      if (event.type === "result") console.log(" <", event.outcome.error?.code ?? event.outcome.status);
      if (event.type === "end") console.log(" .", event.reason, event.message ?? "");
    }
  }
  await kernel.close();
  console.log(`seed ${seed}, verify ${verify}: plan ${status}, ${made.size} of ${steps.length} calls made`);
  return { verify, held, finished: status === "finished", whole: made.size === steps.length };
}

const results = [];
for (let seed = 1; seed <= Number(values.runs); seed++) {
  const verified = await run(seed, true);
  // The model sees no difference between the arms until verification first holds it back.
  results.push(verified, verified.held ? await run(seed, false) : { ...verified, verify: false });
}
const rows = [true, false].map((verify) => {
  const own = results.filter((result) => result.verify === verify);
  return {
    verify,
    runs: own.length,
    "all calls made": own.filter(({ whole }) => whole).length,
    "and plan finished": own.filter(({ whole, finished }) => whole && finished).length,
    "finished with a call missing": own.filter(({ whole, finished }) => finished && !whole).length,
  };
});
console.table(rows);
