import { DAY, formatDuration, parseGoDuration, SECOND } from '../../primitives/time.ts';

export type Value = string | number | boolean | string[];

/** Turns a flag's text into the value of one of our keys. */
export interface Converter {
  /** Ends the sentence "its value is not ...". */
  expects: string;
  /** `isNearest` says that the key does not go as far as the flag. */
  convert(text: string): { value: Value; isNearest?: boolean } | undefined;
}

/** https://pkg.go.dev/strconv#ParseBool */
export function parseGoBoolean(text: string): boolean | undefined {
  if (/^(1|t|T|true|True|TRUE)$/.test(text)) return true;
  return /^(0|f|F|false|False|FALSE)$/.test(text) ? false : undefined;
}

/** As a flag takes it, where a leading zero means octal: https://pkg.go.dev/strconv#ParseInt */
export function parseGoInteger(text: string): number | undefined {
  const [, sign, digits] = /^([+-]?)(\d\w{0,30})$/.exec(text) ?? [];
  const plain = digits?.replaceAll('_', '').replace(/^0(?=\d)/, '0o') ?? '';
  const value = /^(\d+|0[xob][\da-f]+)$/i.test(plain) ? Number(plain) : Number.NaN;
  if (Number.isNaN(value)) return undefined;
  return sign === '-' ? 0 - value : value;
}

function parseFraction(text: string): number | undefined {
  return /^\+?(\d+(\.\d*)?|\.\d+)(e[+-]?\d{1,2})?$/i.test(text) ? Number(text) : undefined;
}

/** Our default could be far from what was meant, as with a wait of a year, so a value out of range becomes the nearest. */
function limit(
  expects: string,
  parse: (text: string) => number | undefined,
  [least, most]: [number, number],
  format = (value: number): Value => value,
): Converter {
  const convert: Converter['convert'] = (text) => {
    const given = parse(text);
    if (given === undefined) return undefined;
    const value = Math.min(Math.max(given, least), most);
    return { value: format(value), isNearest: value !== given };
  };
  return { expects, convert };
}

export const BOOLEAN: Converter = {
  expects: 'true or false',
  convert: (text) => {
    const value = parseGoBoolean(text);
    return value === undefined ? undefined : { value };
  },
};

export const FRACTION = limit('a number from 0', parseFraction, [0, 1]);
export const PERCENTAGE = limit('a number from 0', parseFraction, [0, 100], (percent) =>
  Number((percent / 100).toFixed(8)),
);

export function defineCount(least: number, most: number): Converter {
  return limit('a whole number', parseGoInteger, [least, most]);
}

export function defineDuration(least: number, most = 30 * DAY): Converter {
  const format = (length: number): string => formatDuration(Math.ceil(Math.round(length) / SECOND) * SECOND);
  return limit('a duration from 0s', parseGoDuration, [least, most], format);
}

export const SECONDS = limit(
  'a number of seconds from 1',
  (text) => [parseGoInteger(text)].find((seconds = 0) => seconds > 0),
  [1, (30 * DAY) / SECOND],
  (seconds) => formatDuration(seconds * SECOND),
);
