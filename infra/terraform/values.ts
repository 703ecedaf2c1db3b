import { listDistinct } from '../../lib/primitives/collections.ts';
import { parsePlaceholder, quoteString, toPlaceholder } from './strings.ts';

// Data as HCL, laid out as `terraform fmt` leaves it.

/** A list or an object that is longer than this gets a line for each item. */
const INLINE_WIDTH = 100;
const SPREAD = '...';

/** HCL that is written as it is. */
export class Expression {
  constructor(readonly text: string) {}
}

/** An expression with values in it. A string among them is quoted. */
export function hcl(parts: TemplateStringsArray, ...values: unknown[]): Expression {
  return new Expression(String.raw({ raw: parts }, ...values.map(renderValue)));
}

/** Stands in a list for all the items of another. */
export function toSpread(expression: string): string {
  return toPlaceholder(SPREAD + expression);
}

export function call(name: string, args: unknown[]): Expression {
  return new Expression(renderItems(`${name}(`, args, ')'));
}

export function renderValue(value: unknown): string {
  if (value instanceof Expression) return value.text;
  if (typeof value === 'string') return parsePlaceholder(value) ?? quoteString(value);
  if (value === null || typeof value === 'number' || typeof value === 'boolean') return String(value);
  if (Array.isArray(value)) return renderList(value);
  if (typeof value === 'object') return renderObject(value);
  throw new Error(`HCL has no form for ${typeof value}.`);
}

/** A line for each key that has a value. Neighbours of one line each have their "=" aligned. */
export function renderAttributes(attributes: object): string {
  const runs: [key: string, text: string][][] = [];
  for (const pair of listPairs(attributes)) {
    const last = runs.at(-1);
    if (last && [...last, pair].every(([, text]) => !text.includes('\n'))) last.push(pair);
    else runs.push([pair]);
  }
  return runs
    .flatMap((run) => {
      const width = Math.max(...run.map(([key]) => key.length));
      return run.map(([key, text]) => `${key.padEnd(width)} = ${text}`);
    })
    .join('\n');
}

export function indent(text: string): string {
  return text.replace(/^(?=.)/gm, '  ');
}

function renderList(items: unknown[]): string {
  const findSpread = (item: unknown): string | undefined => {
    const expression = typeof item === 'string' ? parsePlaceholder(item) : undefined;
    return expression?.startsWith(SPREAD) ? expression.slice(SPREAD.length) : undefined;
  };
  const spreads = listDistinct(items.map(findSpread)).map((text) => new Expression(text));
  if (spreads.length === 0) return renderItems('[', items, ']');
  const rest = items.filter((item) => !findSpread(item));
  const lists = rest.length > 0 ? [...spreads, rest] : spreads;
  return renderValue(lists.length === 1 ? lists[0] : call('concat', lists));
}

function renderItems(open: string, items: unknown[], close: string): string {
  const texts = items.map(renderValue);
  const line = open + texts.join(', ') + close;
  return fitsLine(line) ? line : `${open}\n${indent(texts.map((text) => `${text},`).join('\n'))}\n${close}`;
}

function renderObject(object: object): string {
  const pairs = listPairs(object);
  if (pairs.length === 0) return '{}';
  const line = `{ ${pairs.map((pair) => pair.join(' = ')).join(', ')} }`;
  return pairs.length === 1 && fitsLine(line) ? line : `{\n${indent(renderAttributes(object))}\n}`;
}

function listPairs(object: object): [key: string, text: string][] {
  const renderKey = (key: string): string =>
    /^(?!(for|null|true|false)$)[A-Za-z_][\w-]*$/.test(key) ? key : quoteString(key);
  return Object.entries(object)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => [renderKey(key), renderValue(value)]);
}

function fitsLine(text: string): boolean {
  return text.length <= INLINE_WIDTH && !text.includes('\n');
}
