// What one column's cells show about its type. Every cell is looked at, so that row 900,000 cannot be misread for
// being unlike the first hundred.

import type { Column } from "../columns.ts";
import type { ColumnSettings } from "../settings.ts";
import { AS_TEXT, type Filled, type Interpretation, interpret, interpretationsFor, isMissingCell } from "./convert.ts";
import { quote, textOf } from "./table.ts";

/** An interpretation that has failed this often, and more often than not, is given up. */
const HOPELESS = 200;
/** Digits that are text on purpose: with leading zeros, a country code, or more than a number holds. */
const CODE = /^(0\d[\d -]*|\+\d[\d -]{6,}|-?\d{16,})$/;
const DATE_NAME = /(?<![a-z])(date|day|datum|opened|closed|created|updated|due)(?![a-z])|[a-z]Date$|_(at|on)$/i;
/** The spreadsheet serials of 1982 to 2064. */
const SERIALS = [30_000, 60_000] as const;

interface Example {
  row: number;
  cell: Filled;
}

interface Tally {
  way: Interpretation;
  fits: number;
  misfits: number;
  misfit?: Example;
  sum: number;
  low: number;
  high: number;
  fractional: boolean;
  timed: number;
  zoned: number;
  units: Set<string>;
  /** A number other than zero has no unit. */
  bare: boolean;
}

/** What the rest of the file suggests where one column's cells could be read in two ways. */
export interface Context {
  spellings: ReadonlySet<string>;
  semicolons: boolean;
  /** Ambiguous cells stay text, and are no error. */
  lenient: boolean;
  note(message: string): void;
}

export type Verdict = Omit<Column, "name" | "place"> & { way: Interpretation };

const TEXT: Verdict = { way: AS_TEXT, type: "text" };

export class Evidence {
  filled = 0;
  characters = 0;
  readonly #name: string;
  readonly #settings: ColumnSettings;
  #tallies: Tally[];
  #quoted = 0;
  #coded = false;
  /** A cell that two interpretations of one kind read differently. */
  #ambiguous: Example | undefined;

