import type { Forecast, Sample } from '../../cluster/formats/forecast.ts';
import type { Reading } from '../../cluster/formats/signals.ts';
import type { ScalablePool } from '../../cluster/node-pool.ts';
import type { Pod } from '../../cluster/pod.ts';
import type { ForecastConfig, Signal } from '../../config/signals.ts';
import { toCanonical } from '../../primitives/collections.ts';
import { type Extent, toCarry } from '../arithmetic.ts';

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
  load?: Load;
  /** Set if it is a forecast's. */
  forecastOf?: ForecastLoad;
  /** A forecast that has no say. Unlike a silence, that holds nothing back. */
  standsAside?: boolean;
  /** What a forecast that is only observed would want. */
  wouldWant?: number;
}

/** An amount that is shared out, and so is the same at any size. Only such an amount can be forecast. */
export interface Load extends Sample {
  unit?: string | undefined;
  /** The size that an amount would take exactly. */
  toSize(amount: number): number;
}
export type ForecastLoad = Load & { id: string; series: Series };

type Metric = NonNullable<Signal['metric']>;

/** What has to be read from outside the cluster. Signals that ask the same share a reading. */
export type Query =
  | { queue: string }
  | { alarm: string }
  | { cloudWatch: NonNullable<Metric['cloudWatch']> }
  | { prometheus: NonNullable<Metric['prometheus']> };

/** Where the history of a load is. That of a pool's requests is a metric of Poolkeeper's own. */
export type Series = Exclude<Query, { alarm: string }> | { requests: { pool: string; resource: string } };

export interface Forecastable {
  signal: string;
  series: Series;
  config: ForecastConfig | undefined;
  /** What one replica carries, unless that depends on the cluster. */
  perReplica?: number;
}

export interface SignalContext {
  readings: Reading[];
  forecasts?: Forecast[] | undefined;
  extent: Extent;
  now: number;
  /** Set if the target is a pool. The pods are the pending ones that no other pool could take. */
  pool?: { pool: ScalablePool; listPendingPods(): Pod[] };
}

export interface Recommender {
  query?: Query | undefined;
  /** It can ask for something while its target is at zero. */
  scalesFromZero?: boolean;
  listForecastables?(target: string): Forecastable[];
  recommend(context: SignalContext): Recommendation[];
}

/** Gives the recommender for a signal of its own kind, and nothing for any other. */
export type SignalSource = (signal: Signal) => Recommender | undefined;

/** For a source that reads one number. */
export function defineReader(
  signal: string,
  query: Query | undefined,
  judge: (
    reading: Reading & { value: number },
    context: SignalContext,
  ) => Pick<Recommendation, 'finding' | 'wants' | 'load'>,
): Recommender {
  return {
    query,
    recommend: (context) => {
      const reading = context.readings.find(({ source }) => source === toCanonical(query));
      if (!reading || reading.error !== undefined)
        return [{ signal, finding: reading?.error ?? 'it was not read', silence: 'signal-failed' }];
      const { value } = reading;
      return [
        value === undefined
          ? { signal, finding: '', silence: 'no-data' }
          : { signal, value, ...judge({ ...reading, value }, context) },
      ];
    },
  };
}

/** For a source whose number is a load, of which each replica carries the same. */
export function defineLoadReader(
  forecastable: Forecastable & { series: Query; perReplica: number },
  describe: (value: number) => string,
): Recommender {
  const { signal, series, perReplica } = forecastable;
  const toSize = (amount: number): number => amount / perReplica;
  return {
    scalesFromZero: true,
    listForecastables: () => [forecastable],
    ...defineReader(signal, series, ({ value, at }, { extent, now }) => ({
      finding: `${describe(value)}, at ${perReplica} each`,
      wants: toCarry(toSize(value), extent),
      load: { time: at ?? now, value, toSize },
    })),
  };
}

export function roundForDisplay(value: number): number {
  return Number.isInteger(value) ? value : Number(value.toPrecision(4));
}
