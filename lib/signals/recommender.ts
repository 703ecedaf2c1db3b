import type { History } from '../cluster/formats/signals.ts';
import type { Steering } from '../config/schema.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import type { Reason } from '../planner/reasons.ts';
import { compareBy } from '../primitives/collections.ts';
import { addRecommendation, limitRate, NO_HISTORY, noteSize, stabilize } from './history.ts';
import type { ForecastLoad, Recommendation } from './sources/source.ts';

export interface Steered {
  /** The size that is being steered: replicas, nodes, or an HPA's minimum. */
  current: number;
  min: number;
  max: number;
  /** Where it goes when no signal recommends anything. */
  resting: number;
  history: History | undefined;
}

export interface DesiredSize {
  size: number;
  ceiling: number | undefined;
  /** What had the last word. */
  reason: Reason;
  detail: string | undefined;
  /** One for each signal. */
  lines: Blocker[];
  /** What the signals that are forecast have read. */
  loads: ForecastLoad[];
  history: History;
}

interface Verdict {
  size: number;
  reason: Reason;
  winner: Recommendation | undefined;
}

/**
 * The HPA's arithmetic: the highest recommendation, then stabilisation, rate policies and bounds. Windows and a pin are
 * bounds too, and so take effect at once.
 */
export function recommend(
  recommendations: Recommendation[],
  subject: Steered,
  { behavior, pin }: Steering,
  now: number,
): DesiredSize {
  const { current, min, max, resting } = subject;
  const [highest] = recommendations
    .filter(({ wants }) => wants !== undefined)
    .sort(
      compareBy(
        ({ wants = 0 }) => -wants,
        ({ forecastOf }) => forecastOf !== undefined,
      ),
    );
  const [floor] = recommendations
    .filter((each) => each.floor !== undefined)
    .sort(compareBy((each) => -(each.floor ?? 0)));
  const [ceiling] = recommendations
    .filter((each) => each.ceiling !== undefined)
    .sort(compareBy((each) => each.ceiling ?? 0));
  const silent = recommendations.find(({ silence }) => silence);

  let verdict: Verdict = {
    size: highest?.wants ?? resting,
    reason: highest?.forecastOf ? 'forecast' : highest ? 'signals' : 'no-signal',
    winner: highest,
  };
  const overrule = (size: number, reason: Reason, winner = verdict.winner): void => {
    if (size !== verdict.size) verdict = { size, reason, winner };
  };
  let history = noteSize(subject.history ?? NO_HISTORY, current, behavior, now);
  if (silent) overrule(Math.max(verdict.size, current), 'signal-missing', silent);
  if (highest || silent) {
    history = addRecommendation(history, Math.min(verdict.size, max), current, behavior, now);
    const steady = stabilize(history, current);
    if (steady !== Math.min(verdict.size, max)) overrule(steady, 'stabilizing');
  }
  overrule(limitRate(verdict.size, current, history, behavior, now), 'rate-limited');
  if (verdict.size < min) verdict = { size: min, reason: 'minimum', winner: undefined };
  overrule(Math.max(verdict.size, floor?.floor ?? 0), 'window', floor);
  overrule(Math.min(verdict.size, max), 'maximum');
  overrule(Math.min(verdict.size, ceiling?.ceiling ?? max), 'window', ceiling);
  if (pin !== undefined) verdict = { size: pin, reason: 'pinned', winner: undefined };

  const { size, reason, winner } = verdict;
  const hasRoom = size < Math.min(max, pin ?? ceiling?.ceiling ?? max);
  const findReason = (recommendation: Recommendation): Reason => {
    const { silence, standsAside, wouldWant = 0 } = recommendation;
    if (standsAside) return 'forecast-aside';
    if (hasRoom && wouldWant > size) return 'forecast-observed';
    return silence ?? (recommendation === winner ? 'signal-won' : 'signal-read');
  };
  return {
    size,
    ceiling: pin ?? ceiling?.ceiling,
    reason,
    detail: winner && [winner.signal, describeWish(winner)].filter(Boolean).join(' '),
    lines: recommendations.map((recommendation) => toLine(recommendation, findReason(recommendation))),
    loads: recommendations.flatMap(({ forecastOf }) => forecastOf ?? []),
    history: history.size !== undefined && size !== current ? { ...history, askedAt: now } : history,
  };
}

function describeWish({ wants, wouldWant, floor, ceiling }: Recommendation): string {
  if (wouldWant !== undefined) return `would want ${wouldWant}`;
  const bounds = [
    floor === undefined ? [] : `at least ${floor}`,
    ceiling === undefined ? [] : `at most ${ceiling}`,
  ].flat();
  const wish = wants === undefined ? bounds.join(' and ') : String(wants);
  return wish && `wants ${wish}`;
}

function toLine(recommendation: Recommendation, reason: Reason): Blocker {
  const { signal, finding, value, wants, wouldWant, floor, ceiling } = recommendation;
  const detail = [finding, describeWish(recommendation)].filter(Boolean).join(', so it ') || undefined;
  return { ...hold(reason, detail), signal: { name: signal, value, wants: wants ?? wouldWant ?? floor ?? ceiling } };
}
