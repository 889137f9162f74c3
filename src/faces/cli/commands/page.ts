import { findEntry } from "../../space-view.ts";
import { type Define, UsageError } from "../cli.ts";

export const define: Define = (command, cli) => {
  command
    .argument("<id>", "the call")
    .argument("[page]", "counted from 1", "1")
    .action(async (id, number) => {
      if (!/^\d+$/.test(number)) throw new UsageError("A page is a whole number, counted from 1.");
      const space = await cli.space();
      const page = await space.agent((await findEntry(space, id)).agent).page(id, Number(number));
      cli.print(page, () => page.text);
      if (!cli.json) cli.note(`Page ${page.page} of ${page.pages}.`);
    });
};
