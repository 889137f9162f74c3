// A script that plays the agents. Each of its calls is real, and takes the whole path.

import { setTimeout as sleep } from "node:timers/promises";
import type { Space } from "../kernel/api.ts";

/** It asks nothing more of a person while this much already waits for one. */
const MOST_WAITING = 2;

const upTo = (most: number) => 1 + Math.floor(Math.random() * most);

export async function keepBusy(space: Space, signal: AbortSignal): Promise<void> {
  const [support, analyst] = [space.agent("support"), space.agent("analyst")];
  let tickets = 200;
  const ticket = () => `T-${++tickets}`;
  const customer = () => ({ customerId: `cus_${upTo(2)}` });
  const quiet = async (status: "pending" | "unknown") => (await space.calls({ status })).total < MOST_WAITING;

  async function followPlan() {
    const id = ticket();
    const options = { conversation: id };
    const steps = {
      getCustomer: customer(),
      trackParcel: customer(),
      sendEmail: { ticket: id, to: "a@shop.example", text: "It was delivered." },
    };
    await support.call("lostParcel", {}, options);
    for (const [name, input] of Object.entries(steps)) {
      await support.call(name, input, options);
      await support.call("toolkernel_next_step", {}, options);
    }
  }

  const notable = [
    async () =>
      (await quiet("pending")) &&
      support.call("createRefund", { ticket: ticket(), invoiceId: "inv_3", amount: 100 + 20 * upTo(15) }),
    async () =>
      (await quiet("unknown")) &&
      support.call("sendEmail", { ticket: ticket(), to: "a@shop.example", text: "We are sorry for the delay." }),
    followPlan,
    () => support.call("refundTicket", { ticket: ticket(), ...customer(), amount: 5 + upTo(20) }),
    () => analyst.call("createRefund", { ticket: ticket(), invoiceId: "inv_1", amount: 40 }),
    () => support.call("createRefund", { ticket: "T-1", invoiceId: "inv_1", amount: 40 }),
  ];
  const routine = [
    () => support.call("getCustomer", customer()),
    () => support.call("trackParcel", customer()),
    () => support.call("listInvoices", customer()),
    () => analyst.call("listInvoices", { customerId: `cus_${upTo(3)}` }),
    () => analyst.call("tickets_search", { text: "broken parcel" }),
  ];

  await Promise.all(notable.map((scene) => scene()));
  for (let turn = 1; !signal.aborted; turn++) {
    await (turn % 6 === 0 ? notable[(turn / 6) % notable.length] : routine[upTo(routine.length) - 1])?.();
    await sleep(200 + upTo(1000), undefined, { signal }).catch(() => {});
  }
}
