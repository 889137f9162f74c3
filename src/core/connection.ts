// How a source that speaks HTTP gets its credentials, without knowing where they are kept or how they are renewed.

import * as z from "zod";

const text = z.string().min(1);
const client = { clientId: text, clientSecret: text, tokenUrl: text, scopes: z.array(text) };

const auth = z.union([
  z.strictObject({ bearer: text }),
  z.strictObject({ username: text, password: z.string() }),
  z.strictObject({ apiKey: text, in: z.enum(["header", "query", "cookie"]).optional(), name: text.optional() }),
  z
    .strictObject({ oauth: z.enum(["client_credentials", "authorization_code"]), authorizationUrl: text, ...client })
    .partial()
    .required({ oauth: true }),
]);

const credential = { headers: z.record(z.string(), z.string()).optional(), auth: auth.optional() };

export type Credential = z.output<z.ZodObject<typeof credential>>;

export const connectionSettings = {
  ...credential,
  credentials: z
    .record(z.string(), z.strictObject(credential))
    .optional()
    .describe("By agent: a credential that is used in place of the source's own."),
};
export type ConnectionSettings = z.output<z.ZodObject<typeof connectionSettings>>;

/** What a service's own description says about credentials. It fills in what the settings leave out. */
export interface Service {
  url: string;
  /** Where to discover OAuth endpoints from, as MCP describes. */
  discover?: true;
  apiKey?: { in: "header" | "query" | "cookie"; name: string };
  oauth?: { tokenUrl?: string; authorizationUrl?: string };
}

export interface Authorization {
  /** With lower-case names. */
  headers: Readonly<Record<string, string>>;
  query?: Readonly<Record<string, string>>;
}

export interface Connection {
  /** Whether this agent has a credential of its own, and so must not share an upstream session. */
  isOwnedBy(agent: string): boolean;
  /** What to send now; with no agent, for the source's own requests. Throws an `unsent` Failure. */
  authorize(agent?: string): Authorization | Promise<Authorization>;
  /** The service answered 401 or 403 to `sent`. Resolves to whether `authorize` now has something better. */
  renew(
    agent: string | undefined,
    sent: Authorization,
    challenge: { status: number; header?: string },
  ): Promise<boolean>;
}

export interface Credentials {
  /** Fills in each `${secret:NAME}` with its present value. Throws an `unsent` Failure when one is not set. */
  expand(template: string): string;
  /** Hears that a secret was set, rotated or removed. Returns a function that stops listening. */
  onChange(listener: () => void): () => void;
  connect(settings: ConnectionSettings, service: Service): Connection;
}
