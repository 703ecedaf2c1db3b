import { extent, greatest, rollups } from 'd3-array';
import type { Sample } from '../../cluster/formats/forecast.ts';
import { compareBy } from '../../primitives/collections.ts';
import { InputError, toMessage } from '../../primitives/errors.ts';
import { MIB, readText } from '../../text/read.ts';
import { type DecimalMark, isGap, looksLikeTime, parseNumber, parseTime } from './cells.ts';
import { parseTable, refuse, type SeriesRow } from './table.ts';

const MAX_BYTES = 8 * MIB;
/** Anything earlier is some other number, such as 202601050000. */
const EARLIEST = Date.UTC(1990, 0);

export interface SeriesFile {
  /** In order of time. */
  samples: Sample[];
  /** How many rows have no value. */
  gaps: number;
}

/** A CSV of times and values. */
export async function readSeriesFile(path: string, timeZone: string): Promise<SeriesFile> {
  const text = await readText(path, MAX_BYTES);
  try {
    return parseSeries(text, timeZone);
  } catch (error) {
    throw new InputError(`Cannot read ${path}: ${toMessage(error)}.`);
  }
}

export function parseSeries(text: string, timeZone: string): SeriesFile {
  const { rows, delimiter } = parseTable(text);
  const entries = rows.filter(({ value }) => !isGap(value));
  const mark = findDecimalMark(entries, delimiter);

  const times = parseTimes(entries, timeZone);
  const samples = entries.map(({ line, value: cell }, index) => {
    const value = parseNumber(cell, mark);
    if (value === undefined) throw refuse(line, cell, 'is no number. Export the values without formatting');
    if (value < 0) throw refuse(line, cell, 'is no amount of load');
    return { time: times[index] ?? 0, value };
  });
  return { samples: toOneSeries(samples), gaps: rows.length - samples.length };
}

function parseTimes(entries: SeriesRow[], timeZone: string): number[] {
  // A series may count its seconds from 0, but not beside dates.
  const earliest = entries.some(({ time }) => looksLikeTime(time)) ? EARLIEST : 0;
  const all = entries.map(({ line, time: text }) => {
    const [first = -1, last = first] = parseTime(text, timeZone);
    if (first < earliest)
      throw refuse(line, text, 'is no time. Write Unix seconds, or ISO 8601 such as 2026-01-31T09:30:00Z');
    return { first, last };
  });
  // In the hour that a clock change repeats, the order of the rows tells which is meant.
  const isAscending = (all[0]?.first ?? 0) <= (all.at(-1)?.first ?? 0);
  const seen = new Set<number>();
  return all.map(({ first, last }) => {
    const isRepeated = seen.has(first);
    seen.add(first);
    return isRepeated === isAscending ? last : first;
  });
}

/** Where both would do, a file with semicolons may be from a country where 1.234 is over a thousand. */
function findDecimalMark(entries: SeriesRow[], delimiter: string): DecimalMark {
  const count = (mark: DecimalMark): number =>
    entries.filter(({ value }) => parseNumber(value, mark) !== undefined).length;
  const marks: DecimalMark[] = ['.', ','];
  const unclear = entries.find(
    ({ value }) => (value.includes(',') || delimiter === ';') && parseNumber(value, '.') !== parseNumber(value, ','),
  );
  if (unclear && marks.every((mark) => count(mark) === entries.length))
    throw refuse(unclear.line, unclear.value, 'could have decimals or thousands. Use commas between cells, and 1234.5');
  return greatest(marks, count) ?? '.';
}

/** Exports that overlap repeat their times. */
function toOneSeries(samples: Sample[]): Sample[] {
  if (samples.length === 0) throw new Error('it has no values');
  const byTime = rollups(
    samples,
    (same) => extent(same, ({ value }) => value),
    ({ time }) => time,
  );
  const clashes = byTime.filter(([, [low, high]]) => low !== high);
  if (clashes.length > byTime.length / 2)
    throw new Error('most of its times have several values. Export one series, with the time of day');
  return byTime.map(([time, [, value = 0]]) => ({ time, value })).sort(compareBy(({ time }) => time));
}
