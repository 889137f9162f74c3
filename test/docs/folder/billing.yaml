openapi: 3.1.0
info: { title: Billing, version: "1" }
servers: [{ url: "https://billing.example/v1" }]
security: [{ bearer: [] }, { oauth: [invoices] }]
paths:
  /invoices:
    get:
      operationId: listInvoices
      description: Lists a customer's invoices, newest first.
      tags: [invoices]
      parameters: [{ name: customerId, in: query, required: true, schema: { type: string } }]
      responses:
        "200":
          description: The invoices.
          content:
            application/json:
              schema:
                type: object
                required: [invoices]
                properties: { invoices: { type: array, items: { $ref: "#/components/schemas/Sum" } } }
  /invoices/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: string } }]
    get:
      operationId: getInvoice
      description: Gives one invoice.
      tags: [invoices]
      responses: { "200": { $ref: "#/components/responses/Sum" } }
    delete:
      operationId: deleteInvoice
      description: Deletes a draft.
      tags: [invoices]
      responses: { "204": { description: Deleted. } }
  /refunds:
    get:
      operationId: listRefunds
      description: Finds the refunds that a request made.
      tags: [refunds]
      parameters: [{ name: requestId, in: query, schema: { type: string } }]
      responses:
        "200":
          description: The refunds.
          content:
            application/json:
              schema:
                type: object
                required: [refunds]
                properties: { refunds: { type: array, items: { $ref: "#/components/schemas/Sum" } } }
    post:
      operationId: createRefund
      description: Gives back some or all of an invoice.
      tags: [refunds]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [invoiceId, amount]
              properties:
                requestId: { type: string }
                invoiceId: { type: string }
                amount: { type: number }
                currency: { type: string }
      responses:
        "200":
          description: The refund.
          content:
            { application/json: { schema: { type: object, required: [id], properties: { id: { type: string } } } } }
components:
  schemas:
    Sum: { type: object, required: [id, amount], properties: { id: { type: string }, amount: { type: number } } }
  responses:
    Sum:
      {
        description: Its id and amount.,
        content: { application/json: { schema: { $ref: "#/components/schemas/Sum" } } },
      }
  securitySchemes:
    bearer: { type: http, scheme: bearer }
    oauth:
      type: oauth2
      flows: { clientCredentials: { tokenUrl: "https://billing.example/token", scopes: { invoices: Invoices } } }
