import type { Reading } from '../cluster/formats/signals.ts';
import type { Signal } from '../config/schema.ts';
import { canonical } from '../primitives/collections.ts';
import { isoTime } from '../primitives/time.ts';
import { isOpen, nextStart } from '../primitives/window.ts';
import { type Extent, toCarry, toLevel } from './arithmetic.ts';

/** What one signal says of a target's size. */
export interface Recommendation {
  signal: string;
  /** What it saw, in words. */
  finding: string;
  value?: number | undefined;
  wants?: number | undefined;
  floor?: number | undefined;
  ceiling?: number | undefined;
  /** It has no say this time, and nothing shrinks for lack of it. */
  silence?: 'no-data' | 'signal-failed';
}

/** Names what has to be read for the signal, if anything has. Signals that read the same share a reading. */
export function sourceOf({ queue, alarm, metric }: Signal): string | undefined {
  const source = {
    queue: queue?.name,
    alarm: alarm?.name,
    cloudWatch: metric?.cloudWatch,
    prometheus: metric?.prometheus,
  };
  return queue || alarm || metric ? canonical(source) : undefined;
}

/** For every kind but `reserved`, which takes a pool. */
export function collectRecommendations(
  signal: Signal,
  readings: Reading[],
  extent: Extent,
  now: number,
): Recommendation[] {
  const { queue, alarm, metric, window } = signal;
  if (window) return [windowOpinion(window, now)];
  const source = sourceOf(signal);
  if (!source) return [];
  const about = { signal: nameOf(signal) };
  const { value, isPercent, error } = readings.find((each) => each.source === source) ?? { error: 'it was not read' };
  if (error !== undefined) return [{ ...about, finding: error, silence: 'signal-failed' }];
  if (value === undefined) return [{ ...about, finding: '', silence: 'no-data' }];

  const seen = (finding: string, wants: number): Recommendation[] => [{ ...about, finding, value, wants }];
  if (alarm) return value > 0 ? seen('it is on', alarm.min) : seen('it is off', 0);
  if (queue)
    return seen(
      `${value} messages, at ${queue.messagesPerReplica} each`,
      toCarry(value / queue.messagesPerReplica, extent),
    );
  const { averageValue, utilization, value: level = 1 } = metric ?? {};
  if (averageValue) return seen(`${shown(value)}, at ${averageValue} each`, toCarry(value / averageValue, extent));
  if (!utilization) return seen(`${shown(value)}, against ${level}`, toLevel(value / level, extent));
  const percent = isPercent ? value : value * 100;
  return seen(`${shown(percent)}%, against ${utilization}%`, toLevel(percent / utilization, extent));
}

export function windowOpinion(window: NonNullable<Signal['window']>, now: number): Recommendation {
  const signal = `window ${window.start}`;
  if (!isOpen(window, now)) return { signal, value: 0, finding: `it opens at ${isoTime(nextStart(window, now))}` };
  return { signal, value: 1, finding: 'it is open', floor: window.min, ceiling: window.max };
}

export function shown(value: number): number {
  return Number.isInteger(value) ? value : Number(value.toPrecision(4));
}

function nameOf({ queue, alarm, metric }: Signal): string {
  if (queue) return `queue ${queue.name}`;
  return alarm ? `alarm ${alarm.name}` : `metric ${metric?.cloudWatch?.name ?? metric?.prometheus?.query}`;
}
