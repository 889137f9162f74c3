// The REST call route beside the MCP lane of the same gateway, in front of the same stdio server.

import { measure, toolkernel } from "../harness/gateways.js";
import { httpClient } from "../harness/http.js";
import { mcpClient } from "../harness/mcp-client.js";
import { drive, interleave } from "../harness/rounds.js";
import { printTable, printTarget } from "../harness/table.js";

const WORK = [
  { title: "a small call, 32 callers", callers: 32, tool: "echo_echo" },
  { title: "a small call, one caller", callers: 1, tool: "echo_echo" },
  { title: "a 100 kB result, 8 callers", callers: 8, tool: "echo_large", more: { bytes: 100_000 } },
];

export default async function rest({ rounds, seconds }) {
  const gateway = await toolkernel();
  const [mcp, http] = [await mcpClient(gateway), httpClient(gateway.port)];
  const authorization = `Authorization: Bearer ${gateway.token}\r\n`;
  const lanes = {
    REST: async (tool, input) => {
      const { body } = await http.post(`/v1/operators/${tool}/call`, authorization, JSON.stringify(input));
      return JSON.parse(body).data;
    },
    MCP: async (tool, input) => (await mcp.call(tool, input)).content[0].text,
  };
  for (const { title, callers, tool, more } of WORK) {
    const contenders = {};
    for (const [name, call] of Object.entries(lanes)) {
      const task = async (n) => {
        const text = await call(tool, { text: `hello ${n}`, ...more });
        if (!text?.startsWith(`hello ${n}`)) throw new Error(`${name} gave a wrong answer to call ${n}`);
      };
      await drive(task, { callers, seconds });
      contenders[name] = () => measure(gateway, task, { callers, seconds });
    }
    const rows = await interleave(contenders, { rounds });
    printTable(title, rows, { perSecond: "a second", p50Ms: "p50 ms", p99Ms: "p99 ms", cpuUs: "gateway CPU µs" });
    printTarget("calls a second, against the MCP lane", rows.REST.perSecond / rows.MCP.perSecond, 0.8);
  }
  mcp.close();
  http.close();
  await gateway.stop();
}
