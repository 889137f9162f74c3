import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { available, scratch } from "../../../../test/support/paths.ts";
import { python } from "../../../../test/support/python.ts";
import { datasetSettings } from "../settings.ts";
import { readData } from "./file.ts";

async function readPath(path, settings = {}) {
  const notes = [];
  const reading = { note: (note) => notes.push(note), progress() {} };
  const data = await readData(path, datasetSettings.parse({ dataset: path, ...settings }), reading);
  const rows = [];
  for await (const batch of data.rows(() => {})) rows.push(...batch.map(({ values }) => values));
  return { columns: data.columns.map(({ name, type }) => `${name}:${type}`), rows, notes: notes.join("\n") };
}

function read(content, settings = {}, name = "data.csv") {
  const path = join(scratch(), name);
  writeFileSync(path, content);
  return readPath(path, settings);
}

const CLEAN = {
  columns: ["name:text", "amount:number", "due:date", "zip:text"],
  rows: [
    ["Lee, Zoë", 1234.5, "2024-01-31", "01234"],
    ["NA", -20, "2024-02-03", "90210"],
  ],
};
const HEAD = "name,amount,due,zip\n";
const BODY = '"Lee, Zoë",1234.5,2024-01-31,01234\nNA,-20,2024-02-03,90210\n';
const respelled = (a, b, c, d) => `${HEAD}"Lee, Zoë","${a}","${b}",01234\nNA,"${c}","${d}",90210\n`;

test.each([
  ["nothing unusual", HEAD + BODY],
  ["a byte-order mark and Windows line ends", `\ufeff${HEAD}${BODY}`.replaceAll("\n", "\r\n")],
  ["semicolons and decimal commas", "name;amount;due;zip\nLee, Zoë;1.234,5;31.01.2024;01234\nNA;-20;03.02.2024;90210"],
  ["Excel's sep line", "sep=|\nname|amount|due|zip\nLee, Zoë|1234.5|2024-01-31|01234\nNA|-20|2024-02-03|90210"],
  ["tabs", "name\tamount\tdue\tzip\nLee, Zoë\t1234.5\t2024-01-31\t01234\nNA\t-20\t2024-02-03\t90210"],
  ["a title and export details", `Open items,,,\nExported by,ops,on Monday,\n\n${HEAD}${BODY}`],
  ["group names above the header", `Who,Money,Money,Where\n${HEAD}${BODY}`],
  ["a row of units", `${HEAD},EUR,,\n${BODY}`],
  ["a row of units that are dashes", `${HEAD},-,,\n${BODY}`],
  ["empty rows and an empty last column", `${HEAD}\n,,,\n  \n${BODY}\n,,,\n`.replaceAll("\n", ",\n")],
  ["a totals row and a footnote", `${HEAD}${BODY}Total,1214.5,,\n\nSource: the ledger\n`],
  ["a repeated header", HEAD + BODY.replace("\n", `\n${HEAD}`)],
  ["spaces after separators", HEAD.replaceAll(",", ", ") + BODY.replace(/,(?! )/g, ", ")],
  ["decomposed accents and no-break spaces", HEAD + BODY.normalize("NFD").replace(" ", "\u00a0")],
  ["accountants' numbers and month-first dates", respelled("$1,234.50", "1/31/2024", "($20.00)", "2/3/24")],
  ["typographic numbers and month names", respelled("1\u202f234,5", "31 Jan 2024", "−２０", "February 3rd, 2024")],
])("a file with %s gives the same rows as a clean one", async (_, content) => {
  expect(await read(content)).toMatchObject(CLEAN);
});

test("what is left out of a file is reported", async () => {
  const { notes } = await read(`Title\n${HEAD}${BODY}Total,1214.5,,\n\nSource: the ledger\n`);
  expect(notes).toMatch(/names were taken from row 2.*Row 7 .*footnote.*Row 5 was left out: it holds totals/s);
});

