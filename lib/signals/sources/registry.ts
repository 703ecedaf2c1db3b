import type { Signal } from '../../config/signals.ts';
import { followAlarm } from './alarm.ts';
import { followMetric } from './metric.ts';
import { followQueue } from './queue.ts';
import { followReserved } from './reserved.ts';
import type { Recommendation, Recommender, SignalContext, SignalSource } from './source.ts';
import { followWindow } from './window.ts';

const SOURCES: SignalSource[] = [followQueue, followAlarm, followMetric, followWindow, followReserved];

export function listRecommenders(signals: Signal[] = []): Recommender[] {
  return signals.flatMap((signal) => SOURCES.flatMap((source) => source(signal) ?? []));
}

export function collectRecommendations(signals: Signal[] | undefined, context: SignalContext): Recommendation[] {
  return listRecommenders(signals).flatMap((recommender) => recommender.recommend(context));
}
