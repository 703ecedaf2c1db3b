/** A message that still fails on this delivery, some three minutes in, is given up with its cause. */
export const MAX_DELIVERIES = 20;

const MAX_RETRY_SECONDS = 10;

/** Short, because a spot notice lasts only 120 seconds. */
export function computeRetrySeconds(delivery: number): number {
  return Math.min(2 ** (delivery - 1), MAX_RETRY_SECONDS);
}