test.each([
  [
    "due\n01/02/2024\n03/04/2024",
    /"due".*"01\/02\/2024" \(row 2\).*`dateOrder: dmy`/,
    { dateOrder: "dmy" },
    "2024-02-01",
  ],
  ["price;n\n1.234;1\n5;2", /"price".*"1.234".*`decimal: ","`/, { columns: { price: { decimal: "," } } }, 1234],
  ['price\n"1,234"\n5', /"price".*"1,234"/, { decimal: "." }, 1234],
  ["7,a\n8,b\n9,c", /Row 1 looks like data.*`headerRow: 0`/, { headerRow: 0 }, 7],
  ["n,x\nTotal,1\nTotal,7", /last row \(3\).*`footerRows: 0`/, { footerRows: 0 }, "Total"],
  [Buffer.from("n\n\x80 caf\xe9", "latin1"), /not utf-8.*`encoding`/, { encoding: "windows-1252" }, "€ café"],
  [Buffer.from("\ufeffn\né", "utf16le"), /utf-16le/, { encoding: "utf-16le" }, "é"],
])("ambiguous file %# names the setting that settles it", async (content, message, settings, first) => {
  await expect(read(content)).rejects.toThrow(message);
  expect((await read(content, settings)).rows[0][0]).toBe(first);
});

test.each([
  ["a,b\n1,2\n3,4,5\n6,7\n8,9", {}, /Row 3 has 3 fields/],
  ['a,b\n1,2\n3,"4\n5,6', {}, /quote that opens in row 3/],
  ["a\n1\nx", { columns: { a: "number" } }, /Row 3 holds "x" in the column "a"/],
  ["amount\n1", { columns: { amonut: "number" } }, /"amonut".*Did you mean amount/],
  ["", {}, /empty/],
])("broken file %# is refused with its cause", async (content, settings, message) => {
  await expect(read(content, settings)).rejects.toThrow(message);
});

test("a code such as 12E3 stays text, and a program's exponent is a number", async () => {
  const { rows } = await read("sku,size\n12E3,1e-05\n45E6,1.5E3");
  expect(rows).toEqual([
    ["12E3", 0.00001],
    ["45E6", 1500],
  ]);
});

test("only a weekday before a date is dropped, and a plain number is not taken for a percentage", async () => {
  const { rows, notes } = await read(
    'born,met,share,tax\nbefore 3 March 1900,Tue 2 Jan 2024,5%,0\n5 June 1902,"Monday, May 6 2024",0.07,7%',
  );
  expect(rows).toEqual([
    ["before 3 March 1900", "2024-01-02", "5%", 0],
    ["5 June 1902", "2024-05-06", "0.07", 7],
  ]);
  expect(notes).toMatch(/"share" mixes percentages with plain numbers/);
});

test("an unknown encoding is a mistake in the settings", () => {
  expect(() => datasetSettings.parse({ dataset: "t.csv", encoding: "ansi" })).toThrow(/such as utf-8/);
});

test("JSON that is an object of objects is not taken for one row", async () => {
  await expect(read('{"u1":{"n":1},"u2":{"n":2}}', {}, "d.json")).rejects.toThrow(/rows by id/);
});

test("one column's dates settle the order of another's", async () => {
  expect((await read("a,b\n01/02/2024,25/02/2024")).rows).toEqual([["2024-02-01", "2024-02-25"]]);
});

test("codes that look like numbers survive, and NA is no value only among numbers", async () => {
  const { rows } = await read("id,phone,country,n\n12345678901234567890,+4915112345678,NA,NA\n1,+15551234567,DE,3");
  expect(rows[0]).toEqual(["12345678901234567890", "+4915112345678", "NA", null]);
});

test("a row of data with words among its numbers is not taken for the header", async () => {
  const { columns, rows, notes } = await read("name,a,b\nx,1,2\ny,TBD,TBD\nz,3,4\nw,5,6");
  expect([columns, rows.length]).toEqual([["name:text", "a:text", "b:text"], 4]);
  expect(notes).toMatch(/"a" mixes number values with others.*Row 3 holds "TBD"/);
});

test("a value unlike the others far down a file decides the type too", async () => {
  const { columns, rows } = await read(`code,n\n${"1,1\n".repeat(40_000)}007,0.5`);
  expect([columns, rows.at(-1)]).toEqual([
    ["code:text", "n:number"],
    ["007", 0.5],
  ]);
});

