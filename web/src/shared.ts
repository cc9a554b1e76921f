import { useLayoutEffect, useState } from "preact/hooks";

export interface Shared<T> {
  set: (value: T) => void;
  use: () => T;
}

/** A value that components anywhere follow, without their parents being drawn again. */
export function shared<T>(first: T): Shared<T> {
  let current = first;
  const listeners = new Set<(value: T) => void>();
  return {
    set(value) {
      current = value;
      for (const listener of listeners) listener(value);
    },
    use: function useShared() {
      const [, setSeen] = useState(current);
      // Before the first paint, or a key pressed in that frame would act on an old value.
      useLayoutEffect(() => {
        listeners.add(setSeen);
        setSeen(current);
        return () => void listeners.delete(setSeen);
      }, []);
      return current;
    },
  };
}
