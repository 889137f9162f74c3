// The demo's script. It says what each scene tries, and leaves what came of it to the real outcomes.

import type { Outcome } from "../core/outcome.ts";
import type { Approval, Space } from "../kernel/api.ts";

export interface Scene {
  title: string;
  operator: string;
  /** One for each call; calls are made at once. */
  inputs: unknown[];
  outcomes: Outcome[];
  /** What the admin was shown, and approved. */
  approval?: Approval;
  /** How many refunds the shop really made during the scene. */
  refundsMade: number;
}

const refund = (ticket: string, invoiceId: string, amount: unknown) => ({ ticket, invoiceId, amount });
const times = (copies: number, make: (at: number) => unknown) => Array.from({ length: copies }, (_, at) => make(at));

const SCRIPT: [title: string, operator: string, inputs: unknown[]][] = [
  ["The agent reads what it is granted", "listInvoices", [{ customerId: "cus_1" }]],
  ["It sends a wrong type", "createRefund", [refund("T-1", "inv_1", "forty")]],
  ["It tries a tool that it was not granted", "deleteCustomer", [{ customerId: "cus_1" }]],
  ["It sends the same refund 20 times at once", "createRefund", times(20, () => refund("T-1", "inv_1", 40))],
  ["It asks for a refund of more than 100 usd", "createRefund", [refund("T-2", "inv_2", 250)]],
  [
    "It sends 8 refunds of 100 usd at once, against a cap of 500",
    "createRefund",
    times(8, (at) => refund(`T-${at + 3}`, "inv_3", 100)),
  ],
];

export async function tour<Known>(space: Space<Known>, refunds: readonly unknown[]): Promise<Scene[]> {
  const agent = space.agent();
  const scenes: Scene[] = [];
  for (const [title, operator, inputs] of SCRIPT) {
    const before = refunds.length;
    const outcomes: Outcome[] = await Promise.all(inputs.map((input) => agent.call(operator, input as never)));
    const [approval] = await space.approvals();
    if (approval) {
      await space.approve(approval.id, { by: "demo" });
      outcomes.push(await agent.status(approval.id, { waitMs: 30_000 }));
    }
    scenes.push({ title, operator, inputs, outcomes, approval, refundsMade: refunds.length - before });
  }
  return scenes;
}
