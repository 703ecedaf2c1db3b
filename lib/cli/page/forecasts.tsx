import { areaY, lineY, type PlotOptions } from '@observablehq/plot';
import { max } from 'd3-array';
import type { VNode } from 'preact';
import { groupBy } from '../../primitives/collections.ts';
import { formatPercent } from '../../primitives/format.ts';
import { formatDuration, MINUTE } from '../../primitives/time.ts';
import type { Backtest } from '../../signals/forecast/backtest.ts';
import { Chart, Legend } from './chart.tsx';
import type { Contents } from './contents.ts';
import { Card, Missing, Section } from './parts.tsx';
import type { SignalForecast } from './read-forecasts.ts';

/** A week of these is about as many points as a chart has room for. */
const STEP = 20 * MINUTE;

export function ForecastCharts({ forecasts }: Contents): VNode {
  return (
    <Section id="forecasts">
      {typeof forecasts === 'string' ? (
        <Missing what="The forecasts are missing" why={forecasts} />
      ) : (
        <>
          {forecasts.signals.length === 0 && <p>No signal has a forecast.</p>}
          {forecasts.signals.map((signal) => (
            <Forecast {...signal} />
          ))}
          {forecasts.omitted > 0 && <p class="note">"poolkeeper forecast" draws the other {forecasts.omitted}.</p>}
        </>
      )}
    </Section>
  );
}

function Forecast({ name, settings, result }: SignalForecast): VNode {
  if (typeof result === 'string') return <Missing what={`No forecast of ${name}`} why={result} />;
  const { delay, coverage, reacting, forecasting, aside } = result;
  const verdict = `It covered ${formatPercent(coverage)} of the peaks, and aims at ${formatPercent(settings.quantile)}.`;
  const points = thin(result.points);
  const draw = (width: number): PlotOptions => ({
    height: Math.min(240, width * 0.6),
    marginLeft: 34,
    marginRight: 12,
    marginTop: 10,
    marginBottom: 38,
    x: { type: 'utc', ticks: Math.floor(width / 130), label: null },
    y: { grid: true, label: null, nice: true, ticks: 4, tickFormat: '~s' },
    marks: [
      areaY(points, { x: 'time', y: 'value', interval: STEP, fill: 'var(--line-0)', fillOpacity: 0.3 }),
      lineY(points, { x: 'time', y: 'forecast', interval: STEP, stroke: 'var(--line-1)', strokeWidth: 1.5 }),
    ],
  });
  return (
    <Card title={name}>
      <Legend
        items={[
          ['line-0', 'what happened', 'area'],
          ['line-1', `the forecast of its peak within ${formatDuration(delay)}`, 'bar'],
        ]}
      />
      <Chart size="full" label={`The forecast against what happened. ${verdict}`} draw={draw} />
      <p class="note">
        Each forecast is worked out again from what was known at its time. {verdict} Capacity would have been short for{' '}
        {Math.round(forecasting.shortMinutes)} minutes with it, and for {Math.round(reacting.shortMinutes)} without.
        {aside && ` It stands aside: ${aside}.`}
      </p>
    </Card>
  );
}

/** Keeps the peaks, which are what a forecast is about. */
function thin(points: Backtest['points']): { time: Date; value?: number; forecast?: number }[] {
  return [...groupBy(points, ({ time }) => time - (time % STEP))].map(([time, own]) => ({
    time: new Date(time),
    value: max(own, ({ value }) => value),
    forecast: max(own, ({ forecast }) => forecast),
  }));
}
