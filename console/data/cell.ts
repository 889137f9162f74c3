import { useLayoutEffect, useState } from "preact/hooks";

/** A value that is kept outside any component, and redraws those that `use` it. */
export function cell<Value>(initial: Value) {
  let value = initial;
  const listeners = new Set<(value: Value) => void>();
  const listen = (listener: (value: Value) => void) => {
    listeners.add(listener);
    return () => void listeners.delete(listener);
  };
  return {
    listen,
    get: () => value,
    set(next: Value) {
      if (Object.is(next, value)) return;
      value = next;
      for (const listener of [...listeners]) listener(next);
    },
    use: function useCell(): Value {
      const [, redraw] = useState(0);
      useLayoutEffect(() => listen(() => redraw((count) => count + 1)), []);
      return value;
    },
  };
}
