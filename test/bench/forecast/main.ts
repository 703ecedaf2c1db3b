import { readdirSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { Command } from 'commander';
import { mean } from 'd3-array';
import { readSeriesFile } from '../../../lib/cli/forecast/series-file.ts';
import { encodeForecasts } from '../../../lib/cluster/formats/forecast.ts';
import { InputError, toMessage } from '../../../lib/primitives/errors.ts';
import { DAY, MINUTE } from '../../../lib/primitives/time.ts';
import { fitForecast } from '../../../lib/signals/forecast/renewal.ts';
import { toPrintable } from '../../../lib/text/printable.ts';
import { median, parseSeed, rounded } from '../figures.ts';
import { compare, SETTINGS } from './comparison.ts';
import { forecastAsCrane } from './crane.ts';
import { GENERATORS, generate, shop } from './series.ts';

const command = new Command('npm run bench -- forecast')
  .description('Scores forecasts of the peak within 15 minutes against baselines and against the method of crane.')
  .argument('[folder]', 'of CSV files with the columns ts and value')
  .option('--seed <number>', 'of the generated series', parseSeed, 1);

async function readFolder(given: string) {
  // npm runs a script in the package's folder, and tells where it was itself run.
  const folder = resolve(process.env.INIT_CWD ?? '', given);
  const files = readdirSync(folder).filter((file) => /^[^.].*\.csv$/i.test(file));
  if (files.length === 0) throw new InputError(`There is no CSV file in ${given}`);
  const read = async (file: string) => {
    const { samples } = await readSeriesFile(join(folder, file), 'UTC');
    if (samples.at(-1).time - samples[0].time < 2 * DAY) throw new InputError(`${file} has less than two days`);
    return { name: toPrintable(basename(file).slice(0, -4)), samples };
  };
  return Promise.all(files.sort().map(read));
}

function printLosses(all) {
  const rows = all.map(({ name, samples, timeZone }) => {
    const { start, step, ahead, baselines, loss, coverage, measure } = compare(samples, timeZone);
    const crane = forecastAsCrane(samples, start, step, ahead);
    const losses = {
      ...baselines,
      crane: measure(crane, false),
      'crane, best margin': measure(crane, true),
      Poolkeeper: loss,
    };
    return { name, losses, coverage };
  });
  const round = (losses: object) =>
    Object.fromEntries(Object.entries(losses).map(([key, loss]) => [key, rounded(loss)]));
  const summarize = (combine: (losses: number[]) => number) =>
    round(
      Object.fromEntries(
        Object.keys(rows[0].losses).map((key) => [key, combine(rows.map(({ losses }) => losses[key]))]),
      ),
    );
  console.log("Pinball loss at 0.9 over the last quarter, as a share of the best baseline's");
  console.table({
    ...Object.fromEntries(
      rows.map(({ name, losses, coverage }) => [name, { ...round(losses), coverage: rounded(coverage) }]),
    ),
    'geometric mean': summarize((losses) => Math.exp(mean(losses, Math.log))),
    worst: summarize((losses) => Math.max(...losses)),
  });
}

/** All that a function does with a history. The very first run is as in a cold one. */
function timeFit(step: number) {
  const samples = generate(shop, { step });
  const runs = Array.from({ length: 6 }, () => {
    const start = performance.now();
    const forecast = fitForecast('', samples, SETTINGS, samples.at(-1).time);
    return { ms: Math.round(performance.now() - start), bytes: encodeForecasts([forecast]).length };
  });
  return {
    points: samples.length,
    'first, ms': runs[0].ms,
    'later, ms': median(runs.slice(1).map(({ ms }) => ms)),
    'bytes stored': runs[0].bytes,
  };
}

export async function measureForecasts(args: string[]) {
  const [folder] = command.parse(args, { from: 'user' }).args;
  const all = folder
    ? await readFolder(folder).catch((error) => command.error(toPrintable(toMessage(error))))
    : Object.entries(GENERATORS).map(([name, make]) => ({ name, ...make(command.opts().seed) }));
  console.log('Fitting and scoring four weeks');
  console.table({ 'five minutes': timeFit(5 * MINUTE), 'one minute': timeFit(MINUTE) });
  printLosses(all);
}
