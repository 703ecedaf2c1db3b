/**
 * Has steps that run side by side wait for one another, so that they can share a call. They go on when all that are
 * `expected` have come, or `most` of them, or when the first has waited for `patience`.
 */
export function createBarrier(expected: number, most: number, patience: number): () => Promise<void> {
  let toCome = expected;
  let timer: NodeJS.Timeout | undefined;
  const waiting: (() => void)[] = [];
  const open = (): void => {
    clearTimeout(timer);
    for (const release of waiting.splice(0)) release();
  };
  return () =>
    new Promise((release) => {
      toCome -= 1;
      waiting.push(release);
      if (toCome <= 0 || waiting.length === most) open();
      else if (waiting.length === 1) timer = setTimeout(open, patience);
    });
}
