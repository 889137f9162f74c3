import type { Define } from "../cli.ts";
import { sections } from "../terminal.ts";
import { approvalCard } from "../views/approval.ts";

export const define: Define = (command, cli) => {
  command.action(async () => {
    const waiting = await (await cli.space()).approvals();
    cli.print(waiting, () => {
      if (waiting.length === 0) return "No call waits for approval.";
      return sections(
        ...waiting.map(approvalCard),
        "Decide with toolkernel approve ID, or toolkernel reject ID --reason TEXT.",
      );
    });
  });
};
