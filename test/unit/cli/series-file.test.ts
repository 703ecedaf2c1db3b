import { describe, expect, test } from 'vitest';
import { parseSeries } from '../../../lib/cli/forecast/series-file.ts';
import { DAY } from '../../../lib/primitives/time.ts';
import { generate, START, shop } from '../../bench/forecast/series.ts';
import { runCli } from '../../sandbox/cli.ts';

const CLEAN = [
  { time: Date.UTC(2026, 0, 1, 0, 0), value: 1234.5 },
  { time: Date.UTC(2026, 0, 1, 0, 5), value: 7 },
];

test.each([
  ['clean', 'ts,value\n1767225600,1234.5\n1767225900,7\n'],
  ['with no headings and no last newline', '1767225600,1234.5\n1767225900,7'],
  ['with CRLF, blank lines and spaces', 'ts, value\r\n\r\n 1767225600 , 1234.5\r\n1767225900,7\r\n,\r\n'],
  ['newest first', 'ts,value\n1767225900,7\n1767225600,1234.5'],
  ['with the columns swapped', 'value,timestamp\n1234.5,1767225600\n7,1767225900'],
  ['with an index', ',ts,value\n0,1767225600,1234.5\n1,1767225900,7'],
  ['in milliseconds', '"Time","sum(rate(requests{a=""b""}[2m]))"\n1767225600000,1234.5\n1767225900000,7'],
  ['in ISO 8601', 'ts,value\n2026-01-01T00:00:00.000Z,1234.5\n2026-01-01T01:05:00+01:00,7'],
  ['from Grafana for Excel', 'sep=,\n"Time","load"\n2026-01-01 00:00:00,"1,234.5"\n2026-01-01 00:05:00,7'],
  ['from a German spreadsheet', 'Zeit;Wert\n2026-01-01 00:00;1.234,5\n2026-01-01 00:05;7'],
  ['with tabs and a comment', '# load\nts\tvalue\n1767225600\t1.2345e3\n1767225900\t7'],
  ['from CloudWatch', 'Id,m1\nStatusCode,Complete\nLabel,Orders\n2026/01/01 00:00:00,1234.5\n2026/01/01 00:05:00,7'],
  ['with gaps', 'ts,value\n1767225600,1234.5\n1767225660,\n1767225720,NaN\n1767225780,null\n1767225900,7'],
  ['that begins with a gap, under a title', 'From,2026-01-01\nts,200\n1767225540,n/a\n1767225600,1234.5\n1767225900,7'],
  ['joined from two that overlap', 'ts,value\n1767225600,1234.5\nts,value\n1767225600,1234.5\n1767225900,7'],
  ['with the headings that pandas makes up', '0,1\n1767225600,1234.5\n1767225900,7'],
  ['with the time last, under another heading', 'requests,epoch\n1234.5,1767225600\n7,1767225900'],
])('a file %s gives the same series', (_, text) => {
  expect(parseSeries(text, 'UTC').samples).toEqual(CLEAN);
});

test('a time with no offset is in the zone', () => {
  expect(parseSeries('2026-01-01 01:00,1234.5\n2026-01-01 01:05,7', 'Europe/Berlin').samples).toEqual(CLEAN);
});

test('the hour that a clock change repeats is told apart by the order of the rows', () => {
  const rows = ['01:30', '02:00', '02:30', '02:00', '02:30', '03:00'].map((time, n) => `2026-10-25 ${time},${n}`);
  const samples = rows.map((_, value) => ({ time: Date.UTC(2026, 9, 24, 23, 30 * (value + 1)), value }));
  for (const each of [rows, rows.toReversed()])
    expect(parseSeries(each.join('\n'), 'Europe/Berlin').samples).toEqual(samples);
});

test.each([
  ['ts,value\n0,50\n1767225600,1', /line 2: "0" is no time/],
  ['ts,value\n202601050000,1', /line 2: "202601050000" is no time/],
  ['', /no row with a time and a value/],
  ['ts,value\n1767225600,\n', /no row with a time and a value/],
  ['ts,value\n1767225600,1\n01/02/2026 00:00,2', /line 3: "01\/02\/2026 00:00" is no time/],
  ['ts,value\n1.77E+09,1', /line 2: "1.77E\+09" is no time/],
  ['ts,value\n1767225600,1\n1767225900,1.2 K', /line 3: "1.2 K" is no number/],
  ['ts,value\n1767225600,about 1\n1767225900,2', /line 2: "about 1" is no number/],
  ['ts,value\n1767225600,-1', /line 2: "-1" is no amount of load/],
  ['ts,value\n1767225600,1,234', /line 2: .* more than 2 cells/],
  ['ts;value\n1767225600;1.234', /decimals or thousands/],
  ['Time,a,b\n1767225600,1,2', /3 columns/],
  ['ts,value\n2026-01-01,1\n2026-01-01,2\n2026-01-01,3', /several values/],
])('%j is refused with its cause', (text, cause) => {
  expect(() => parseSeries(text, 'UTC')).toThrow(cause);
});

describe.concurrent('the built CLI, with no configuration and no network', () => {
  const samples = generate(shop, { days: 6, step: DAY / 96 });
  const toCsv = (rows) => `ts,value\n${rows.map(({ time, value }) => `${time / 1000},${value}\n`).join('')}`;
  const run = (args: string[], rows = samples) =>
    runCli(['forecast', '--series', '-', ...args], { input: toCsv(rows), env: { POOLKEEPER_CONFIG: 'missing.yaml' } });

  test('prints a point for each row from the end of the first day on', async ({ expect }) => {
    const times = samples.filter(({ time }) => time >= START + DAY).map(({ time }) => new Date(time).toISOString());
    expect((await run(['--lead', '15m', '-o', 'json'])).json()).toEqual({
      version: 1,
      points: times.map((time) => ({ time, forecast: expect.any(Number) })),
    });
  });

  test('says how many rows are gaps', async ({ expect }) => {
    const rows = samples.slice(0, 120).map((each, index) => (index % 50 === 0 ? { ...each, value: Number.NaN } : each));
    expect(await run(['-o', 'json'], rows)).toMatchObject({ code: 0, stderr: expect.stringContaining('gaps: 3') });
  });

  test('draws and backtests', async ({ expect }) => {
    expect(await run(['--per-replica', '25'])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/┤.*•.*█.*reacting alone +\d+ minutes short.*with the forecast +\d+ minutes/s),
    });
  });

  test.for([
    [[], 90, /less than a day of history/],
    [['--lead', '15'], 200, /--lead/],
    [['--quantile', '90'], 200, /--quantile.*from 0.5 to 0.99/],
    [['--time-zone', 'Berlin'], 200, /--time-zone/],
    [['pool', 'general'], 200, /one or the other/],
  ] as const)('refuses %j with %i rows', async ([args, length, cause], { expect }) => {
    expect(await run([...args], samples.slice(0, length))).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringMatching(cause),
    });
  });
});
