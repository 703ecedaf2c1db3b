import { setMaxListeners } from 'node:events';

/** A signal that ends every call of a run when its time is up. */
export function startTimeLimit(length: number): AbortSignal {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  // Timers cannot wait longer than this, and would fire at once.
  const bounded = Math.min(length, 2 ** 31 - 1);
  setTimeout(() => controller.abort(new Error('the time for this run is up')), bounded).unref();
  return controller.signal;
}