  constructor(name: string, settings: ColumnSettings) {
    this.#name = name;
    this.#settings = settings;
    this.#tallies = interpretationsFor(settings).map((way) => {
      const range = { low: Number.POSITIVE_INFINITY, high: Number.NEGATIVE_INFINITY };
      return {
        way,
        fits: 0,
        misfits: 0,
        sum: 0,
        ...range,
        fractional: false,
        timed: 0,
        zoned: 0,
        units: new Set(),
        bare: false,
      };
    });
  }

  see(cell: Filled, row: number): void {
    this.filled++;
    this.characters += textOf(cell).length;
    if (this.#tallies.length === 0) return;
    if (this.#settings.type !== "json" && isMissingCell(cell)) return;
    if (typeof cell === "object") this.#quoted++;
    let previous: unknown;
    for (const tally of this.#tallies) {
      const read = interpret(cell, tally.way, this.#settings.type);
      if (!read) {
        tally.misfit ??= { row, cell };
        if (tally.way.kind === "number") this.#coded ||= CODE.test(textOf(cell));
        if (++tally.misfits > Math.max(HOPELESS, tally.fits) && !this.#settings.type) {
          this.#tallies = this.#tallies.filter((other) => other !== tally);
        }
        continue;
      }
      if (previous !== undefined && previous !== read.value) this.#ambiguous ??= { row, cell };
      previous = read.value;
      tally.fits++;
      if (read.timed) tally.timed++;
      if (read.zoned) tally.zoned++;
      if (read.unit) tally.units.add(read.unit);
      if (typeof read.value !== "number") continue;
      tally.bare ||= !read.unit && read.value !== 0;
      tally.sum += read.value;
      tally.low = Math.min(tally.low, read.value);
      tally.high = Math.max(tally.high, read.value);
      tally.fractional ||= !Number.isSafeInteger(read.value);
    }
  }

  get #fitting(): Tally[] {
    return this.#tallies.filter(({ fits, misfits }) => misfits === 0 && (fits > 0 || this.#settings.type));
  }

  /** The decimal mark or date order that its cells prove. */
  get spelling(): string | undefined {
    const [only, other] = this.#fitting;
    const chosen = only?.way.kind === "number" ? this.#settings.decimal : this.#settings.dateOrder;
    return other || chosen ? undefined : only?.way.spelling;
  }

  /** Whether `cell` is the sum of the cells that have been seen. */
  addsUpTo(cell: Filled): boolean {
    return this.#fitting.some(({ way, sum }) => {
      const total = way.kind === "number" ? interpret(cell, way)?.value : undefined;
      return typeof total === "number" && total !== 0 && Math.abs(total - sum) <= 0.005 + Math.abs(sum) * 1e-9;
    });
  }

  /** Throws when the cells are ambiguous, or do not fit the declared type. */
  verdict(context: Context): Verdict {
    const { type } = this.#settings;
    if (this.filled === 0 && !type) return { ...TEXT, blank: true };
    const tally = this.#choose(context);
    if (!tally) return this.#asText(context);
    const { way, fractional, timed, zoned, units, bare, low, high } = tally;
    const mixed = (what: string) =>
      this.#cautioned(context, `mixes ${what}, so it is held as text`, "Make them alike.");
    if (way.kind === "date") {
      if (zoned > 0 && zoned < timed && !type) return mixed("times with and without a UTC offset");
      return { way, type: type ?? (timed > 0 ? "datetime" : "date"), ...(zoned > 0 && { zoned: true }) };
    }
    if (way.kind !== "number") return { way, type: way.kind };
    if (units.size > 1) return mixed(`units (${[...units].slice(0, 5).join(", ")})`);
    // Beside 5%, 0.07 may be 7% or 0.07%.
    if (!type && bare && units.has("%")) return mixed("percentages with plain numbers");
    if (!type && this.#quoted >= tally.fits) {
      const quiet = !fractional && /(^|[^a-z])id$|Id$|ID$|code|zip/.test(this.#name);
      return quiet ? TEXT : this.#cautioned(context, "holds numbers in quotes, so it is text", this.#declare("number"));
    }
    if (!type && low >= SERIALS[0] && high <= SERIALS[1] && DATE_NAME.test(this.#name)) {
      context.note(`The column "${this.#name}" may hold a spreadsheet's date serials. ${this.#declare("date")}`);
    }
    const [unit] = units;
    return { way, type: type ?? (fractional ? "number" : "integer"), ...(unit && { unit }) };
  }

  #choose({ spellings, semicolons, lenient }: Context): Tally | undefined {
    const [first, second] = this.#fitting;
    if (!first || !second || !this.#ambiguous) return first;
    const proven = [first, second].filter(({ way }) => spellings.has(way.spelling ?? ""));
    const { row, cell } = this.#ambiguous;
    const isNumber = first.way.kind === "number";
    // 1.234 is a fraction, as programs write it, unless something in the file speaks for decimal commas.
    const pointed = isNumber && textOf(cell).includes(".") && !semicolons;
    if (pointed && !spellings.has(",")) return first;
    if (proven.length === 1 && !pointed) return proven[0];
    if (lenient) return undefined;
    const [what, choices] = isNumber
      ? ["a fraction or a whole number", '`decimal: "."` or `decimal: ","`']
      : ["day first or month first", "`dateOrder: dmy` or `dateOrder: mdy`"];
    throw new Error(
      `In the column "${this.#name}", ${quote(cell)} (row ${row}) could be ${what}. Set ${choices}, for the ` +
        "dataset or under `columns` for this column.",
    );
  }

  #asText(context: Context): Verdict {
    const [best] = this.#tallies.toSorted((a, b) => b.fits - a.fits);
    if (!best?.misfit) return TEXT;
    const example = `Row ${best.misfit.row} holds ${quote(best.misfit.cell)}`;
    const { type } = this.#settings;
    if (type) throw new Error(`${example} in the column "${this.#name}", whose type is set to ${type}.`);
    if (this.#coded || best.fits < best.misfits) return TEXT;
    const caution = `mixes ${best.way.kind} values with others, so it is held as text`;
    return this.#cautioned(
      context,
      caution,
      `${example}. Mend it, or set the column's type to text under \`columns\`.`,
    );
  }

  #cautioned({ note }: Context, caution: string, advice: string): Verdict {
    note(`The column "${this.#name}" ${caution}. ${advice}`);
    return { ...TEXT, caution: `${caution}, and is compared and sorted as text` };
  }

  #declare(type: string): string {
    return `To read them as ${type}s, set \`columns: { ${JSON.stringify(this.#name)}: ${type} }\`.`;
  }
}
