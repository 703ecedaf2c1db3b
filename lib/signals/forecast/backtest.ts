import { bisector, max, min, sum } from 'd3-array';
import type { Sample } from '../../cluster/formats/forecast.ts';
import type { History } from '../../cluster/formats/signals.ts';
import type { Behavior } from '../../config/schema.ts';
import type { ForecastSettings } from '../../config/signals.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../primitives/time.ts';
import { toCarry, toDemand } from '../arithmetic.ts';
import { recommend } from '../recommender.ts';
import { countStepsAhead } from './history.ts';
import { type Forecasted, replay } from './replay.ts';
import { findAside } from './score.ts';

const LENGTH = 7 * DAY;
const MAX_HEADROOM = 4;
/** Samples are seldom exactly a step apart. */
const JITTER = 10 * SECOND;

const { right: findFirstAfter } = bisector(({ time }: Sample) => time);

/** What turns a load into a size. */
export interface Scaler {
  toSize(amount: number): number;
  min: number;
  max: number;
  behavior: Behavior;
}

export interface Tally {
  /** How long there was less than the signal wanted. */
  shortMinutes: number;
  /** Replicas or nodes beyond the load, times hours. Those that are starting count, since they are paid for. */
  idleHours: number;
}

export interface Backtest {
  points: (Forecasted & { standsAside: boolean })[];
  /** Why it stood aside on the last day. */
  aside: string | undefined;
  /** How long capacity is taken to need, which is the lead in whole steps. */
  delay: number;
  /** How much time it covers, and the share of that which has no data. */
  length: number;
  gaps: number;
  /** The share of the peaks that the forecast reached. */
  coverage: number;
  reacting: Tally;
  forecasting: Tally;
  /** Reacting, with as much headroom as leaves the same idle. Any method can trade the one for the other. */
  withHeadroom: Tally & { headroom: number };
}

/** Replays the last week with and without the forecast. Undefined if there is no more than a day. */
export function backtest(samples: Sample[], settings: ForecastSettings, scaler: Scaler): Backtest | undefined {
  const [first, last] = [samples[0]?.time ?? 0, samples.at(-1)?.time ?? 0];
  const days = [...replay(samples, settings, Math.max(first + DAY, last - LENGTH + 1))].map((day) => ({
    ...day,
    aside: findAside(day.history, day.examples, settings),
  }));
  const lastDay = days.at(-1);
  if (!lastDay) return undefined;

  const { step } = lastDay.history;
  const delay = countStepsAhead(settings.lead, step) * step;
  const points = days.flatMap(({ points, aside }) => points.map((each) => ({ ...each, standsAside: !!aside })));
  const simulate = (ask: (point: (typeof points)[number]) => number): Tally =>
    tally(
      points,
      listSizes(
        points.map((each) => ({ time: each.time, value: ask(each) })),
        scaler,
      ),
      scaler,
      { step, delay },
    );
  const forecasting = simulate(({ value, forecast, standsAside }) => (standsAside ? value : toDemand(value, forecast)));
  const addHeadroom = (headroom: number): Tally => simulate(({ value }) => value * (1 + headroom));
  const headroom = findLeastPercentage((each) => addHeadroom(each).idleHours >= forecasting.idleHours);
  const length = last - (points[0]?.time ?? last) + step;
  return {
    points,
    aside: lastDay.aside,
    delay,
    length,
    gaps: 1 - sum(listDurations(points, step)) / length,
    coverage: measureCoverage(points, delay),
    reacting: addHeadroom(0),
    forecasting,
    withHeadroom: { headroom, ...addHeadroom(headroom) },
  };
}

function measureCoverage(points: Forecasted[], delay: number): number {
  const covered = points.flatMap(({ time, forecast }, index) => {
    const peak = max(points.slice(index + 1, findFirstAfter(points, time + delay + JITTER)), ({ value }) => value);
    return peak === undefined ? [] : Number(peak <= forecast);
  });
  return sum(covered) / (covered.length || 1);
}

/** How long each sample holds: until the next, unless there is a gap. */
function listDurations(samples: Sample[], step: number): number[] {
  return samples.map(({ time }, index) => {
    const wait = (samples[index + 1]?.time ?? time + step) - time;
    return wait > 1.5 * step ? step : wait;
  });
}

/** The size that a pass would set after each sample. */
function listSizes(demands: Sample[], { toSize, behavior, ...bounds }: Scaler): number[] {
  let current: number | undefined;
  let history: History | undefined;
  return demands.map(({ time, value }) => {
    const size = current ?? Math.ceil(toSize(value));
    const wants = toCarry(toSize(value), { size, observed: size, tolerance: behavior.tolerance });
    const subject = { ...bounds, current: size, resting: bounds.min, history };
    ({ size: current, history } = recommend([{ signal: '', finding: '', wants }], subject, { behavior }, time));
    return current;
  });
}

/** What is added takes the lead to arrive, and what is removed goes at once. */
function tally(
  samples: Sample[],
  sizes: number[],
  { toSize, behavior: { tolerance } }: Scaler,
  { step, delay }: { step: number; delay: number },
): Tally {
  let [short, idle] = [0, 0];
  const durations = listDurations(samples, step);
  samples.forEach(({ time, value }, index) => {
    const length = durations[index] ?? 0;
    const arrived = Math.max(0, findFirstAfter(samples, time - delay + JITTER) - 1);
    const size = min(sizes.slice(arrived, index + 1)) ?? 0;
    if (toCarry(toSize(value), { size, observed: size, tolerance }) > size) short += length;
    idle += Math.max(0, (sizes[index] ?? 0) - toSize(value)) * length;
  });
  return { shortMinutes: short / MINUTE, idleHours: idle / HOUR };
}

function findLeastPercentage(isEnough: (share: number) => boolean): number {
  let [low, high] = [0, 100 * MAX_HEADROOM];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    [low, high] = isEnough(middle / 100) ? [low, middle] : [middle + 1, high];
  }
  return low / 100;
}
