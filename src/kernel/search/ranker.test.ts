import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { toyEndpoint } from "../../../test/support/embedders.ts";
import { publicData } from "../../../test/support/paths.ts";
import { openEmbedder } from "../../embedders/open.ts";
import { embedderSettings } from "../../embedders/settings.ts";
import { openStore } from "../../store/store.ts";
import { Ranker } from "./ranker.ts";

const listing = (name, description, input = { type: "object" }) => ({ name, contract: { description, input } });

const CATALOG = [
  listing("billing_createRefund", "Sends a payment back."),
  listing("billing_listInvoices", "Lists what a customer has been charged."),
  listing("airqualityforecast", "Tells whether it is safe to go outside."),
  listing("geo_route", "查询两地之间的驾车路线"),
  listing("mail_send", "Sends a message.", { properties: { attachment: { description: "A spreadsheet" } } }),
];

async function setUp(settings) {
  const store = await openStore(":memory:", Date.now);
  onTestFinished(() => store.close());
  const records = await store.space("test");
  const warn = vi.fn();
  const embedder = settings && openEmbedder(embedderSettings.parse(settings), { scrub: (text) => text }, ".");
  const start = () => {
    const ranker = new Ranker({ embedder, records, log: { warn } });
    return async (text, listings = CATALOG, options = {}) =>
      (await ranker.search(listings, text, { limit: 5, penalty: () => 0, ...options })).map(({ name }) => name);
  };
  return { search: start(), start, warn };
}

test.each([
  ["refunding an order", "billing_createRefund"],
  ["invoice", "billing_listInvoices"],
  ["forecast", "airqualityforecast"],
  ["驾车怎么走", "geo_route"],
  ["spreadsheets", "mail_send"],
  ["billing_listInvoices", "billing_listInvoices"],
])("%s finds %s first", async (text, name) => {
  expect((await (await setUp()).search(text))[0]).toBe(name);
});

test("text that shares no word with any operator finds nothing", async () => {
  const { search } = await setUp();
  for (const text of ["zebra", "the of and", "", '*"(']) expect(await search(text)).toEqual([]);
});

test("the penalty orders operators that fit equally well, and never lifts a worse fit", async () => {
  const { search } = await setUp();
  const copies = Array.from({ length: 40 }, (_, at) => listing(`s${at}_weather`, "Gives the weather in a city."));
  const listings = [...copies, listing("tourism", "Sights of a city.")];
  const penalty = ({ name }) => ({ tourism: 0, s31_weather: 1, s7_weather: 2 })[name] ?? 3;
  expect(await search("weather in a city", listings, { limit: 2, penalty })).toEqual(["s31_weather", "s7_weather"]);
});

test("a caller's order does not depend on operators that it cannot see", async () => {
  const { search } = await setUp();
  const visible = [listing("a", "merger"), listing("b", "layoffs")];
  const hidden = Array.from({ length: 20 }, (_, at) => listing(`h${at}`, "merger"));
  expect((await search("merger layoffs", [...visible, ...hidden]))[0]).toBe("b");
  expect(await search("merger layoffs", visible)).toEqual(["a", "b"]);
});

test("with an embedder it finds by meaning, and after a restart embeds only what has changed", async () => {
  const endpoint = await toyEndpoint();
  const { search, start } = await setUp(endpoint.settings);
  expect((await search("reimburse"))[0]).toBe("billing_createRefund");
  endpoint.texts.length = 0;
  expect((await start()("parcel", [...CATALOG, listing("track", "Finds a package.")]))[0]).toBe("track");
  expect(endpoint.texts).toEqual(["track: Finds a package.", "parcel"]);
});

test("while the embedder is down it searches by words and warns, and then takes the embedder up again", async () => {
  const endpoint = await toyEndpoint();
  const { search, warn } = await setUp(endpoint.settings);
  endpoint.answer = (response) => response.writeHead(503).end();
  expect(await search("invoice")).toEqual(["billing_listInvoices"]);
  expect(warn).toHaveBeenCalledWith(expect.stringMatching(/words alone.*503/));
  endpoint.answer = undefined;
  vi.setSystemTime(Date.now() + 60_000);
  onTestFinished(() => void vi.useRealTimers());
  expect((await search("reimburse"))[0]).toBe("billing_createRefund");
});

const sets = publicData("tool-search");

test.runIf(sets).each([
  ["metatool", 0.65],
  ["bfcl-live-multiple", 0.92],
])("on %s, words alone put a right tool in the first five for %d of the queries", async (set, least) => {
  const read = (file) =>
    readFileSync(join(sets, set, file), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  const listings = read("tools.jsonl").map((tool) => listing(tool.name, tool.description, tool.inputSchema));
  const queries = read("queries.jsonl");
  const { search } = await setUp();
  let hits = 0;
  for (const { query, relevant } of queries)
    hits += (await search(query, listings)).some((name) => relevant.includes(name));
  expect(hits / queries.length).toBeGreaterThanOrEqual(least);
});
