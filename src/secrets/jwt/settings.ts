import * as z from "zod";
import { oneOrMore, webUrl } from "../../core/units.ts";

const text = z.string().min(1);
/** Whoever can change the keys on their way here can be anyone. */
const guarded = webUrl.refine(
  (value) => /^https:|^http:\/\/(127\.0\.0\.1|localhost|\[::1\])(:\d+)?(\/|$)/.test(value),
  "expected an https URL (http is taken on loopback only)",
);
const values = z.record(z.string(), oneOrMore).default({});

export const jwtSettings = z
  .strictObject({
    issuer: guarded.describe("The identity provider, exactly as its tokens name it in `iss`."),
    audience: text.describe("What tokens for this gateway carry in `aud`."),
    jwks: webUrl.optional().describe("Where its signing keys are. By default, discovered from the issuer."),
    resource: webUrl
      .optional()
      .describe("The gateway's public MCP address. By default the audience, where that is a URL."),
    scopes: z
      .array(z.string().regex(/^[!#-[\]-~]+$/, "expected one scope"))
      .default([])
      .describe("Scopes that every token must carry."),
    claim: text.default("sub").describe("The claim that says who the caller is, such as sub or groups."),
    agents: values.describe("For each agent, the values of the claim that stand for it. * is any."),
    admins: values.describe("For each admin, the values of the claim that stand for them."),
  })
  .refine(
    ({ agents, admins }) => Object.keys({ ...agents, ...admins }).length > 0,
    "name someone under agents or admins",
  )
  .refine(({ admins }) => !Object.values(admins).flat().includes("*"), {
    path: ["admins"],
    error: "* cannot make admins",
  });

export type JwtSettings = z.output<typeof jwtSettings>;
