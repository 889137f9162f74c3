import { describe, expect, test } from "vitest";
import { job, shop } from "./shop.ts";

const open = "- { id: open, call: list, with: { customer: c } }\n";
const first = (field) => `"\${{ steps.open.invoices[0].${field} }}"`;
const inspect = async (config) => {
  const kernel = await shop().open(config);
  return kernel.skills.inspect(kernel.catalog);
};

describe("loading a skill", () => {
  test.each([
    [
      `{ id: x, call: refund, with: { invoice: ${first("id")} } }`,
      "Skill job, step x (refund): cents is missing, but integer is required.",
    ],
    [
      `{ id: x, call: refund, with: { invoice: a, cents: ${first("id")} } }`,
      "cents is string, but integer is expected",
    ],
    [
      `{ id: x, call: refund, with: { invoice: a, cents: ${first("cents / 2")} } }`,
      "cents is number, but integer is expected",
    ],
    [
      `{ id: x, call: mark, with: { tag: ${first("idd")} } }`,
      /steps\[1\]\.with\.tag: .*has no field idd. Did you mean id/,
    ],
    ["{ id: x, call: mark, with: { tag: a, nte: b } }", "nte is not an expected field. Did you mean note?"],
    [`{ id: x, call: mark, with: { tag: ${first("note")} } }`, "tag is optional string, but string is required"],
    [`{ id: x, call: mark, with: { tag: ${first("po")} } }`, "tag is string or null, but string is expected"],
    ['{ id: x, call: mark, with: { tag: "PO ${{ steps.open.invoices[0].po }}" } }', "but text is expected"],
    ["{ id: x, call: mark, with: { tag: a }, when: \"steps.open.invoices[0].state == 'payed'\" }", "never equal"],
    ["{ id: x, call: mark, with: { tag: a }, expect: result.tag }", "result.tag is string, but boolean is expected"],
    ["{ id: x, call: mark, with: { tag: a }, forEach: steps.open }", "but array is expected"],
    ['{ id: x, call: mark, with: { tag: "${{ item }}" } }', /steps\[1\]\.with\.tag: .*item is not known here/],
    ['{ id: x, call: mark, with: { tag: "${{ steps.opne.id }}" } }', "Did you mean open?"],
    ['{ id: x, call: mark, with: { tag: "${{ steps.x.tag }}" } }', "steps.x has not run by then"],
    ["{ id: x, call: mark, with: steps.open }", "An expression goes inside ${{ }}"],
    ['{ id: x, call: mark, with: { tag: "${secret:crm}" } }', "cannot be given a secret"],
    ['{ id: x, call: mark, with: { tag: "steps.open.invoices[0].id" } }', /with\.tag: .*would be taken as text/],
    ['{ id: x, call: mark, with: { tag: "For {{ steps.open.invoices[0].id }}" } }', "would be taken as text"],
    ["{ id: x, call: mrk }", "there is no operator named mrk. Did you mean mark?"],
    ["{ id: open, call: echo }", "another step has this id"],
    ["{ id: x, call: echo, after: opn }", "Did you mean open?"],
    ["{ id: x, call: echo, version: 2 }", "echo is not a skill"],
    ["{ id: x, call: echo, onError: { call: mark } }", "tag is missing"],
    ["{ id: x, call: job }", "cycle: job -> job"],
  ])("refuses %s", async (step, message) => {
    await expect(shop().open(job(`${open}- ${step}`))).rejects.toThrow(message);
  });

  test("refuses the result of a step that may be skipped, until it is guarded", async () => {
    const steps = (guard) => `
      - { id: a, call: look, with: { tag: a }, onError: skip }
      - { id: b, call: mark, with: { tag: "\${{ steps.a.tag }}" }, ${guard} }`;
    await expect(shop().open(job(steps("")))).rejects.toThrow("tag is optional string, but string is required");
    expect((await inspect(job(steps("when: has(steps.a)")))).notes).toEqual([]);
  });

  test("takes an earlier step's expect as proof", async () => {
    const steps = `
      - { id: open, call: list, with: { customer: c }, expect: "has(result.invoices[0].note) && result.invoices[0].po != null" }
      - { id: x, call: mark, with: { tag: ${first("note")}, note: ${first("po")} } }`;
    expect((await inspect(job(steps))).notes).toEqual([]);
  });

  test("refuses a result that is not the declared output, a chain whose stages do not fit, and a longer cycle", async () => {
    const output = "output: { properties: { n: { type: string } } }\nreturn: { n: 1 }";
    await expect(shop().open(job(open, output))).rejects.toThrow("Skill job, return: n is 1, but string is expected");
    await expect(shop().open("chains: { c: { description: d, steps: [list, refund] } }")).rejects.toThrow(
      "Chain c, step refund: cents is missing",
    );
    await expect(
      shop().open("chains: { a: { description: d, steps: [b] }, b: { description: d, steps: [a] } }"),
    ).rejects.toThrow("cycle: a -> b -> a");
  });

  test("says that a link from a tool with no output is checked only at run time", async () => {
    const { notes } = await inspect(
      job('[{ id: a, call: echo }, { id: b, call: mark, with: { tag: "${{ steps.a.tag }}" } }]'),
    );
    expect(notes).toMatchObject([
      { message: expect.stringMatching(/step b .*checked only at run time.*echo \(step a\) declares no output/) },
    ]);
  });
});

