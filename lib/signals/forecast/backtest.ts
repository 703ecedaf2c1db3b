import { min } from 'd3-array';
import type { Sample } from '../../cluster/formats/forecast.ts';
import type { History } from '../../cluster/formats/signals.ts';
import type { Behavior } from '../../config/schema.ts';
import type { ForecastSettings } from '../../config/signals.ts';
import { DAY, HOUR, MINUTE } from '../../primitives/time.ts';
import { toCarry } from '../arithmetic.ts';
import { recommend } from '../recommender.ts';
import { countStepsAhead } from './history.ts';
import { type Forecasted, replay } from './replay.ts';
import { scoreHistory } from './score.ts';

const LENGTH = 7 * DAY;
const MAX_HEADROOM = 4;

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
    aside: scoreHistory(day.history, settings).aside,
  }));
  const lastDay = days.at(-1);
  if (!lastDay) return undefined;

  const { step } = lastDay.history;
  const ahead = countStepsAhead(settings.lead, step);
  const points = days.flatMap(({ points, aside }) => points.map((each) => ({ ...each, standsAside: !!aside })));
  const simulate = (toDemand: (point: (typeof points)[number]) => number): Tally =>
    tally(
      points,
      listSizes(
        points.map((each) => ({ time: each.time, value: toDemand(each) })),
        scaler,
      ),
      scaler,
      { step, ahead },
    );
  const forecasting = simulate(({ value, forecast, standsAside }) => (standsAside ? value : Math.max(value, forecast)));
  const addHeadroom = (headroom: number): Tally => simulate(({ value }) => value * (1 + headroom));
  const headroom = findLeastPercentage((each) => addHeadroom(each).idleHours >= forecasting.idleHours);
  const isCovered = ({ forecast }: Forecasted, index: number): boolean =>
    points.slice(index + 1, index + 1 + ahead).every(({ value }) => value <= forecast);
  return {
    points,
    aside: lastDay.aside,
    coverage: points.filter(isCovered).length / points.length,
    reacting: addHeadroom(0),
    forecasting,
    withHeadroom: { headroom, ...addHeadroom(headroom) },
  };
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
  { step, ahead }: { step: number; ahead: number },
): Tally {
  let [short, idle] = [0, 0];
  samples.forEach(({ time, value }, index) => {
    const length = Math.min(step, (samples[index + 1]?.time ?? time + step) - time);
    const size = min(sizes.slice(Math.max(0, index - ahead), index + 1)) ?? 0;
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
