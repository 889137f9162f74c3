// Numbers as people and spreadsheets write them. A code that only looks like one (007, +4915112345678, an id of
// twenty digits) is not read as a number, since it would lose something.

export type DecimalMark = "." | ",";

export interface Quantity {
  value: number;
  unit?: string;
}

const PLAIN = /^-?(?:0|[1-9]\d{0,14})$/;
/** A part number or a well, such as 12E3. Programs that write an exponent give it a sign, or a point before it. */
const CODE = /^\d+E\d+$/;
const UNITS = "[kmµ]?g|[kcm]?m|mi|ft|lbs?|oz|m?[lL]|ms|s|min|h|[kMGT]B|k?Wh?|[kMG]?Hz|V|°[CF]|USD|EUR|GBP|JPY|CNY|CHF";
const DRESSED = new RegExp(
  `^(?<open>\\()?(?<sign>[-+])?(?:(?<before>\\p{Sc}) ?)?(?<late>-)?(?<digits>[\\d.,](?:[\\d.,' ]*\\d)?)` +
    `(?<exponent>[eE][-+]?\\d{1,3})?(?<minus>-)?(?: ?(?<after>[\\p{Sc}%])| (?<word>${UNITS}))?(?<close>\\))?$`,
  "u",
);
/** Groups of three, or of two and then three as in India. */
const spelled = (group: string, mark: string) =>
  new RegExp(
    `^(0|[1-9]\\d*|[1-9]\\d{0,2}([${group}' ])\\d{3}(?:\\2\\d{3})*|[1-9]\\d?(?:,\\d\\d)+,\\d{3})?(?:[${mark}](\\d+))?$`,
  );
const SPELLED = { ".": spelled(",", "."), ",": spelled(".", ",") };
const MISSING = /^(?:n\/?a|n\.a\.|nan|null|none|nil|\\N|[-–—?.]|--|#(?:N\/A|[A-Z/0]+[!?]))$/i;

/** Whether this is a way to write "no value". It is one only among numbers, dates or booleans. */
export const isMissing = (text: string) => MISSING.test(text);

/** With `padded`, leading zeros are allowed: the admin has said that the column holds numbers. */
export function readNumber(text: string, mark: DecimalMark, padded = false): Quantity | undefined {
  if (PLAIN.test(text)) return { value: Number(text) };
  if (text.length > 80 || (!padded && CODE.test(text))) return undefined;
  const found = DRESSED.exec(text.normalize("NFKC").replace("−", "-").replaceAll("’", "'"))?.groups;
  if (!found || Boolean(found.open) !== Boolean(found.close)) return undefined;
  const { open, sign, before, late, digits = "", exponent = "", minus, after, word } = found;
  const parts = SPELLED[mark].exec(padded ? digits.replace(/^0+(?=\d)/, "") : digits);
  if (!parts || [open, sign, late, minus].filter(Boolean).length > 1) return undefined;
  const whole = (parts[1] ?? "0").replace(/\D/g, "");
  const isPhone = sign === "+" && !padded && whole.length >= 7 && parts[3] === undefined;
  const size = Number(`${whole}.${parts[3] ?? 0}${exponent}`);
  if (isPhone || !Number.isSafeInteger(Number(whole)) || !Number.isFinite(size)) return undefined;
  const negative = open || late || minus || sign === "-";
  return { value: negative ? 0 - size : size, unit: before ?? after ?? word };
}