test("times with offsets are held in UTC, and declared types accept more spellings", async () => {
  const content = "at,day,ok,n\n2024-01-01 05:30+05:30,45306,yes,007\n2024-06-01T10:00:00.250Z,20240229,N,8";
  expect((await read(content, { columns: { day: "date", ok: "boolean", n: "integer" } })).rows).toEqual([
    ["2024-01-01T00:00:00", "2024-01-15", 1, 7],
    ["2024-06-01T10:00:00.25", "2024-02-29", 0, 8],
  ]);
});

test("blank, repeated and reserved headings get names that work", async () => {
  const { columns } = await read(",a,a,or,__proto__\n1,2,3,4,5");
  expect(columns.map((column) => column.split(":")[0])).toEqual(["column_1", "a", "a_2", "or_", "__proto___"]);
});

describe("JSON", () => {
  const rows = ['{"id":12345678901234567890,"zip":"123","at":{"city":"}\\""},"tags":["a"]}', '{"id":2,"new":true}'];
  test.each([
    ["data.json", `[${rows}]`],
    ["data.json", `{"total":2,"errors":[],"items":[${rows}]}`],
    ["data.jsonl", rows.join("\r\n\n")],
  ])("form %# keeps long ids and quoted digits, and spreads objects over columns", async (name, content) => {
    expect(await read(content, {}, name)).toMatchObject({
      columns: ["id:text", "zip:text", "at.city:text", "tags:json", "new:boolean"],
      rows: [
        ["12345678901234567890", "123", '}"', '["a"]', null],
        ["2", null, null, null, 1],
      ],
    });
  });

  test("rows that straddle the pieces in which a file is read are whole", async () => {
    const many = Array.from({ length: 3000 }, (_, id) => ({ id, text: `é{\\"${"x".repeat(id % 97)}` }));
    expect((await read(JSON.stringify(many), {}, "d.json")).rows).toEqual(many.map(Object.values));
  });

  test.each([
    ['[{"a":1},{"a":2}', /ends in the middle/],
    ["[1,2]", /Row 1 should be a JSON object/],
    ['{"a":[{"x":1}],"b":[{"x":2}]}', /Set `table`.*a, b/],
  ])("%s is refused with its cause", async (content, message) => {
    await expect(read(content, {}, "d.json")).rejects.toThrow(message);
  });
});

describe.runIf(available("Python with openpyxl", spawnSync(python, ["-c", "import openpyxl"]).status === 0))(
  "xlsx",
  () => {
    function workbook(more) {
      const path = join(scratch(), "data.xlsx");
      const script = `
import sys, datetime, openpyxl
book = openpyxl.Workbook()
book.active.append(["Read me"])
sheet = book.create_sheet("Items")
sheet.append([None, "Open items"])
sheet.append([])
sheet.append([None, "name", "amount", "due", "zip"])
sheet.append([None, "Lee, Zoë", 1234.5, datetime.date(2024, 1, 31), 1234])
sheet.append([None, "NA", -20, datetime.date(2024, 2, 3), "90210"])
sheet["E4"].number_format = "00000"
${more}
book.save(sys.argv[1])`;
      expect(spawnSync(python, ["-c", script, path]).status).toBe(0);
      return path;
    }

    test.each(["", "book.epoch = datetime.datetime(1904, 1, 1)"])(
      "a laid-out workbook gives the clean rows (%#)",
      async (more) => {
        expect(await readPath(workbook(more))).toMatchObject(CLEAN);
      },
    );

    test("a cell that is merged down is a value of each row that it spans", async () => {
      const { rows } = await readPath(
        workbook('sheet.merge_cells("B4:B5")\nsheet.append([None, None, 1, datetime.date(2024, 3, 1), "1"])'),
      );
      expect(rows.map(([name]) => name)).toEqual(["Lee, Zoë", "Lee, Zoë", null]);
    });

    test("two sheets of data need `table`, and a formula needs its saved result", async () => {
      const two = workbook("book.copy_worksheet(sheet)");
      await expect(readPath(two)).rejects.toThrow(/Set `table`.*"Items"/);
      expect(await readPath(two, { table: "Items" })).toMatchObject(CLEAN);
      await expect(readPath(workbook('sheet["C5"] = "=1+1"'))).rejects.toThrow(/formula in C5 has no saved result/);
    });
  },
);
