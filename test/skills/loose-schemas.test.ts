// A service whose document, like most, marks nothing in its results as required.

import { expect, test } from "vitest";
import { connect, documentOf, json, text } from "../openapi/service.ts";

const object = (properties, required = []) => ({ type: "object", properties, required });
const amount = { type: "number" };
const invoices = { type: "array", items: object({ id: text, amount, note: text }) };
const document = documentOf({
  "/invoices": { get: { operationId: "list", responses: { 200: json(object({ invoices })) } } },
  "/refunds": {
    post: {
      operationId: "refund",
      requestBody: json(object({ invoiceId: text, amount, note: text }, ["invoiceId"])),
      responses: { 200: json(object({ id: text, fee: amount })) },
    },
  },
});

const first = (field) => `\${{ steps.open.invoices[0].${field} }}`;

function billing(invoice, { body = {}, source = {} } = {}) {
  const steps = [
    { id: "open", call: "api_list", expect: "size(result.invoices) > 0" },
    { id: "refund", call: "api_refund", with: { body: { invoiceId: first("id"), amount: first("amount"), ...body } } },
  ];
  const returned = { refundId: "${{ steps.refund.id }}", fee: "${{ steps.refund.fee }}" };
  const answer = ({ url }) => ({ json: url === "/invoices" ? { invoices: [invoice] } : { id: "re_1" } });
  return connect(document, { answer, source, skills: { latest: { description: "d", steps, return: returned } } });
}

test("a skill over fields that are not marked required loads, runs, and says what is left to run time", async () => {
  const { agent, kernel, last } = await billing({ id: "in_1", amount: 30 }, { body: { note: first("?note") } });
  const outcome = await agent.call("latest");
  expect([outcome.data, JSON.parse(last().text)]).toEqual([{ refundId: "re_1" }, { invoiceId: "in_1", amount: 30 }]);
  expect(kernel.skills.inspect(kernel.catalog).notes[0].message).toContain("invoices[0].amount is not promised");
});

test.each([
  ["a required field", { amount: 30 }, "id"],
  ["an optional field", { id: "in_1" }, "amount"],
])("a value that is missing for %s fails the step, and nothing is sent", async (_, invoice, field) => {
  const { agent, requests } = await billing(invoice);
  expect((await agent.call("latest")).error.message).toContain(`steps.open.invoices[0].${field} is missing`);
  expect(requests.map(({ method }) => method)).toEqual(["GET"]);
});

test("a misspelt field and a wrong type are still load errors, and so is an optional one under strict", async () => {
  await expect(billing({}, { body: { note: first("nte") } })).rejects.toThrow("Did you mean note?");
  await expect(billing({}, { body: { note: first("amount") } })).rejects.toThrow("is number, but string is expected");
  await expect(billing({}, { body: { invoiceId: first("?id") } })).rejects.toThrow("invoiceId is optional string");
  await expect(billing({}, { source: { strict: true } })).rejects.toThrow("invoiceId is optional string");
});
