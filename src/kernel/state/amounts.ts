// Money and other costs are whole numbers of trillionths, so that sums are exact.

const PLACES = 12;
const ONE = 10n ** BigInt(PLACES);
const DECIMAL = /^(\d{1,40})(?:\.(\d{1,60}))?(?:e([+-]?\d{1,3}))?$/i;

/** By unit. */
export type Amounts = ReadonlyMap<string, bigint>;

/** Undefined for anything but a number, or the text of one, that is not negative. Rounds up. */
export function toAmount(value: unknown): bigint | undefined {
  if (typeof value === "number" && Number.isSafeInteger(value)) return value < 0 ? undefined : BigInt(value) * ONE;
  // Fifteen digits drop the noise of binary arithmetic: 0.1 + 0.2 is 0.3.
  const text = typeof value === "number" ? value.toPrecision(15) : value;
  const [, whole, fraction = "", exponent = "0"] = (typeof text === "string" && DECIMAL.exec(text)) || [];
  if (whole === undefined) return undefined;
  const digits = BigInt(whole + fraction);
  const shift = PLACES + Number(exponent) - fraction.length;
  const scale = 10n ** BigInt(Math.abs(shift));
  return shift >= 0 ? digits * scale : (digits + scale - 1n) / scale;
}

export function formatAmount(amount: bigint): string {
  const fraction = amount % ONE;
  if (fraction === 0n) return String(amount / ONE);
  return `${amount / ONE}.${String(fraction).padStart(PLACES, "0").replace(/0+$/, "")}`;
}

export function formatAmounts(amounts: Amounts): Record<string, string> {
  return Object.fromEntries(Array.from(amounts, ([unit, amount]) => [unit, formatAmount(amount)]));
}

export const ONE_CALL = ONE;
