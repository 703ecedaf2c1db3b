import { parse } from 'csv-parse/sync';
import { shorten } from '../../text/printable.ts';
import { looksLikeTime } from './cells.ts';

/** The comma last, since it may be a decimal mark beside any other. */
const DELIMITERS = ['\t', ';', '|', ','];
const TIME_HEADING = /^(ts|time|timestamp|date|date.?time|ds)\b/i;

interface Row {
  line: number;
  cells: string[];
}

/** The cells of a row that hold its time and its value. */
export interface SeriesRow {
  line: number;
  time: string;
  value: string;
}

/** Finds the two columns, whatever stands around them. */
export function parseTable(text: string): { rows: SeriesRow[]; delimiter: string } {
  const lines = text.split(/[\r\n]+/).filter((line) => /\d/.test(line));
  const isUsual = (each: string): boolean => lines.filter((line) => line.includes(each)).length > lines.length / 2;
  const delimiter = DELIMITERS.find(isUsual) ?? ',';
  const { headings, rows } = splitTable(parseRows(text, delimiter));
  const columns = findColumns(headings, rows);
  const picked = rows.map(({ line, cells }) => ({
    line,
    time: cells[columns.time] ?? '',
    value: cells[columns.value] ?? '',
  }));
  return { rows: picked, delimiter };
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

export function refuse(line: number, cell: string, problem: string): Error {
  return new Error(`line ${line}: ${JSON.stringify(shorten(cell, 60))} ${problem}`);
}
