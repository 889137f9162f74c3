import { randomBytes } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseJson, stringifyJson } from "../json.ts";
import { Scrubber } from "./scrubber.ts";

function knowing(...secrets) {
  const scrubber = new Scrubber();
  for (const secret of secrets) scrubber.add(secret);
  return scrubber;
}

const SECRET = `sk/live+"9f<2>" é'x~&=4b7c1d`;
const seeded = { seed: 7, numRuns: 300 };

test.each([
  ["plain", SECRET],
  ["a URL component", encodeURIComponent(SECRET)],
  ["a form field", new URLSearchParams({ a: SECRET }).toString().slice(2)],
  ["Python's quote", "sk/live%2B%229f%3C2%3E%22%20%C3%A9%27x~%26%3D4b7c1d"],
  ["lower-case percent escapes", encodeURIComponent(SECRET).replace(/%../g, (code) => code.toLowerCase())],
  ["JSON", JSON.stringify(SECRET).slice(1, -1)],
  ["JSON within JSON", JSON.stringify(JSON.stringify(SECRET)).slice(3, -3)],
  ["PHP's JSON", String.raw`sk\/live+\"9f<2>\" \u00e9'x~&=4b7c1d`],
  ["Go's JSON", String.raw`sk/live+\"9f\u003c2\u003e\" é'x~\u0026=4b7c1d`],
  ["HTML", "sk/live+&quot;9f&lt;2&gt;&quot; é&#39;x~&amp;=4b7c1d"],
  ["hex", Buffer.from(SECRET).toString("hex")],
  ["upper-case hex", Buffer.from(SECRET).toString("hex").toUpperCase()],
  ["base64", Buffer.from(SECRET).toString("base64")],
])("a secret is hidden when it is echoed as %s", (_how, echoed) => {
  expect(knowing(SECRET).text(`got ${echoed} back`)).toBe("got [redacted] back");
});

test("any secret is hidden wherever it stands, and the text around it is kept", () => {
  const secrets = fc.array(fc.stringMatching(/^[a-z0-9]{8,70}$/), { minLength: 1, maxLength: 5 });
  const around = fc.stringMatching(/^[A-Z ]{0,80}$/);
  fc.assert(
    fc.property(secrets, around, around, ([secret, ...others], before, after) => {
      const scrubber = knowing(secret);
      expect(scrubber.text(before + secret + after)).toBe(`${before}[redacted]${after}`);
      for (const other of others) scrubber.add(other);
      expect(scrubber.text(before + secret + after)).toBe(`${before}[redacted]${after}`);
    }),
    seeded,
  );
});

test("a secret inside a longer base64 or hex text is hidden at every alignment, across line breaks too", () => {
  const encoding = fc.constantFrom("base64", "base64url", "hex");
  const lineEnd = fc.constantFrom("", "\n", "\r\n", "\\n", "\\r\\n");
  fc.assert(
    fc.property(fc.stringMatching(/^[!-~]{16,50}$/), fc.nat(120), encoding, lineEnd, (secret, lead, kind, end) => {
      const encoded = Buffer.from(`${" ".repeat(lead)}${secret} tail`).toString(kind);
      const scrubbed = knowing(secret).text(encoded.replace(/.{76}/g, `$&${end}`));
      const left = scrubbed.replaceAll(end || "\0", "").replace("[redacted]", "");
      expect(encoded.length - left.length).toBeGreaterThanOrEqual(Math.floor((secret.length * 4) / 3) - 1);
    }),
    { ...seeded, numRuns: 1500 },
  );
});

test("a secret is found at every place in a long text, in any script", () => {
  for (const secret of ["tok-0123456789", "пароль-от-базы"]) {
    const scrubber = knowing(secret);
    for (const middle of [0, 32_768, 65_536]) {
      for (let at = middle; at < middle + 1200; at += at < middle + 40 ? 1 : 97) {
        const before = "✓".repeat(Math.max(0, at - 30));
        expect(
          scrubber
            .text(`${before}${secret}${" ".repeat(600)}`)
            .slice(before.length)
            .trim(),
        ).toBe("[redacted]");
      }
    }
  }
});

test("a key of many lines is hidden when it is printed line by line", () => {
  const body = randomBytes(144).toString("base64").match(/.{64}/g);
  const lines = ["-----BEGIN PRIVATE KEY-----", ...body, "-----END PRIVATE KEY-----"];
  expect(knowing(lines.join("\n")).value(body)).toEqual(["[redacted]", "[redacted]", "[redacted]"]);
});

test("secrets that overlap leave no part of either", () => {
  expect(knowing("abcdefgh1234", "1234ijklmnop").text("x abcdefgh1234ijklmnop y")).toBe("x [redacted] y");
});

test("keys, numbers, bytes and what toJSON gives are scrubbed, and the original is not changed", () => {
  const token = "tok-0123456789";
  const value = {
    [token]: [{ pin: 48151623 }],
    url: new URL(`https://x.example/?k=${token}`),
    file: Buffer.from(token),
  };
  expect(knowing(token, "48151623").value(value)).toEqual({
    "[redacted]": [{ pin: "[redacted]" }],
    url: "https://x.example/?k=[redacted]",
    file: Buffer.from("*".repeat(token.length)),
  });
  expect(value[token]).toEqual([{ pin: 48151623 }]);
});

test("a value with no secret in it comes back as itself", () => {
  const value = { list: [1, Number.NaN, null, { at: new Date(), text: "nothing to see here" }] };
  expect(knowing(SECRET).value(value)).toBe(value);
});

test("exact numbers and a __proto__ key survive beside a secret", () => {
  const text = (word) => `{"id":12345678901234567890,"__proto__":{"a":"${word}"},"l":[98765432109876543210,"${word}"]}`;
  expect(stringifyJson(knowing("tok-0123456789").value(parseJson(text("tok-0123456789"))))).toBe(text("[redacted]"));
});

test("a short secret is hidden only where it stands alone, and a very short one not at all", () => {
  const scrubber = knowing("hunter", "true", "1");
  expect(scrubber.text("1 true hunters, password=hunter&a=b%20hunter")).toBe(
    "1 true hunters, password=[redacted]&a=b%20[redacted]",
  );
  const image = { type: "image", mimeType: "image/png", data: `${randomBytes(300_000).toString("base64")}+hunter/` };
  expect(scrubber.value(image)).toBe(image);
});

test("an image that holds a secret loses it and stays valid base64", () => {
  const svg = Buffer.from("<svg><text>tok-0123456789</text></svg>");
  const { data } = knowing("tok-0123456789").value({ mimeType: "image/svg+xml", data: svg.toString("base64") });
  expect(atob(data)).toHaveLength(svg.length);
  expect(atob(data)).toMatch(/^<svg><text>[^0-9]+<\/text><\/svg>$/);
});

test("of a token that rotates, the latest values are kept and old ones are let go", () => {
  const scrubber = knowing("lasting-secret");
  const tokens = Array.from({ length: 1000 }, (_, turn) => `rotating-token-${turn}-end`);
  for (const token of tokens) {
    scrubber.add(token, "crm");
    expect(scrubber.text(token)).toBe("[redacted]");
  }
  const hidden = tokens.filter((token) => scrubber.text(token) !== token);
  expect(hidden).toEqual(expect.arrayContaining(tokens.slice(-8)));
  expect(hidden.length).toBeLessThan(200);
  expect(scrubber.text("lasting-secret")).toBe("[redacted]");
});
