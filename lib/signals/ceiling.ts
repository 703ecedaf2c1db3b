import type { Steering } from '../config/schema.ts';
import { isOpen } from '../primitives/window.ts';

/** The most nodes that a window allows now. */
export function findCeiling({ signals = [], mode, pin }: Partial<Steering>, now: number): number | undefined {
  const ceilings = signals.flatMap(({ window }) =>
    window?.max !== undefined && isOpen(window, now) ? window.max : [],
  );
  return mode === 'observe' || pin !== undefined || ceilings.length === 0 ? undefined : Math.min(...ceilings);
}

/** Whether its signals only ever say how small it is to be. */
export function hasOnlyCeilings({ signals = [] }: Partial<Steering>): boolean {
  return signals.every(({ window }) => window && window.min === undefined);
}
