// A forecast is a recommendation beside its signal's own. The highest wins, so it can raise a size and never lower one.

import type { Forecast, Sample } from '../cluster/formats/forecast.ts';
import { type ForecastSettings, isTotal } from '../config/signals.ts';
import { toCanonical } from '../primitives/collections.ts';
import { formatDuration } from '../primitives/time.ts';
import { toCarry, toDemand } from './arithmetic.ts';
import { forecastPeak, pickRecent } from './forecast/model.ts';
import type { Forecastable, Load, Recommendation, Series, SignalContext } from './sources/source.ts';
import { roundForDisplay } from './sources/source.ts';

/** With the lead counted from the time of a reading, which in CloudWatch is the start of a period. */
export function allowForPeriod(series: Series, settings: ForecastSettings): ForecastSettings {
  if (!('cloudWatch' in series)) return settings;
  const { period, statistic } = series.cloudWatch;
  // A total is read only once its period is over.
  return { ...settings, lead: (Math.ceil(settings.lead / period) + Number(isTotal(statistic))) * period };
}

export function toForecastId(series: Series, { lead, quantile, timeZone }: ForecastSettings): string {
  return toCanonical({ series, lead, quantile, timeZone });
}

/** Nothing for a signal that has no `forecast`. */
export function recommendAhead(
  { signal, series, config }: Forecastable,
  load: Load,
  { forecasts = [], extent }: SignalContext,
): Recommendation[] {
  if (!config) return [];
  const id = toForecastId(series, config);
  const about = { signal: `forecast of ${signal}`, forecastOf: { ...load, id, series } };
  const stored = forecasts.find((each) => each.id === id);
  const peak = stored && findPeak(stored, load);
  if (peak === undefined) return [{ ...about, finding: explainAbsence(stored), standsAside: true }];

  const finding = `a peak of ${roundForDisplay(peak)}${load.unit ?? ''} within ${formatDuration(config.lead)}`;
  const size = toCarry(load.toSize(toDemand(load.value, peak)), extent);
  return [{ ...about, finding, value: peak, ...(config.mode === 'observe' ? { wouldWant: size } : { wants: size }) }];
}

function findPeak({ model, readings }: Forecast, load: Sample): number | undefined {
  return model && forecastPeak(model, load, pickRecent(readings, load.time, model));
}

function explainAbsence(stored: Forecast | undefined): string {
  return stored?.error ?? stored?.aside ?? (stored?.model ? 'its model has run out' : 'no model is stored for it');
}
