import type { Reading } from '../../cluster/formats/signals.ts';
import type { ScalablePool } from '../../cluster/node-pool.ts';
import type { Pod } from '../../cluster/pod.ts';
import type { Signal } from '../../config/signals.ts';
import { toCanonical } from '../../primitives/collections.ts';
import type { Extent } from '../arithmetic.ts';

/** What one signal says of a target's size. */
export interface Recommendation {
  signal: string;
  /** What it saw, in words. */
  finding: string;
  value?: number | undefined;
  wants?: number | undefined;
  floor?: number | undefined;
  ceiling?: number | undefined;
  /** It has no say this time, and nothing scales down for lack of it. */
  silence?: 'no-data' | 'signal-failed';
}

type Metric = NonNullable<Signal['metric']>;

/** What has to be read from outside the cluster. Signals that ask the same share a reading. */
export type Query =
  | { queue: string }
  | { alarm: string }
  | { cloudWatch: NonNullable<Metric['cloudWatch']> }
  | { prometheus: NonNullable<Metric['prometheus']> };

export interface SignalContext {
  readings: Reading[];
  extent: Extent;
  now: number;
  /** Set if the target is a pool. The pods are the pending ones that no other pool could take. */
  pool?: { pool: ScalablePool; listPendingPods(): Pod[] };
}

export interface Recommender {
  query?: Query | undefined;
  /** It can ask for something while its target is at zero. */
  scalesFromZero?: boolean;
  recommend(context: SignalContext): Recommendation[];
}

/** Gives the recommender for a signal of its own kind, and nothing for any other. */
export type SignalSource = (signal: Signal) => Recommender | undefined;

/** For a source that reads one number. */
export function defineReader(
  signal: string,
  query: Query | undefined,
  judge: (reading: Reading & { value: number }, extent: Extent) => Pick<Recommendation, 'finding' | 'wants'>,
): Recommender {
  return {
    query,
    recommend: ({ readings, extent }) => {
      const reading = readings.find(({ source }) => source === toCanonical(query));
      if (!reading || reading.error !== undefined)
        return [{ signal, finding: reading?.error ?? 'it was not read', silence: 'signal-failed' }];
      const { value } = reading;
      return [
        value === undefined
          ? { signal, finding: '', silence: 'no-data' }
          : { signal, value, ...judge({ ...reading, value }, extent) },
      ];
    },
  };
}

export function roundForDisplay(value: number): number {
  return Number.isInteger(value) ? value : Number(value.toPrecision(4));
}
