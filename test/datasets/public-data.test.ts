import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { openDataset } from "../support/datasets.ts";
import { hasPythonModels, multilingualEndpoint } from "../support/embedders.ts";
import { publicData } from "../support/paths.ts";

const folder = publicData("datasets");

/** Code point order. */
const compare = (a, b) => (typeof a === "number" ? a - b : Buffer.compare(Buffer.from(a), Buffer.from(b)));

const TESTS = {
  eq: (value, given) => value === given,
  ne: (value, given) => value !== given,
  in: (value, given) => given.includes(value),
  notIn: (value, given) => !given.includes(value),
  gt: (value, given) => value !== null && compare(value, given) > 0,
  gte: (value, given) => value !== null && compare(value, given) >= 0,
  lt: (value, given) => value !== null && compare(value, given) < 0,
  lte: (value, given) => value !== null && compare(value, given) <= 0,
  isNull: (value, given) => (value === null) === given,
};

const holds = (where, row) =>
  Object.entries(where).every(([key, given]) => {
    if (key === "and") return given.every((each) => holds(each, row));
    if (key === "or") return given.some((each) => holds(each, row));
    if (key === "not") return !holds(given, row);
    if (typeof given !== "object" || given === null) return row[key] === given;
    return Object.entries(given).every(([name, operand]) => TESTS[name](row[key], operand));
  });

function plainRows(path) {
  const rows = parse(readFileSync(path), { columns: true, cast: (text) => text.trim().normalize() });
  for (const name of Object.keys(rows[0])) {
    const numeric = rows.every((row) => !Number.isNaN(Number(row[name])));
    for (const row of rows) row[name] = row[name] === "" ? null : numeric ? Number(row[name]) : row[name];
  }
  return rows;
}

test.runIf(folder).each(["birdstrikes.csv", "countries-multilingual.csv"])(
  "seeded random filters over %s give what a plain evaluation gives",
  { timeout: 180_000 },
  async (file) => {
    const rows = plainRows(join(folder, file));
    const names = Object.keys(rows[0]);
    const { data } = await openDataset(undefined, { dataset: join(folder, file) });
    let seed = 20_240_131;
    const below = (count) => {
      seed = (seed * 48271) % 2147483647;
      return seed % count;
    };
    const pick = (items) => items[below(items.length)];
    const some = (make) => Array.from({ length: below(4) }, make);
    function filter(depth) {
      const shape = below(depth > 0 ? 8 : 4);
      if (shape === 4) return { not: filter(depth - 1) };
      if (shape === 5) return { ...filter(depth - 1), ...filter(depth - 1) };
      if (shape > 5) return { [pick(["and", "or"])]: some(() => filter(depth - 1)) };
      const name = pick(names);
      const value = () => pick(rows)[name];
      const kind = pick(Object.keys(TESTS));
      const given = kind === "isNull" ? below(2) === 0 : /^in|In$/.test(kind) ? some(value) : value();
      return { [name]: shape === 0 || given === null ? value() : { [kind]: given } };
    }

    let partial = 0;
    for (let round = 0; round < 300; round++) {
      const [where, column, direction] = [filter(3), pick(names), pick(["asc", "desc"])];
      const matching = rows.filter((row) => holds(where, row));
      const sorted = matching.toSorted(({ [column]: a }, { [column]: b }) =>
        a === null || b === null ? (a === null) - (b === null) : compare(a, b) * (direction === "asc" ? 1 : -1),
      );
      const found = await data("query", { where, orderBy: { column, direction }, limit: 25 });
      expect(found, JSON.stringify(where)).toMatchObject({ results: sorted.slice(0, 25), total: matching.length });

      const sizes = new Map();
      for (const row of matching) sizes.set(row[column], (sizes.get(row[column]) ?? 0) + 1);
      const counted = await data("count", { where, groupBy: column, limit: 1000 });
      expect([counted.total, counted.groups]).toEqual([matching.length, sizes.size]);
      expect(counted.results.filter((group) => group.count !== sizes.get(group[column]))).toEqual([]);
      if (matching.length > 0 && matching.length < rows.length) partial++;
    }
    expect(partial).toBeGreaterThan(150);
  },
);

async function ndcgAt5({ ids }, tool, language, asked = () => true) {
  const lines = readFileSync(join(folder, `xquad/queries.${language}.jsonl`), "utf8")
    .trim()
    .split("\n");
  const queries = lines.map((line) => JSON.parse(line)).filter(asked);
  let gain = 0;
  for (const { query, relevant } of queries) {
    const rank = (await ids(tool, { text: query, limit: 5, select: ["id"] })).indexOf(relevant[0]);
    if (rank >= 0) gain += 1 / Math.log2(rank + 2);
  }
  return gain / queries.length;
}

const paragraphs = (language) => ({ dataset: join(folder, `xquad/docs.${language}.jsonl`), search: ["text"] });

test.runIf(folder).each(["en", "zh"])(
  "on xquad in %s, search reaches an nDCG@5 of 0.95",
  { timeout: 180_000 },
  async (language) => {
    const score = await ndcgAt5(await openDataset(undefined, paragraphs(language)), "search", language);
    expect(score).toBeGreaterThanOrEqual(0.95);
  },
);

test.runIf(folder && hasPythonModels())(
  "with a multilingual model, German and Chinese questions find English paragraphs",
  { timeout: 900_000 },
  async () => {
    // One paragraph in ten and half of its questions, for time. The benchmark runs the whole set.
    const lines = readFileSync(paragraphs("en").dataset, "utf8").trim().split("\n");
    const kept = lines.filter((_, at) => at % 10 === 0).join("\n");
    const settings = { format: "json", search: ["text"], timeout: "10m" };
    const dataset = await openDataset(kept, settings, { embedder: await multilingualEndpoint() });
    const asked = ({ relevant }, at) => at % 2 === 0 && kept.includes(`"${relevant[0]}"`);
    for (const language of ["de", "zh"]) {
      expect(await ndcgAt5(dataset, "similar", language, asked)).toBeGreaterThanOrEqual(0.8);
    }
  },
);
