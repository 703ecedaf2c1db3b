// Times and numbers, as monitoring tools and spreadsheets write them.

import { DateTime } from 'luxon';
import { SECOND } from '../../primitives/time.ts';

/** The year 2200. */
const LATEST = 7_258_118_400 * SECOND;
/** A spreadsheet's 1.63E+09 has lost the time. */
const UNIX_TIME = /^(\d+([.,]\d+)?|\d\.\d{9,}e\+?\d+)$/i;
const DATE = /^(\d{4})[-/](\d\d)[-/](\d\d)(?:[T ]\s*(\d{1,2})(\S+?)\s*(Z|UTC|GMT|[+-][\d:]+)?)?$/i;
const NO_VALUE = /^(|-|nan|null|none|undefined|#?n\/?a)$/i;

/**
 * Unix time in seconds or any thousandth of them, or ISO 8601. A time with no offset is in the zone, and may then be
 * either of two moments, in the hour that a clock change repeats.
 */
export function parseTime(text: string, zone: string): number[] {
  const times = UNIX_TIME.test(text) ? [parseUnixTime(Number(text.replace(',', '.')))] : parseDate(text, zone);
  return times.filter((time) => time >= 0 && time < LATEST).map(Math.round);
}

function parseUnixTime(amount: number): number {
  return amount >= 1e11 && Number.isFinite(amount) ? parseUnixTime(amount / 1000) : amount * SECOND;
}

function parseDate(text: string, zone: string): number[] {
  const [, year, month, day, hour = '0', rest = ':00', offset = ''] = DATE.exec(text) ?? [];
  const iso = `${year}-${month}-${day}T${hour.padStart(2, '0')}${rest}${offset.replace(/UTC|GMT/i, 'Z')}`;
  const date = DateTime.fromISO(iso, { zone, setZone: true });
  return (date.isValid ? date.getPossibleOffsets() : []).map((each) => each.toMillis()).sort((a, b) => a - b);
}

/** Whether it begins as a date or a Unix time of our days does, and so is no index or count. */
export function looksLikeTime(cell = ''): boolean {
  return /^(\d{9}|\d{4}[-/])/.test(cell);
}

export function isGap(text: string): boolean {
  return NO_VALUE.test(text);
}

export type DecimalMark = '.' | ',';

const NUMBERS: Record<DecimalMark, RegExp> = {
  '.': /^[+-]?(\d+|[1-9]\d{0,2}([,'\s]\d{3})+|(?=\.\d))(\.\d*)?(e[+-]?\d+)?$/i,
  ',': /^[+-]?(\d+|[1-9]\d{0,2}([.'\s]\d{3})+|(?=,\d))(,\d*)?(e[+-]?\d+)?$/i,
};

/** The other mark, a space or an apostrophe may group the thousands. */
export function parseNumber(text: string, mark: DecimalMark): number | undefined {
  if (!NUMBERS[mark].test(text)) return undefined;
  const value = Number(text.replace(mark === '.' ? /[,'\s]/g : /[.'\s]/g, '').replace(',', '.'));
  return Number.isFinite(value) ? value : undefined;
}
