/** Runs each task once the one before has ended, whether or not that one failed. */
export function createTurns() {
  let last: Promise<unknown> = Promise.resolve();
  return <Result>(task: () => Promise<Result>) => {
    const result = last.then(task);
    last = result.catch(() => undefined);
    return result;
  };
}
