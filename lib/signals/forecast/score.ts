import type { ForecastSettings } from '../../config/signals.ts';
import { compareBy, sumBy } from '../../primitives/collections.ts';
import { DAY } from '../../primitives/time.ts';
import type { DatedExample } from './examples.ts';
import type { LoadHistory } from './history.ts';
import { applyWeights, fitQuantile } from './regression.ts';

/** By then a daily peak has come twice with a yesterday to go by: once to learn from, and once to be scored on. */
const MIN_DAYS = 3;
/** A whole week, so that a weekly peak always counts. */
const SCORED_DAYS = 7;
/** The most of reacting's loss that a forecast may have. Any closer could be chance. */
const MAX_LOSS = 0.95;

export interface Outcome {
  forecast: number;
  peak: number;
}

/** Why a forecast is not to be acted on, if so. Each day of the last week is scored by weights fitted without it. */
export function findAside(
  history: LoadHistory,
  examples: DatedExample[],
  { quantile }: ForecastSettings,
): string | undefined {
  const days = (history.values.filter((value) => !Number.isNaN(value)).length * history.step) / DAY;
  if (days < MIN_DAYS) return describeShortHistory(days);

  const scored = [0, 1].flatMap((fold) => {
    const weights = fitQuantile(
      examples.filter(({ age }) => age % 2 !== fold),
      quantile,
    );
    return examples
      .filter(({ age }) => age % 2 === fold && age < SCORED_DAYS)
      .map(({ features, target }) => ({ latest: features[0] ?? 0, sum: applyWeights(weights, features), target }));
  });
  // A forecast that is no more than headroom is not worth its risk: a lower target gives the same.
  const reacting = scored.map(({ latest, target }) => ({ forecast: latest, peak: target }));
  const reactingLoss = measureLoss(reacting, quantile, Math.max(1, findBestMargin(reacting, quantile)));
  const ownLoss = measureLoss(
    scored.map(({ latest, sum, target }) => ({ forecast: Math.max(latest, sum), peak: target })),
    quantile,
  );
  // Rounding alone must not make a winner where the load never changes.
  const loss = reactingLoss > 1e-9 ? ownLoss / reactingLoss : 1;
  return loss > MAX_LOSS ? 'in the last week it did no better than reacting' : undefined;
}

export function describeShortHistory(days: number): string {
  return `it has ${Math.floor(days * 10) / 10} of the ${MIN_DAYS} days of history that it needs`;
}

/** The pinball loss: a shortfall costs `quantile` for each unit, and an excess the rest. */
export function measureLoss(outcomes: Outcome[], quantile: number, margin = 1): number {
  return sumBy(outcomes, ({ forecast, peak }) => {
    const shortfall = peak - margin * forecast;
    return Math.max(quantile * shortfall, (quantile - 1) * shortfall);
  });
}

/** The factor with the least loss in hindsight, which is a quantile of the ratios, each weighted by its forecast. */
export function findBestMargin(outcomes: Outcome[], quantile: number): number {
  const sorted = outcomes
    .filter(({ forecast }) => forecast > 0)
    .sort(compareBy(({ forecast, peak }) => peak / forecast));
  let rest = quantile * sumBy(sorted, ({ forecast }) => forecast);
  for (const { forecast, peak } of sorted) {
    rest -= forecast;
    if (rest <= 0) return peak / forecast;
  }
  return 1;
}
