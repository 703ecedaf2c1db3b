import { parse } from 'csv-parse/sync';
import { extent, greatest, rollups } from 'd3-array';
import type { Sample } from '../../cluster/formats/forecast.ts';
import { compareBy } from '../../primitives/collections.ts';
import { InputError, toMessage } from '../../primitives/errors.ts';
import { shorten } from '../../text/printable.ts';
import { MIB, readText } from '../../text/read.ts';
import { type DecimalMark, isGap, parseNumber, parseTime } from './cells.ts';

const MAX_BYTES = 8 * MIB;
/** The comma last, since it may be a decimal mark beside any other. */
const DELIMITERS = ['\t', ';', '|', ','];
/** Anything earlier is some other number, such as 202601050000. */
const EARLIEST = Date.UTC(1990, 0);
const TIME_HEADING = /^(ts|time|timestamp|date|date.?time|ds)\b/i;

interface Row {
  line: number;
  cells: string[];
}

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
  const lines = text.split(/[\r\n]+/).filter((line) => /\d/.test(line));
  const isUsual = (each: string): boolean => lines.filter((line) => line.includes(each)).length > lines.length / 2;
  const delimiter = DELIMITERS.find(isUsual) ?? ',';
  const { headings, rows } = splitTable(parseRows(text, delimiter));
  const columns = findColumns(headings, rows);
  const entries = rows
    .map(({ line, cells }) => ({ line, time: cells[columns.time] ?? '', value: cells[columns.value] ?? '' }))
    .filter(({ value }) => !isGap(value));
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

function parseTimes(entries: { line: number; time: string }[], timeZone: string): number[] {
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

function parseRows(text: string, delimiter: string): Row[] {
  const rows: Row[] = [];
  parse(text, {
    delimiter,
    record_delimiter: ['\r\n', '\n', '\r'],
    comment: '#',
    comment_no_infix: true,
    trim: true,
    relax_column_count: true,
    relax_quotes: true,
    on_record: (cells, { lines: line }) =>
      void rows.push({ line, cells: cells.map((cell) => cell.normalize('NFKC').trim()) }),
  });
  return rows.filter(({ cells }) => cells.some(Boolean));
}

/** Whatever stands above the first row with a time is titles, and the last of that the headings. */
function splitTable(all: Row[]): { headings: string[]; rows: Row[] } {
  const numeric = all.filter(({ cells }) => cells.filter((cell) => /^[+-]?[.,]?\d/.test(cell)).length >= 2);
  // The headings that pandas makes up are 0 and 1.
  const whole = numeric[numeric[0]?.cells.join() === '0,1' && numeric[1]?.cells.some(looksLikeTime) ? 1 : 0];
  if (!whole) throw new Error('it has no row with a time and a value, such as 1767225600,42');
  // The rows before it may lack no more than their value. A title may have a time too, but elsewhere.
  const column = whole.cells.findIndex(looksLikeTime);
  const first = all.findIndex((row) => row === whole || (row.cells.length > 1 && looksLikeTime(row.cells[column])));
  const headings = all.slice(0, first).findLast(({ cells }) => cells.filter((cell) => /^\D/.test(cell)).length >= 2);
  // Exports that were joined repeat their headings.
  const isHeadings = ({ cells }: Row): boolean => cells.join() === headings?.cells.join();
  return { headings: headings?.cells ?? [], rows: all.slice(first).filter((row) => !isHeadings(row)) };
}

function looksLikeTime(cell = ''): boolean {
  return /^(\d{9}|\d{4}[-/])/.test(cell);
}

function findColumns(headings: string[], rows: Row[]): { time: number; value: number } {
  const width = (headings.length > 0 ? headings : (rows[0]?.cells ?? [])).length;
  const wide = rows.find(({ cells }) => cells.slice(width).some(Boolean));
  if (wide)
    throw refuse(wide.line, wide.cells.join(), `has more than ${width} cells. Quote a number with a comma in it`);

  const filled = [...Array(width).keys()].filter((index) => rows.some(({ cells }) => cells[index]));
  const pick = (columns: number[], heading: RegExp): number[] =>
    columns.filter((index) => heading.test(headings[index] ?? ''));
  const likely = filled.find((index) => looksLikeTime(rows[0]?.cells[index])) ?? filled[0];
  const [time = likely, otherTime] = pick(filled, TIME_HEADING);
  const rest = filled.filter((index) => index !== time);
  const [value, otherValue] = rest.length === 1 ? rest : pick(rest, /^value$/i);
  if (time !== undefined && value !== undefined && otherValue === undefined && (otherTime ?? value) === value)
    return { time, value };
  throw new Error(`it has ${filled.length} columns. Keep two, or give those to use the headings "ts" and "value"`);
}

/** Where both would do, a file with semicolons may be from a country where 1.234 is over a thousand. */
function findDecimalMark(entries: { line: number; value: string }[], delimiter: string): DecimalMark {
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

function refuse(line: number, cell: string, problem: string): Error {
  return new Error(`line ${line}: ${JSON.stringify(shorten(cell, 60))} ${problem}`);
}
