const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const compacts = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const clocks = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const dates = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

export const figure = (value: number) => numbers.format(value);
export const compact = (value: number) => compacts.format(value);
export const percent = (share: number) => `${Number((share * 100).toPrecision(2))}%`;
export const count = (amount: number, noun: string) => `${figure(amount)} ${noun}${amount === 1 ? "" : "s"}`;

const UNITS = [
  [86_400_000, "d"],
  [3_600_000, "h"],
  [60_000, "min"],
  [1000, "s"],
] as const;

export function duration(ms: number | undefined, digits = 3): string {
  if (ms === undefined) return "–";
  const [size, unit] = UNITS.find(([size]) => ms >= size) ?? [1, "ms"];
  return `${Number((ms / size).toPrecision(digits))} ${unit}`;
}

export function relative(at: number): string {
  const away = Math.abs(at - Date.now());
  const [size, unit] = UNITS.find(([size]) => away >= size) ?? [];
  if (!size) return "now";
  const amount = `${Math.round(away / size)} ${unit}`;
  return at > Date.now() ? `in ${amount}` : `${amount} ago`;
}

export const day = (at: number) => dates.format(at);

/** The time of day, with the date unless it is today. */
export function moment(at: number): string {
  const today = new Date(at).toDateString() === new Date().toDateString();
  return today ? clocks.format(at) : `${day(at)} ${clocks.format(at)}`;
}

/** Every call costs one of these, which says nothing. */
export const isCost = (unit: string) => unit !== "calls";

export const amounts = (byUnit: Record<string, string> = {}) =>
  Object.entries(byUnit)
    .filter(([unit]) => isCost(unit))
    .map(([unit, amount]) => `${amount} ${unit}`)
    .join(", ");
