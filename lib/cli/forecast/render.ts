import type { ForecastSettings } from '../../config/signals.ts';
import { formatPercent } from '../../primitives/format.ts';
import { DAY, formatDuration, formatTime } from '../../primitives/time.ts';
import type { Backtest, Tally } from '../../signals/forecast/backtest.ts';
import { roundForDisplay } from '../../signals/sources/source.ts';
import { renderParagraph, renderSection } from '../terminal.ts';
import { LEGEND, renderChart } from './chart.ts';

const DRAWN = 2 * DAY;
const NOTABLE_GAPS = 0.05;

/** `unit` is what a size counts: replicas or nodes. */
export function renderBacktest(result: Backtest, settings: ForecastSettings, unit: string): string {
  const { points, aside, delay, length, gaps, coverage, reacting, forecasting, withHeadroom } = result;
  const { time: end = 0, value = 0, forecast = 0 } = points.at(-1) ?? {};
  const lead = formatDuration(delay);
  const acted = points.filter(({ standsAside }) => !standsAside).length / points.length;
  const toRow = (label: string, { shortMinutes, idleHours }: Tally): { label: string; text: string } => ({
    label,
    text: `${shortMinutes.toFixed(0).padStart(5)} minutes short, ${idleHours.toFixed(1).padStart(7)} idle ${unit}-hours`,
  });
  const rows = [
    toRow('reacting alone', reacting),
    toRow('with the forecast', forecasting),
    ...(acted > 0 ? [toRow(`reacting, ${formatPercent(withHeadroom.headroom)} headroom`, withHeadroom)] : []),
  ];
  const drawn = points.filter(({ time }) => time > end - DRAWN);
  const days = Number((length / DAY).toFixed(1));
  const outlook = [
    `At ${formatTime(end)} it read ${roundForDisplay(value)}, and forecast a peak of ${roundForDisplay(forecast)} within ${lead}.`,
    `The forecast covered ${formatPercent(coverage)} of the peaks, and aims at ${formatPercent(settings.quantile)}.`,
    gaps > NOTABLE_GAPS
      ? `${formatPercent(gaps)} of the time has no data, and is left out. A signal then keeps its size, and forecasts nothing.`
      : [],
    acted > 0 && acted < 1 ? `It stood aside for ${formatPercent(1 - acted)} of the time.` : [],
    aside ? `It stands aside: ${aside}.` : [],
  ];
  return [
    renderParagraph(`${LEGEND} of the peak within ${lead}. Times are ${settings.timeZone}.`, 'dim'),
    renderChart(drawn, settings.timeZone),
    '',
    renderSection(`The last ${days} days, if a ${unit} takes ${lead} to arrive`, rows),
    '',
    renderParagraph(outlook.flat().join(' ')),
  ].join('\n');
}
