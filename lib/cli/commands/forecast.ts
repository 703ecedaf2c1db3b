import { quantile as findQuantile } from 'd3-array';
import pMap from 'p-map';
import * as z from 'zod';
import { type ForecastSettings, forecastSettings, positive, steering } from '../../config/signals.ts';
import { MAX_SIZE } from '../../config/values.ts';
import { InputError, toMessage } from '../../primitives/errors.ts';
import { DAY, formatTime } from '../../primitives/time.ts';
import { type Backtest, backtest } from '../../signals/forecast/backtest.ts';
import { replay } from '../../signals/forecast/replay.ts';
import { allowForPeriod } from '../../signals/forecasts.ts';
import { roundForDisplay } from '../../signals/sources/source.ts';
import { toPrintable } from '../../text/printable.ts';
import { renderBacktest } from '../forecast/render.ts';
import { readSeriesFile } from '../forecast/series-file.ts';
import { listSignalSeries, nameSeries, type SignalSeries, TOO_SHORT } from '../forecast/signals.ts';
import { commonOptions } from '../options.ts';
import { printJson } from '../output.ts';
import { Session } from '../session.ts';
import { renderParagraph, showWhile } from '../terminal.ts';

/** What a file's busiest hours are taken to need, where nothing says what a replica carries. */
const ASSUMED_REPLICAS = 20;
const DEFAULTS = forecastSettings.parse({});

const { shape } = forecastSettings;
export const forecastOptions = commonOptions.extend({
  series: z.string().optional(),
  lead: shape.lead.unwrap().optional(),
  quantile: z.string().transform(Number).pipe(shape.quantile.unwrap()).optional(),
  timeZone: shape.timeZone.unwrap().optional(),
  perReplica: z.string().transform(Number).pipe(positive).optional(),
});
type ForecastOptions = z.output<typeof forecastOptions>;

export async function forecast(options: ForecastOptions, words: string[]): Promise<number> {
  if (options.series !== undefined && words.length > 0)
    throw new InputError('--series takes the place of a pool or a workload. Give one or the other.');
  if (options.series === undefined && options.perReplica !== undefined)
    throw new InputError('--per-replica needs --series: a signal has its own target.');
  return options.series === undefined ? forecastSignals(options, words) : forecastFile(options.series, options);
}

function chooseSettings(options: ForecastOptions, configured = DEFAULTS): ForecastSettings {
  const { lead = configured.lead, quantile = configured.quantile, timeZone = configured.timeZone } = options;
  return { lead, quantile, timeZone };
}

async function forecastFile(path: string, options: ForecastOptions): Promise<number> {
  const settings = chooseSettings(options);
  const { samples, gaps } = await readSeriesFile(path, settings.timeZone);
  if (gaps > 0) console.error(`Rows that have no value, and count as gaps: ${gaps}.`);
  const firstDayEnd = (samples[0]?.time ?? 0) + DAY;
  if (!samples.some(({ time }) => time >= firstDayEnd)) {
    const span = [samples[0], samples.at(-1)].map((each) => formatTime(each?.time ?? 0)).join(' to ');
    throw new InputError(`Cannot forecast ${path}: ${TOO_SHORT}, from ${span}.`);
  }
  if (options.output === 'json') {
    const points = [];
    for (const day of replay(samples, settings, firstDayEnd))
      for (const { time, forecast } of day.points) points.push({ time: formatTime(time), forecast });
    printJson({ version: 1, points });
    return 0;
  }

  const { perReplica = (findQuantile(samples, 0.99, ({ value }) => value) || 1) / ASSUMED_REPLICAS } = options;
  const toSize = (amount: number): number => amount / perReplica;
  const result = backtest(samples, settings, { toSize, min: 0, max: MAX_SIZE, behavior: steering.behavior.parse({}) });
  const assumption = `A replica is taken to carry ${roundForDisplay(perReplica)}. --per-replica sets that.`;
  const lines = [
    renderParagraph(path, 'bold'),
    result ? renderBacktest(result, settings, 'replica') : [],
    options.perReplica === undefined ? renderParagraph(assumption) : [],
  ];
  console.log(lines.flat().join('\n'));
  return 0;
}

async function forecastSignals(options: ForecastOptions, words: string[]): Promise<number> {
  const isWanted = parseTarget(words);
  const session = await Session.open(options, { apply: false });
  const unreachable = session.plan().entries;
  for (const { cluster, detail } of unreachable) console.error(toPrintable(`${cluster} could not be read: ${detail}`));
  const all = session
    .run()
    .registry.listNamed()
    .flatMap((cluster) => listSignalSeries(cluster, Date.now()))
    .filter(isWanted);
  if (all.length === 0) {
    const where = words.length > 0 ? `no ${words[0]} "${words[1]}"` : 'no pool or workload';
    throw new InputError(`There is ${where} with a queue, a reserved signal or a metric with averageValue.`);
  }

  const histories = await showWhile(
    'Reading',
    pMap(all, (each) => each.read().catch(toMessage), { concurrency: 4 }),
  );
  const signals = all.map(({ cluster, target, signal, series, config }, index) => {
    const [history, settings] = [histories[index] ?? '', chooseSettings(options, config)];
    const result =
      typeof history === 'string'
        ? undefined
        : backtest(history.samples, allowForPeriod(series, settings), history.scaler);
    const error = typeof history === 'string' ? history : undefined;
    if (options.output === 'text') {
      const heading = nameSeries({ cluster, target, signal });
      const body = result
        ? renderBacktest(result, settings, target.pool ? 'node' : 'replica')
        : renderParagraph(error ? `It cannot be forecast: ${error}.` : `It stands aside: ${TOO_SHORT}.`);
      console.log(`${index > 0 ? '\n' : ''}${renderParagraph(heading, 'bold')}\n${body}`);
    }
    return { cluster, ...target, signal, error, ...(error ? {} : toJson(result)) };
  });
  if (options.output === 'json') printJson({ version: 1, signals });
  return unreachable.length > 0 || signals.some(({ error }) => error) ? 1 : 0;
}

function parseTarget([kind, name, ...rest]: string[]): (series: SignalSeries) => boolean {
  if (kind === undefined) return () => true;
  if ((kind !== 'pool' && kind !== 'workload') || name === undefined || rest.length > 0)
    throw new InputError('Name one as "pool NAME" or "workload NAME", or a file with --series.');
  return ({ target }) => target[kind] === name;
}

function toJson(result: Backtest | undefined): object {
  if (!result) return { aside: TOO_SHORT, points: [] };
  const { points, aside, gaps, coverage, reacting, forecasting, withHeadroom } = result;
  const backtest = { gaps, coverage, reacting, forecasting, withHeadroom };
  return { aside, backtest, points: points.map((point) => ({ ...point, time: formatTime(point.time) })) };
}
