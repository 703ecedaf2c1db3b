import { formatTime } from '../../primitives/time.ts';
import { defineReplacingMethod } from './replacing.ts';

/** The nodes that are older than `maxAge`. */
export const expiration = defineReplacingMethod('expiration', ({ instance }, { scaling: { roll } }, now) =>
  instance && now >= instance.launchedAt + (roll?.maxAge ?? Number.POSITIVE_INFINITY)
    ? `it has run since ${formatTime(instance.launchedAt)}`
    : undefined,
);
