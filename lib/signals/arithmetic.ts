/** A target's size as a signal's arithmetic takes it. */
export interface Extent {
  /** What it is set to. */
  size: number;
  /** How many are there to have produced the measurement. */
  observed: number;
  tolerance: number;
}

/** 0.6 / 0.2 is a little under 3, and 1.1 / 0.1 a little over 11. */
const NOISE = 1e-9;
const FORECAST_NOISE = 0.01;

/** For a load that is shared out, given how many it would take exactly. It reaches zero and leaves it. */
export function toCarry(needed: number, { size, tolerance }: Extent): number {
  return size > 0 && isTolerable(needed / size, tolerance) ? size : roundUp(needed);
}

/** For a level that falls as the size rises, given how it stands to its target. With none left, it would say nothing. */
export function toLevel(ratio: number, { size, observed, tolerance }: Extent): number {
  if (isTolerable(ratio, tolerance)) return Math.max(1, size);
  const wanted = roundUp(ratio * (observed || size));
  // While the size is changing, the two counts can point opposite ways.
  return Math.max(1, ratio > 1 ? Math.max(wanted, size) : Math.min(wanted, size));
}

/** What a forecast asks for. It is a little off, and must not round up where a load fills its replicas exactly. */
export function toDemand(load: number, peak: number): number {
  return Math.max(load, peak * (1 - FORECAST_NOISE));
}

function isTolerable(ratio: number, tolerance: number): boolean {
  return ratio > 0 && Math.abs(ratio - 1) <= tolerance + NOISE;
}

function roundUp(amount: number): number {
  return amount > 0 ? Math.min(Math.max(1, Math.ceil(amount - NOISE)), Number.MAX_SAFE_INTEGER) : 0;
}
