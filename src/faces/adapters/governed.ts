// The other direction: a framework's own tools, put behind a kernel.

import type { Kernel, KernelConfig, KernelOptions } from "../../app/types.ts";
import type { Definition } from "../../core/define.ts";
import type { Agent } from "../../kernel/api.ts";
import type { ToolOptions } from "./toolbox.ts";

export interface Governed<Tools> {
  /** To give the framework in place of the originals. */
  tools: Tools;
  /** The same tools, marked with a conversation or a turn. */
  toolsFor(options: ToolOptions): Tools;
  /** For approvals, the journal, and closing. */
  kernel: Kernel;
}

/** With no `agents`, there is one, `default`, that is granted each of the tools by name. */
export async function governed<Tools>(
  definitions: Definition[],
  toolsOf: (agent: Agent, options?: ToolOptions) => Tools,
  config: KernelConfig = {},
  options: KernelOptions & { agent?: string } = {},
): Promise<Governed<Tools>> {
  const { createKernel } = await import("../../app/kernel.ts");
  const agents = config.agents ?? { default: { allow: definitions.map(({ name }) => name) } };
  const operators = [...definitions, ...[config.operators ?? []].flat()];
  const kernel = await createKernel({ ...config, agents, operators }, options);
  try {
    const agent = kernel.agent(options.agent);
    return { tools: toolsOf(agent), toolsFor: (marks) => toolsOf(agent, marks), kernel };
  } catch (error) {
    await kernel.close();
    throw error;
  }
}
