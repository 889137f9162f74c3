// What each page's examples should do. An entry is for the examples that hold its text, and the first that fits is
// taken. It is a pattern for what a command or a program prints, or a function that tries the example at the desk.

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parse, stringify } from "yaml";
import { restAs } from "../secrets/service.ts";
import { serve } from "../support/command-line.ts";
import { hasTransformers, transformersFolder } from "../support/embedders.ts";
import { root } from "../support/paths.ts";
import { backUp, compose, onPostgres, restore, scrape } from "./operations.ts";
import { PROGRAMS } from "./programs.ts";
import { CREDENTIAL } from "./services.ts";
import {
  after,
  answers,
  exampleWith,
  GETTING_STARTED,
  guardsRefunds,
  logsIn,
  prints,
  refund,
  serving,
  shown,
} from "./trials.ts";

/** The examples that are not run here, and why. */
export const NOT_RUN = {
  "README.md": { "npm ci && npm test": "It is this suite, and .ci/run starts it in these words." },
  "docs/architecture.md": { "find -> authorize": "It is a diagram." },
  "docs/deployment.md": { "FROM node": "It needs a Docker engine." },
  "docs/telemetry.md": { "npm install": "It needs the registry, so test/packaging runs it." },
};

const CONTRACT_USERS = `operators: { crm_getContact: { fallback: crm_lookup } }
skills:
  first_customer: { description: Gives the first., steps: [{ id: first, call: crm_lookup, with: { id: c_1 } }] }
`;

const SKILL = () => exampleWith("docs/skills.md", "refund_latest:");
const TICKET = { customerId: "c_1", ticket: "T-1" };

