// JSON has one kind of number, and people write it in decimal. So arithmetic here is decimal (19.99 * 100 is 1999),
// and a number that a double cannot hold keeps its digits. Small whole numbers never leave the fast path.

/** A number with more digits than a double holds. */
export class Exact {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  toString(): string {
    return this.text;
  }
}

export type Numeric = number | Exact;

export const isNumeric = (value: unknown): value is Numeric => typeof value === "number" || value instanceof Exact;

/** Without a bound, `1.00000000000000000001e999999999` in an argument would ask for gigabytes. */
const MOST_DIGITS = 700;
const QUOTIENT_DIGITS = 40;

/** `units / 10 ** scale`. */
interface Decimal {
  units: bigint;
  scale: number;
}

const tenTo = (power: number) => 10n ** BigInt(power);

function toDecimal(value: Numeric): Decimal {
  const [mantissa = "", exponent = 0] = String(value).split(/e/i);
  const [whole = "", fraction = ""] = mantissa.split(".");
  const scale = fraction.length - Number(exponent);
  if (mantissa.length > MOST_DIGITS || Math.abs(scale) > MOST_DIGITS || !/^-?\d+$/.test(whole)) {
    throw new Error("the number is out of range");
  }
  const units = BigInt(whole + fraction);
  return scale < 0 ? { units: units * tenTo(-scale), scale: 0 } : { units, scale };
}

export function fromInteger(value: bigint): Numeric {
  return Number.isSafeInteger(Number(value)) ? Number(value) : new Exact(String(value));
}

/** A fraction is rounded to a double unless `keepDigits`. */
function fromDecimal({ units, scale }: Decimal, keepDigits: boolean): Numeric {
  if (units % tenTo(scale) === 0n) return fromInteger(units / tenTo(scale));
  const digits = String(units < 0n ? -units : units).padStart(scale + 1, "0");
  const text = `${units < 0n ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale).replace(/0+$/, "")}`;
  const rounded = Number(text);
  return Number.isFinite(rounded) && (!keepDigits || String(rounded) === text) ? rounded : new Exact(text);
}

function aligned(a: Numeric, b: Numeric): [bigint, bigint, number] {
  const [x, y] = [toDecimal(a), toDecimal(b)];
  const scale = Math.max(x.scale, y.scale);
  return [x.units * tenTo(scale - x.scale), y.units * tenTo(scale - y.scale), scale];
}

function operation(fast: (a: number, b: number) => number, slow: (a: bigint, b: bigint, scale: number) => Decimal) {
  return (a: Numeric, b: Numeric): Numeric => {
    if (Number.isSafeInteger(a) && Number.isSafeInteger(b)) {
      const result = fast(a as number, b as number);
      if (Number.isSafeInteger(result)) return result + 0;
    }
    return fromDecimal(slow(...aligned(a, b)), a instanceof Exact || b instanceof Exact);
  };
}

function divisor(value: bigint): bigint {
  if (value === 0n) throw new Error("division by zero");
  return value;
}

export const add = operation(
  (a, b) => a + b,
  (a, b, scale) => ({ units: a + b, scale }),
);
export const subtract = operation(
  (a, b) => a - b,
  (a, b, scale) => ({ units: a - b, scale }),
);
export const multiply = operation(
  (a, b) => a * b,
  (a, b, scale) => ({ units: a * b, scale: scale * 2 }),
);
export const remainder = operation(
  (a, b) => a % b,
  (a, b, scale) => ({ units: a % divisor(b), scale }),
);
export const divide = operation(
  (a, b) => (a % b === 0 ? a / b : Number.NaN),
  (a, b) => {
    const scale = QUOTIENT_DIGITS + String(b).length;
    return { units: (a * tenTo(scale)) / divisor(b), scale };
  },
);

export function compareNumbers(a: Numeric, b: Numeric): number {
  if (typeof a === "number" && typeof b === "number") return a === b ? 0 : a - b;
  const [x, y] = aligned(a, b);
  return x === y ? 0 : x < y ? -1 : 1;
}

/** `nearest` takes a half away from zero. */
export function round(value: Numeric, way: "nearest" | "down" | "up" | "inward", places = 0): Numeric {
  const { units, scale } = toDecimal(value);
  if (scale <= places) return value;
  const step = tenTo(scale - places);
  const rest = units % step;
  const sign = rest < 0n ? -1n : 1n;
  const outward = { nearest: rest * sign * 2n >= step, down: rest < 0n, up: rest > 0n, inward: false }[way];
  return fromDecimal({ units: units / step + (outward ? sign : 0n), scale: places }, value instanceof Exact);
}

export function parseNumber(text: string): Numeric {
  if (!/^[+-]?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(text)) throw new Error("the text is not a number");
  return fromDecimal(toDecimal(new Exact(text.replace(/^\+/, ""))), text.length > 20);
}
