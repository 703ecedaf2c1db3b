import type { ClusterSettings } from '../../config/schema.ts';
import type { ForecastConfig, Signal } from '../../config/signals.ts';
import { recommendAhead, toForecastId } from '../forecasts.ts';
import { followAlarm } from './alarm.ts';
import { followMetric } from './metric.ts';
import { followQueue } from './queue.ts';
import { followReserved } from './reserved.ts';
import type { Forecastable, Recommendation, Recommender, SignalContext, SignalSource } from './source.ts';
import { followWindow } from './window.ts';

const SOURCES: SignalSource[] = [followQueue, followAlarm, followMetric, followWindow, followReserved];

export function listRecommenders(signals: Signal[] = []): Recommender[] {
  return signals.flatMap((signal) => SOURCES.flatMap((source) => source(signal) ?? []));
}

/** Each signal's, and after it that of its forecast. */
export function collectRecommendations(signals: Signal[] | undefined, context: SignalContext): Recommendation[] {
  return listRecommenders(signals).flatMap((recommender) => {
    const forecastables = recommender.listForecastables?.(context.pool?.pool.name ?? '') ?? [];
    return recommender.recommend(context).flatMap((recommendation) => {
      const { signal, load } = recommendation;
      const forecastable = forecastables.find((each) => each.signal === signal);
      return [recommendation, ...(forecastable && load ? recommendAhead(forecastable, load, context) : [])];
    });
  });
}

export type Targets = ClusterSettings['pools' | 'workloads'][number][];
export type TargetLoad = Forecastable & { target: { pool?: string; workload?: string } };
export type ForecastRequest = TargetLoad & { id: string; config: ForecastConfig };

/** The loads of these pools and workloads that can be forecast, whether or not they are to be. */
export function listForecastables(targets: Targets): TargetLoad[] {
  return targets.flatMap((each) => {
    const target = 'target' in each ? { workload: each.name } : { pool: each.name };
    return listRecommenders(each.signals)
      .flatMap((recommender) => recommender.listForecastables?.(each.name) ?? [])
      .map((forecastable) => ({ ...forecastable, target }));
  });
}

/** Those that are to be. Signals with the same source and settings share one. */
export function listForecastRequests(targets: Targets): ForecastRequest[] {
  const all = listForecastables(targets).flatMap(({ config, ...rest }) =>
    config ? { ...rest, config, id: toForecastId(rest.series, config) } : [],
  );
  return all.filter(({ id }, index) => all.findIndex((each) => each.id === id) === index);
}