export const EXPECTED = {
  "README.md": {
    // .ci/run has made the install, which cannot be made again under a running suite.
    "npm run demo": async (desk, code) => {
      expect(await desk.run(code.replace("npm ci", `cd "${root}"`))).toMatch(/The shop made 1 refund/);
    },
    ...GETTING_STARTED,
    "sources:": guardsRefunds,
    createKernel: /^ok true\n$/,
  },
  "docs/adapters.md": PROGRAMS.adapters,
  "docs/agent.md": {
    "model:": (desk, code) => desk.load(`${code}operators: { billing_createRefund: { risk: medium } }\n`),
    "toolkernel chat": prints(/billing_createRefund.*It is refunded/s, { input: "Refund it.\n", exit: 3 }),
    openChat: PROGRAMS.chat,
    "widget: table": (desk, code) =>
      desk.load(code, (kernel) => expect(kernel.catalog.get("crm_search").settings.widget).toBe("table")),
  },
  "docs/architecture.md": {
    "src/\n": (_, code) => {
      const folders = readdirSync(join(root, "src")).filter((name) => !name.includes("."));
      expect(code.match(/(?<=^ {2})\w+(?=\/)/gm).sort()).toEqual(folders);
    },
  },
  "docs/cli.md": {
    "toolkernel demo": /The shop made 1 refund/,
    ...GETTING_STARTED,
    "--key ticket-17": after((desk) => desk.save("# billing_, files_\n"), /"id": "re_1"/),
    files_write_file: /wrote to reply.txt/,
    "toolkernel explain": /would run/,
  },
  "docs/configuration.md": { "sources:": guardsRefunds },
  "docs/console.md": {
    "admins:": async (desk, code) => {
      await serving(code)(desk);
      const me = await restAs(`http://127.0.0.1:${desk.port}`, process.env.OPS_TOKEN)("GET /v1/me");
      expect(me.json).toMatchObject({ role: "admin", name: "ops" });
    },
  },
  "docs/contracts.md": {
    "breaking, held": async (desk, code) => {
      await desk.load(CONTRACT_USERS);
      desk.crm.idField = "customerId";
      expect(await desk.run("toolkernel check", { exit: 1 })).toMatch(shown(code.replace(/\w{22}/, "...")));
    },
    "accept crm_lookup": after((desk) => desk.save("# crm_\n"), /Accepted 1 change/),
    "accept --lock": /toolkernel.lock/,
    "git add": after((desk) => desk.run("git init"), /^$/),
  },
  "docs/datasets.md": {
    tickets_count: /"team": "north",\s+"count": 2.*"team": "south",\s+"count": 1/s,
    north_desk: (desk, code) =>
      desk.load(`${code}agents: { north_desk: { allow: ["*"] }, auditor: { allow: ["*"] } }\n`, async (kernel) => {
        const { data } = await kernel.agent("north_desk").call("tickets_query", {});
        expect([data.total, data.results[0].email]).toEqual([3, undefined]);
      }),
    "kernel.dataset": PROGRAMS.rows,
  },
  "docs/deployment.md": { "store:": onPostgres, "services:": compose, pg_dump: backUp, pg_restore: restore },
  "docs/expressions.md": {
    "when:": (desk, code) =>
      desk.load(
        stringify({ agents: { support: { allow: [{ match: "billing_createRefund", ...parse(code) }] } } }),
        async (kernel) => {
          const call = (currency) =>
            kernel.agent().call("billing_createRefund", { body: { ...refund(101).body, currency } });
          expect([await call("eur"), await call("gbp")]).toMatchObject([{ status: "ok" }, { status: "refused" }]);
        },
      ),
    "with:": answers(
      "mapped",
      { team: "north", days: 9 },
      { data: { amount: 40, subject: "Refund of in_1", tags: ["refund", "north"], queue: "late" } },
      (code) => {
        const input = {
          type: "object",
          properties: { team: { type: "string" }, days: { type: "integer" } },
          required: ["team", "days"],
        };
        const steps = [{ id: "invoice", call: "billing_getInvoice", with: { id: "in_1" } }];
        return stringify({ skills: { mapped: { description: "Maps.", input, steps, return: parse(code).with } } });
      },
    ),
  },
  "docs/gateway.md": {
    curl: after(serving("# billing_\n"), /"result":.*"name":"billing_createRefund"/),
    "http:": async (desk, code) => {
      desk.save(code);
      const { url } = await serve([], { cwd: desk.folder });
      const ask = (host, exit) =>
        desk.run(`curl -H 'Host: ${host}' -H 'Origin: https://app.example.com' ${url}/`, { exit });
      await Promise.all([ask("tools.example.com", 0), ask("gateway.internal", 0), ask("other.example", 22)]);
    },
  },
  "docs/library.md": { createKernel: /^Acme\n$/ },
  "docs/limits.md": {
    "budgets:": (desk, code) =>
      desk.load(code, async (kernel) => {
        expect(await kernel.agent().call("billing_createRefund", refund(501))).toMatchObject({
          error: { code: "over_budget" },
        });
      }),
    "batch:": (desk, code) =>
      desk.load(code, async (kernel) => {
        const ids = Array.from({ length: 12 }, (_, at) => `c_${at}`);
        const outcomes = await Promise.all(ids.map((id) => kernel.agent().call("crm_getContact", { id })));
        expect(outcomes.map(({ data }) => data?.id)).toEqual(ids);
      }),
  },
  "docs/mcp-sources.md": { "toolkernel call": /"text": "Acme"/ },
  "docs/modules.md": {
    "// operators.js": (desk, code) => desk.write("operators.js", code),
    "toolkernel call": /"euros": 3/,
  },
  "docs/openapi.md": {
    "toolkernel list": /^(?!.*deleteInvoice).*billing_createRefund/s,
    "call billing_listInvoices": /"id": "in_1"/,
    "toolkernel call billing_createRefund": /"id": "re_1"/,
  },
  "docs/plans.md": {
    "plans:": async (desk, code) => {
      desk.write("plans/offboard.md", exampleWith("docs/plans.md", "# Offboarding"));
      await answers(
        "handle_refund",
        {},
        { data: { step: { tools: ["billing_listInvoices"] } } },
        () => `${code}# access_\n`,
      )(desk, code);
    },
    "# Offboarding": answers(
      "offboard",
      {},
      { data: { steps: [{ name: "List their access" }, { name: "Revoke it" }] } },
      () => "plans: { offboard: ./plans/offboard.md } # access_\n",
    ),
  },
  "docs/policy.md": {
    "agents:": guardsRefunds,
    "webhook:": (desk, code) =>
      desk.load(`${code}agents: { support: { allow: [billing_*] } }\n`, async (kernel) => {
        const { id } = await kernel.agent().call("billing_createRefund", refund(1, "T-3"));
        await expect.poll(() => desk.posts.join()).toContain(id);
      }),
  },
  "docs/rest.md": { curl: after(serving("# billing_\n"), /"status":"ok".*"id":"re_1"/) },
  "docs/review.md": {
    "check --server": /_search input.state +missing-enum/,
    "check --openapi": after((desk) => desk.write("api.yaml", desk.read("billing.yaml")), /5 operators: 0 errors/),
    "test --module": /searchCrmCopy.*passed/s,
    "missing-enum": async (desk, code) => {
      desk.save(`\nsources:\n  crm: { command: node, args: [server.js] }\n`);
      expect(await desk.run("toolkernel check")).toMatch(shown(code));
    },
    "off:": (desk, code) => desk.load(`${code}# crm_\n`),
    "--junit": async (desk, code) => {
      await desk.run(code);
      expect(desk.read("reports/boundary.xml")).toMatch(/<testcase.*crm_search/);
    },
    "toolkernel test": /passed/,
    boundaryCases: PROGRAMS.boundary,
  },
  "docs/search.md": {
    "url:": (desk, code) =>
      desk.load(`${code}# billing_\n`, async (kernel) => {
        await kernel.agent().search("reimburse");
        expect(desk.embedder.texts.join("\n")).toMatch(/^(?=.*^search_query: reimburse$)(?=.*^search_document: )/ms);
      }),
    "local:": async (desk, code) => {
      if (!hasTransformers()) return;
      desk.link(join(transformersFolder, "node_modules/@huggingface"), "node_modules/@huggingface");
      await desk.load(`${code}# billing_\n`, async (kernel) => {
        const best = async () => (await kernel.agent().search("reimbursement"))[0]?.name;
        await expect.poll(best, { timeout: 200_000 }).toMatch(/Refund/);
      });
    },
  },
  "docs/secrets.md": {
    "< token.txt": after((desk) => desk.write("token.txt", `${CREDENTIAL}\n`), /Rotated crm/),
    "secret set": after((desk) => desk.save(""), /Set crm/, { input: "an earlier value" }),
    "secret list": /^crm /m,
    "secret remove": /Removed crm/,
    // Until someone logs in, that source is down.
    "tracker:": async (desk, code) => {
      await desk.load(code.replace(/^ +tracker:.*/m, ""));
      desk.save(code);
    },
    "login tracker --agent": async (desk, code) => {
      const own = 'mcp", credentials: { support: { auth: { oauth: authorization_code } } } }';
      desk.write("toolkernel.yaml", desk.read("toolkernel.yaml").replace('mcp" }', own));
      await logsIn(desk, code);
    },
    "login tracker": async (desk, code) => {
      await logsIn(desk, code);
      expect(await desk.run("toolkernel call tracker_read")).toContain('"person": "someone"');
    },
    logout: /Logged out|Forgot/,
    "omit:": answers(
      "crm_getContact",
      { id: "c_1" },
      { data: expect.not.objectContaining({ ssn: expect.anything() }) },
    ),
    "token list": /support.*help desk/,
    "token revoke": async (desk, code) => {
      const [{ id }] = JSON.parse(await desk.run("toolkernel token list --json"));
      expect(await desk.run(code.replace(/tok_\w+/, id))).toContain(`Revoked ${id}`);
    },
    "jwt:": (desk, code) =>
      desk.load(code, async (kernel) => {
        expect(await kernel.authenticate(await desk.provider.sign({ groups: ["on-call"] }))).toMatchObject({
          role: "agent",
        });
      }),
  },
  "docs/skills.md": {
    "refund_latest:\n": answers("refund_latest", TICKET, { data: { refundId: "re_1" } }),
    '"status": "failed"': async (desk, code) => {
      desk.refundStatus = 422;
      const loose = (_, value) => (typeof value === "string" ? expect.stringMatching(shown(value)) : value);
      await answers("refund_latest", { ...TICKET, ticket: "T-2" }, JSON.parse(code, loose))(desk, SKILL());
    },
    "Skill refund_latest, step": async (desk, code) => {
      desk.save(SKILL().replace("version: 1", "version: 2").replace("[0].amount", "[0].id"));
      expect(await desk.run("toolkernel check", { exit: 1 })).toMatch(shown(code));
    },
    "chains:\n": answers("ingest", { feed: "monday" }, { data: { stored: 3 } }),
    "tests:": async (desk, code) => {
      desk.save(SKILL() + code);
      expect(await desk.run("toolkernel test refund_latest --verbose")).toMatch(/pass.*refunds the latest invoice/);
    },
    // The store knows the skills above, which have the same names and versions.
    defineSkill: (desk, code) => desk.run("rm -r .toolkernel").then(() => PROGRAMS.skills(desk, code)),
  },
  "docs/spaces.md": {
    "spaces:": (desk, code) => {
      desk.save(code);
      desk.write("globex/toolkernel.yaml", "admins: { ops: {} }");
    },
    "# acme/": (desk, code) => {
      desk.write("acme/toolkernel.yaml", code);
      desk.write("acme/.env", "SUPPORT_TOKEN=acme-0d9e17c1d4b2");
    },
    "secret set": prints(/Set crm/, { input: CREDENTIAL }),
    "toolkernel log": after(
      (desk) => desk.run(`toolkernel call crm_search '{"query": "Acme"}' --space acme`),
      /crm_search +ok/,
    ),
  },
  "docs/telemetry.md": {
    OTEL_EXPORTER: async (desk, code) => {
      desk.save("# billing_\n");
      const gateway = await desk.keep(code);
      await desk.run(exampleWith("docs/rest.md", "curl"));
      await gateway.stop();
      expect(desk.posts.join()).toMatch(/\/v1\/traces .*billing_createRefund/s);
    },
    scrape_configs: scrape,
    "--export csv": async (desk, code) => {
      await desk.run(code);
      expect(desk.read("support.csv")).toMatch(/"support",.*"billing_createRefund",write,ok/);
    },
    "/v1/export": after(async (desk) => {
      await desk.run(`toolkernel call billing_getInvoice '{"id": "none"}'`, { exit: 1 });
      await desk.keep();
    }, /^\{.*"operator":"billing_getInvoice".*\}\n$/),
  },
  "docs/validation.md": { "customerId: required": PROGRAMS.message },
  "docs/writes.md": {
    "key: input": (desk, code) =>
      desk.load(code, async (kernel) => {
        const call = () => kernel.agent().call("billing_createRefund", refund(40));
        expect([await call(), await call()]).toMatchObject([{ resource: "re_1" }, { replayed: true }]);
      }),
    "reconcile:": (desk, code) => {
      desk.refundStatus = 500;
      return answers("billing_createRefund", refund(40, "T-2"), { status: "ok", data: { id: "re_2" } })(desk, code);
    },
  },
  "examples/code-review/toolkernel.yaml": {
    code_review: async (desk, code) => {
      desk.write("repo/new.js", "debugger;\n");
      const commit = "git commit --allow-empty -m Change";
      await desk.run("git config --global user.name Test && git config --global user.email test@example.com");
      await desk.run(
        `cd ../repo && git init -b main && ${commit} && git switch -c my-branch && git add . && ${commit}`,
      );
      expect(await desk.run(code.replace("/path/to/", `${desk.folder}/`))).toContain('"posted": true');
    },
    notes: async (desk, code) => expect(await desk.run(code.replace("/path/to/", "../"))).toContain("new.js:1"),
  },
  "examples/ingest/toolkernel.yaml": { monday: /"stored": 3/, tuesday: prints(/Order 5/, { exit: 1 }) },
};
