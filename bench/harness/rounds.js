// A shared machine drifts, so contenders take turns within each round, and only ratios within one run are compared.

export function median(numbers) {
  const sorted = [...numbers].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/**
 * Takes `{ name: async () => ({ metric: number }) }` and gives `{ name: { metric: median } }`.
 * Each round starts with a different contender.
 */
export async function interleave(contenders, { rounds = 3 } = {}) {
  const names = Object.keys(contenders);
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < names.length; turn++) {
      const name = names[(round + turn) % names.length];
      samples[name].push(await contenders[name]());
    }
  }
  const medians = (all) => Object.keys(all[0]).map((metric) => [metric, median(all.map((one) => one[metric]))]);
  return Object.fromEntries(names.map((name) => [name, Object.fromEntries(medians(samples[name]))]));
}

/**
 * Keeps `callers` runs of `task(n)` going for `seconds`, or until `count` have been made; n counts up from 0.
 * A task checks its own answer and throws if it is wrong. Gives `{ count, perSecond, p50Ms, p99Ms }`.
 */
export async function drive(task, { callers = 1, count = Infinity, seconds = count === Infinity ? 2 : 600 } = {}) {
  const latencies = [];
  const start = performance.now();
  const end = start + seconds * 1000;
  let started = 0;
  const caller = async () => {
    for (let before = performance.now(); before < end && started < count; ) {
      await task(started++);
      const after = performance.now();
      latencies.push(after - before);
      before = after;
    }
  };
  await Promise.all(Array.from({ length: callers }, caller));
  const perSecond = (started * 1000) / (performance.now() - start);
  const sorted = Float64Array.from(latencies).sort();
  const at = (share) => sorted[Math.floor((sorted.length - 1) * share)];
  return { count: started, perSecond, p50Ms: at(0.5), p99Ms: at(0.99) };
}
