import { onTestFinished } from "vitest";
import { startBank } from "../support/bank.ts";
import { openKernel } from "../support/kernel.ts";
import { scratch } from "../support/paths.ts";

/** A kernel in front of the bank. `another()` opens a second one on the same file, as another process would. */
export async function withBank({ refund = {}, agent = {}, more = {}, onEffect, ...options } = {}) {
  const folder = scratch();
  const bank = await startBank(folder, { onEffect });
  onTestFinished(bank.close);
  const allow = ["bank_refund", "bank_findRefunds"];
  const config = {
    sources: { bank: bank.source },
    operators: { bank_refund: { cost: { usd: "input.body.amount" }, ...refund } },
    agents: { support: { allow, budgets: [{ unit: "usd", limit: 1000, per: "day" }], ...agent }, sales: { allow } },
    ...more,
  };
  const another = async (changes = {}, moreOptions = {}) => {
    const kernel = await openKernel({ ...config, ...changes }, { folder, ...options, ...moreOptions });
    const support = kernel.agent("support");
    return {
      kernel,
      support,
      refund: (body, callOptions) => support.call("bank_refund", { body }, callOptions),
      spent: async () => (await support.budgets())[0].used,
    };
  };
  return { bank, config, folder, another, ...(await another()) };
}
