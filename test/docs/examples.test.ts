// Every example in the manual is tried, page by page and in order. With no entry in `expected.ts`, a config must load
// and its sources answer, a command must exit 0, and a program must compile and run. Any other block needs an entry.

import { dirname } from "node:path";
import { expect, test } from "vitest";
import { openDesk } from "./desk.ts";
import { EXPECTED, NOT_RUN } from "./expected.ts";
import { exampleConfigs, examplesOn, pages } from "./pages.ts";

const BY_LANGUAGE = { yaml: "load", sh: "run", ts: "program", js: "program" };

test.for([...pages, ...exampleConfigs].filter((page) => examplesOn(page).length > 0 || page in EXPECTED))(
  "the examples in %s work",
  { timeout: 300_000 },
  async (page) => {
    const examples = examplesOn(page);
    const entries = Object.entries({ ...EXPECTED[page], ...NOT_RUN[page] });
    const entryFor = (code) => entries.find(([text]) => code.includes(text));
    const unused = entries.filter((entry) => !examples.some(({ code }) => entryFor(code) === entry));
    expect(
      unused.map(([text]) => text),
      "entries that are for no example",
    ).toEqual([]);

    const desk = await openDesk(page.endsWith(".md") ? "." : dirname(page).slice("examples/".length));
    for (const { language, code } of examples) {
      const [text, expected] = entryFor(code) ?? [];
      if (NOT_RUN[page]?.[text]) continue;
      try {
        if (typeof expected === "function") await expected(desk, code);
        else if (!(language in BY_LANGUAGE))
          throw new Error("Nothing runs this block: give it an entry in expected.ts");
        else if (expected) expect(await desk[BY_LANGUAGE[language]](code)).toMatch(expected);
        else await desk[BY_LANGUAGE[language]](code);
      } catch (error) {
        throw Object.assign(error, { message: `${error.message}\n\nIn ${page}:\n${code}` });
      }
    }
  },
);
