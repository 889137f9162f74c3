// The writes of a campaign, and the faults that each one meets.

const CRASH_POINTS = [
  "during admission",
  "after the intent",
  "before dispatch",
  "after the effect",
  "before settlement",
  "before the answer",
  "at random",
];
const FAULTS = ["500", "hang", "reset", "400", "503 first", "409"];

function seeded(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

export function planOf({ writes, kills, seed }) {
  const random = seeded(seed);
  const pick = (list) => list[Math.floor(random() * list.length)];
  // Crashes come in the first 70%, while there is budget left for a write to reach every point.
  const every = Math.floor((writes * 0.7) / kills);
  return Array.from({ length: writes }, (_, n) => {
    const crash =
      n % every === every - 1 && n < every * kills
        ? CRASH_POINTS[Math.floor(n / every) % CRASH_POINTS.length]
        : undefined;
    const fault = !crash && random() < 0.06 ? pick(FAULTS) : undefined;
    const inCode = crash === "before dispatch" || crash === "before settlement" || random() < 0.2;
    return {
      // One operator has callers' keys, and the other a business key.
      call: {
        operator: inCode ? "refund" : "bank_refund",
        body: { requestId: `w${n}`, amount: (1 + Math.floor(random() * 999)) / 100, fault },
        key: inCode ? `w${n}` : undefined,
      },
      crash,
      copies: crash ? 1 : pick([1, 1, 2, 4]),
      first: pick([0, 1]),
      delayMs: random() * 20,
    };
  });
}
