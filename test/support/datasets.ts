import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { createKernel } from "../../src/app/kernel.ts";
import { scratch } from "./paths.ts";
import { storeFor } from "./stores.ts";

export const TICKETS = `id,state,team,amount,opened,urgent,secret,note
1,open,north,120,2024-01-15T09:00:00Z,true,alpha,Printer jams on every second page
2,open,north,80.5,2024-01-15T23:30:00Z,false,alpha,"Refund asked for, package arrived late"
3,closed,north,,2024-02-01T08:00:00Z,false,beta,Error ERR-4012 when running the JavaScript export
4,closed,north,300,2024-03-09T12:00:00Z,true,beta,東京の倉庫で荷物が紛失しました
5,escalated,south,950,2024-03-10T12:00:00Z,true,gamma,Late refund for the merger team
6,escalated,south,15,2024-04-01T00:00:00Z,false,gamma,서울에서 배송이 늦었습니다
`;

/** A kernel whose source `t` is a dataset over `content`, with the agents `all` and `some`. */
export async function openDataset(content, settings = {}, more = {}, folder = scratch()) {
  const save = (text) => {
    writeFileSync(join(folder, "next"), text);
    renameSync(join(folder, "next"), join(folder, "t.csv"));
  };
  if (content !== undefined) save(content);
  const logged = [];
  const config = {
    store: "state.db",
    ...(await storeFor(folder)),
    sources: { t: { dataset: "t.csv", ...settings } },
    agents: { all: { allow: ["t_*"] }, some: { allow: ["t_*"] } },
    ...more,
  };
  const kernel = await createKernel(config, { folder, startMs: 60_000, log: ({ message }) => logged.push(message) });
  onTestFinished(() => kernel.close());
  const call = (tool, input = {}, agent = "all", options = {}) => kernel.agent(agent).call(`t_${tool}`, input, options);
  async function data(tool, input, agent) {
    const outcome = await call(tool, input, agent);
    expect(outcome.error).toBeUndefined();
    return outcome.data;
  }
  const ids = async (tool, input, agent) => (await data(tool, input, agent)).results.map(({ id }) => id);
  return { kernel, store: config.store, folder, logged, save, call, data, ids };
}
