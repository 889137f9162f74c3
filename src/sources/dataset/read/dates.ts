// Dates and times as they are commonly written. Nothing here depends on the machine's locale or time zone.

export type DateOrder = "dmy" | "mdy";

export interface Moment {
  /** `2024-01-31`, or `2024-01-31T10:30:00.5` with no trailing zeros; in UTC when it is `zoned`. */
  value: string;
  timed: boolean;
  zoned: boolean;
}

const MONTHS = "january february march april may june july august september october november december".split(" ");
const WEEKDAY = "(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?,? )?";
const YEAR = "(?<year>\\d{4}|\\d\\d)";
const TIME =
  "(?:(?:T|,? +)(?<hour>\\d\\d?):(?<minute>\\d\\d)(?::(?<second>\\d\\d)(?:[.,](?<fraction>\\d{1,9}))?)?" +
  "(?: ?(?<half>[AP]M))?(?: ?(?<zone>Z|UTC|GMT|[-+]\\d\\d(?::?\\d\\d)?))?)?";
const SPELLINGS = [
  "(?<year>\\d{4})(?<mark>[-/.])(?<month>\\d\\d?)\\k<mark>(?<day>\\d\\d?)",
  "(?<year>\\d{4})[年년] ?(?<month>\\d\\d?)[月월] ?(?<day>\\d\\d?)[日일]",
  // Short years only with slashes, or with every part padded: 1.2.10 is a version.
  `(?<first>\\d\\d?)/(?<next>\\d\\d?)/${YEAR}`,
  "(?<first>\\d\\d?)(?<mark>[-.])(?<next>\\d\\d?)\\k<mark>(?<year>\\d{4})",
  "(?<first>\\d\\d)\\.(?<next>\\d\\d)\\.(?<year>\\d\\d)",
  `${WEEKDAY}(?<day>\\d\\d?)(?:st|nd|rd|th|\\.)?[- ](?<name>[a-z]{3,9})\\.?,?[- ]${YEAR}`,
  `${WEEKDAY}(?<name>[a-z]{3,9})\\.? (?<day>\\d\\d?)(?:st|nd|rd|th)?,? (?<year>\\d{4})`,
].map((date) => new RegExp(`^${date}${TIME}$`, "i"));

function daysIn(year: number, month: number): number {
  if (month !== 2) return [4, 6, 9, 11].includes(month) ? 30 : 31;
  return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 29 : 28;
}

const two = (part: number | string) => String(part).padStart(2, "0");

function dayOf(parts: Record<string, string | undefined>, order: DateOrder): string | undefined {
  const { first, next, name, year: written = "" } = parts;
  const [day, month] = order === "dmy" ? [first, next] : [next, first];
  const d = Number(parts.day ?? day);
  const m = name ? MONTHS.findIndex((full) => full.startsWith(name.toLowerCase())) + 1 : Number(parts.month ?? month);
  // As spreadsheets read a short year.
  const year = written.length === 4 ? written : `${Number(written) < 30 ? 20 : 19}${written}`;
  return m >= 1 && m <= 12 && d >= 1 && d <= daysIn(Number(year), m) ? `${year}-${two(m)}-${two(d)}` : undefined;
}

export function readDate(text: string, order: DateOrder): Moment | undefined {
  if (text.length > 60) return undefined;
  let parts: Record<string, string | undefined> | undefined;
  for (const spelling of SPELLINGS) parts ??= spelling.exec(text)?.groups;
  const day = parts && dayOf(parts, order);
  if (!parts || !day) return undefined;
  if (parts.hour === undefined) return { value: day, timed: false, zoned: false };

  const { minute = "", second = "00", fraction = "", half, zone } = parts;
  const written = Number(parts.hour);
  if (written > (half ? 12 : 23) || Number(minute) > 59 || Number(second) > 59) return undefined;
  const hour = half ? (written % 12) + (/p/i.test(half) ? 12 : 0) : written;
  let value = `${day}T${two(hour)}:${minute}:${second}`;
  const offset = zone && /^([-+]\d\d):?(\d\d)?$/.exec(zone);
  if (offset) {
    const instant = new Date(`${value}${offset[1]}:${offset[2] ?? "00"}`);
    if (Number.isNaN(instant.getTime())) return undefined;
    value = instant.toISOString().slice(0, 19);
  }
  return { value: value + `.${fraction}`.replace(/\.?0*$/, ""), timed: true, zoned: zone !== undefined };
}

const DAY_MS = 86_400_000;
const LAST_SERIAL = 2_958_465;

/** A spreadsheet's count of days, as ISO 8601. */
export function fromSerial(serial: number, since1904 = false): string | undefined {
  if (!(serial >= 0 && serial <= LAST_SERIAL)) return undefined;
  // The 1900 system counts a 29 February 1900 that never was.
  const epoch = since1904 ? Date.UTC(1904, 0, 1) : Date.UTC(1899, 11, serial < 61 ? 31 : 30);
  return new Date(epoch + Math.round(serial * DAY_MS)).toISOString().replace(/(T00:00:00)?(\.000)?Z$/, "");
}
