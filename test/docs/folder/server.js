// The manual's CRM, as an MCP server. Run as a program it serves stdio.

import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";

const Contact = z.object({ id: z.string(), name: z.string(), email: z.string(), ssn: z.string().optional() });
const contact = (id) => ({ id, name: "Acme", email: "buyer@example.com", ssn: "000-12-3456" });

/** `idField` is what `lookup` calls its argument. */
export function crmServer({ idField = "id" } = {}) {
  const server = new McpServer({ name: "crm", version: "1" });
  const tool = (name, description, input, outputSchema, run) => {
    const annotations = { readOnlyHint: !name.startsWith("create") };
    server.registerTool(
      name,
      { description, inputSchema: z.strictObject(input), outputSchema, annotations },
      (given) => {
        const structuredContent = run(given);
        return { structuredContent, content: [{ type: "text", text: JSON.stringify(structuredContent) }] };
      },
    );
  };
  const id = z.string();
  const state = z.string().describe("One of open, paid or void.").optional();
  const found = ({ query }) => ({ results: query === "Acme" ? [contact("c_1")] : [] });
  const many = ({ ids }) => ({ contacts: ids.map(contact) });
  tool(
    "search",
    "Finds accounts by name.",
    { query: z.string(), state },
    z.object({ results: z.array(Contact) }),
    found,
  );
  tool("lookup", "Gives an account's owner.", { [idField]: id }, Contact, (given) => contact(given[idField]));
  tool("getCustomer", "Gives the buyer on an order.", { id }, Contact, ({ id }) => contact(id));
  tool("getContact", "Gives one person.", { id }, Contact, ({ id }) => contact(id));
  tool("getContacts", "Gives several people.", { ids: z.array(id) }, z.object({ contacts: z.array(Contact) }), many);
  tool("createNote", "Adds a note to an account.", { text: z.string() }, z.object({ id }), () => ({ id: "n_1" }));
  server.registerResource("account", "crm://accounts/42", {}, ({ href }) => ({
    contents: [{ uri: href, text: "Acme" }],
  }));
  return server;
}

if (process.argv[1] === import.meta.filename) serveStdio(() => crmServer());
