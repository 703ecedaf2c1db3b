// A forecast is a recommendation beside its signal's own. The highest wins, so it can raise a size and never lower one.

import type { Forecast, Sample } from '../cluster/formats/forecast.ts';
import type { ForecastSettings } from '../config/signals.ts';
import { toCanonical } from '../primitives/collections.ts';
import { formatDuration } from '../primitives/time.ts';
import { toCarry } from './arithmetic.ts';
import { forecastPeak, pickRecent } from './forecast/model.ts';
import type { Forecastable, Load, Recommendation, Series, SignalContext } from './sources/source.ts';
import { roundForDisplay } from './sources/source.ts';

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
  const size = toCarry(load.toSize(peak), extent);
  return [{ ...about, finding, value: peak, ...(config.mode === 'observe' ? { wouldWant: size } : { wants: size }) }];
}

function findPeak({ model, readings }: Forecast, load: Sample): number | undefined {
  return model && forecastPeak(model, load, pickRecent(readings, load.time, model));
}

function explainAbsence(stored: Forecast | undefined): string {
  return stored?.error ?? stored?.aside ?? (stored?.model ? 'its model has run out' : 'no model is stored for it');
}
