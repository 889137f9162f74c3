// Which steps wait for which. A step waits for the steps that it reads or names in `after`. Beyond that, a write waits
// for everything written before it (an earlier `expect` may be its guard), and a read waits for earlier writes (it
// may be there to see them). So only reads overlap, unless a step says `parallel`.

export interface Ordered {
  writes: boolean;
  parallel: boolean;
  /** Positions of earlier steps. */
  needs: readonly number[];
}

/** For each step, the positions that it waits for directly. */
export function order(steps: readonly Ordered[]): number[][] {
  const ancestors: Set<number>[] = [];
  return steps.map(({ writes, parallel, needs }, position) => {
    const direct: number[] = [];
    const all = new Set<number>();
    for (let earlier = position - 1; earlier >= 0; earlier--) {
      const waits = needs.includes(earlier) || (!parallel && (writes || steps[earlier]?.writes));
      if (!waits || all.has(earlier)) continue;
      direct.unshift(earlier);
      for (const each of [earlier, ...(ancestors[earlier] ?? [])]) all.add(each);
    }
    ancestors.push(all);
    return direct;
  });
}
