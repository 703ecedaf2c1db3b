import type { History, Past } from '../cluster/formats/signals.ts';
import type { Behavior } from '../config/schema.ts';
import { sumBy } from '../primitives/collections.ts';
import { MINUTE } from '../primitives/time.ts';

// https://kubernetes.io/docs/tasks/run-application/horizontal-pod-autoscale/#configurable-scaling-behavior

const MAX_ENTRIES = 20;

export const NO_HISTORY: History = { highs: [], lows: [], changes: [] };

/** A target that is seen for the first time counts as having been recommended its size until now. */
export function addRecommendation(
  history: History,
  size: number,
  current: number,
  { up, down }: Behavior,
  now: number,
): History {
  const { latest = current } = history;
  const keepRecent = (past: Past, window: number, sign: 1 | -1): Past => {
    const all = [...past, { size: latest, until: now }];
    const outdoes = (each: Past[number], index: number): boolean =>
      [...all.slice(index + 1), { size }].every((later) => sign * each.size > sign * later.size);
    const [first, second, ...rest] = all.filter((each, index) => now < each.until + window && outdoes(each, index));
    if (!first || !second) return first ? [first] : [];
    // Too many are thinned on the safe side: the more extreme one is taken to have lasted longer.
    return rest.length + 2 > MAX_ENTRIES ? [{ ...first, until: second.until }, ...rest] : [first, second, ...rest];
  };
  return {
    ...history,
    latest: size,
    highs: keepRecent(history.highs, down.stabilization, 1),
    lows: keepRecent(history.lows, up.stabilization, -1),
  };
}

/** The size moves only as far as every recommendation of its window agrees. */
export function stabilize({ latest = 0, highs, lows }: History, current: number): number {
  const listSizes = (past: Past): number[] => [latest, ...past.map(({ size }) => size)];
  return Math.min(Math.max(current, Math.min(...listSizes(lows))), Math.max(...listSizes(highs)));
}

/** Changes are counted as they are seen, so one that was asked for and did not happen uses up nothing. */
export function noteSize(history: History, size: number, { up, down }: Behavior, now: number): History {
  const longest = Math.max(0, ...[...up.policies, ...down.policies].map(({ period }) => period));
  if (longest === 0) return { ...history, size: undefined, askedAt: undefined, changes: [] };
  const { askedAt = 0 } = history;
  const by = size - (history.size ?? size);
  const change = by === 0 ? [] : [{ by, at: now < askedAt + 2 * MINUTE ? askedAt : now }];
  const changes = [...history.changes, ...change].filter(({ at }) => now < at + longest).slice(-3 * MAX_ENTRIES);
  return { ...history, size, askedAt: undefined, changes };
}

/** As far towards the wanted size as the rate policies allow. */
export function limitRate(
  wanted: number,
  current: number,
  { changes }: History,
  behavior: Behavior,
  now: number,
): number {
  const isUp = wanted > current;
  const { policies, select } = isUp ? behavior.up : behavior.down;
  if (select === 'disabled') return current;
  if (policies.length === 0) return wanted;
  const steps = policies.map(({ replicas = 0, percent, period }) => {
    const start = current - sumBy(changes, ({ by, at }) => (now < at + period ? by : 0));
    // A percentage of nothing would keep a target at zero for ever.
    const step = percent === undefined ? replicas : Math.max(1, Math.ceil((start * percent) / 100));
    return Math.max(0, isUp ? start + step - current : current - (start - step));
  });
  const step = Math.min(Math.abs(wanted - current), select === 'max' ? Math.max(...steps) : Math.min(...steps));
  return isUp ? current + step : current - step;
}