describe("a skill whose operators are not all there", () => {
  test("loads while a source has never been up, and refuses to start before its first write", async () => {
    const { open, calls } = shop();
    const sources = { down: { command: process.execPath, args: ["--eval", "process.exit(1)"] } };
    const kernel = await open({
      ...job("[{ id: a, call: mark, with: { tag: a } }, { id: b, call: down_save }]"),
      sources,
    });
    const { status, error } = await kernel.agent().call("job", {});
    expect([status, error.message, calls]).toEqual(["refused", expect.stringContaining("down_save"), []]);
  });

  test("refuses to start once a step's operator has gone, and runs again when it is back", async () => {
    const { open, calls, operators } = shop();
    const kernel = await open(job("[{ id: a, call: mark, with: { tag: a } }, { id: b, call: echo }]"));
    kernel.remove("echo");
    expect([(await kernel.agent().call("job", {})).status, calls]).toEqual(["refused", []]);
    await kernel.add(operators.at(-1));
    expect((await kernel.agent().call("job", {})).status).toBe("ok");
  });
});

describe("inspecting a skill", () => {
  const steps = `
    - { id: a, call: look, with: { tag: a } }
    - { id: b, call: look, with: { tag: b }, when: "'<' != '\\"'" }
    - { id: c, call: mark, with: { tag: "\${{ steps.a.tag }}" }, onError: { call: echo } }`;

  test("draws which step waits for which", async () => {
    expect((await inspect(job(steps))).graph("job")).toBe(`flowchart TD
  input([input])
  s0["a: look"]
  input --> s0
  s1["b: look<br/>when '#60;' != '#34;'"]
  input --> s1
  s2[["c: mark"]]
  s0 --> s2
  s1 --> s2
  s2 -. error .-> h2["echo"]
  s2 --> result([result])
`);
  });

  test("finds the steps that an agent could not take", async () => {
    expect((await inspect(job(steps))).obstacles("job", (name) => name === "look")).toEqual([
      { step: "c", operator: "mark", certain: true },
      { step: "c", operator: "echo", certain: false },
    ]);
  });

  test("runs example cases on stubs, sends nothing, and says what is wrong with each that fails", async () => {
    const stubs = "a: { tag: x }, b: { tag: y }";
    const { open, calls } = shop();
    const kernel = await open(
      job(
        steps,
        `tests:
        - { name: passes, stubs: { ${stubs}, c: { tag: z } }, calls: { c: { tag: x }, c.onError: false }, returns: { tag: z } }
        - { name: fails as it should, stubs: { ${stubs}, c.onError: 1 }, errors: { c: No. }, failsAt: c }
        - { name: result, stubs: { ${stubs}, c: { tag: z } }, returns: { tag: w } }
        - { name: call, stubs: { ${stubs}, c: { tag: z } }, calls: { c: { tag: w } } }
        - { name: stale stub, stubs: { ${stubs}, c: { tag: 1 } } }
        - { name: no stub, stubs: { a: { tag: x } }, failsAt: b }`,
      ),
    );
    const results = await kernel.skills.inspect(kernel.catalog).test();
    expect(results.map(({ failures }) => failures.join())).toEqual([
      "",
      "",
      'It should return {"tag":"w"}, but it returned {"tag":"z"}.',
      'Step c should be given {"tag":"w"}, but it was given {"tag":"x"}.',
      expect.stringContaining("The stub of step c does not fit"),
      "Step b was called, and has no stub.",
    ]);
    expect(calls).toEqual([]);
  });
});

test("text that only resembles a reference, or is quoted as text, loads", async () => {
  const step = `- { id: x, call: mark, with: { tag: steps.txt, note: "\${{ '{{ steps.open }}' }}" } }`;
  const kernel = await shop().open(job(open + step));
  expect(kernel.problems).toEqual([]);
});
