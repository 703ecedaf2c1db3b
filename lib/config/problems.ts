import { closest, distance } from 'fastest-levenshtein';
import type * as z from 'zod';
import { shorten } from '../text/printable.ts';
import { buildJsonSchema } from './json-schema.ts';

export type KeyPath = readonly PropertyKey[];

export interface Finding {
  path: KeyPath;
  message: string;
  suggestion: string;
}

const KINDS: Record<string, string> = {
  object: 'a mapping of keys to values',
  array: 'a list',
  string: 'text',
  boolean: 'true or false',
};

/** Puts one of the schema's complaints in the words of someone who is editing the file. */
export function explain(issue: z.core.$ZodIssue): Finding[] {
  const { path, input } = issue;
  if (issue.code === 'unrecognized_keys') {
    const known = listKeys(path);
    return issue.keys.map((key) => ({
      path: [...path, key],
      message: 'is not a key of this version',
      suggestion: suggestKey(key, known) ?? `The keys here are ${known.join(', ')}.`,
    }));
  }
  // Such a union is of a word and a mapping, and the shape of what is written says which is meant.
  if (issue.code === 'invalid_union' && issue.message.startsWith('Invalid input')) {
    const meant = issue.errors.at(typeof input === 'object' ? -1 : 0) ?? [];
    return meant.flatMap((inner) => explain({ ...inner, path: [...path, ...inner.path] }));
  }
  if (input === undefined && typeof path.at(-1) === 'number') {
    return [{ path, message: 'is empty', suggestion: 'Fill it in or remove it.' }];
  }
  if (input === undefined && issue.code !== 'custom') {
    const example = { version: 'version: 1', clusters: 'clusters: [{ name: prod }]' }[String(path.at(-1))];
    return [{ path, message: 'is missing', suggestion: `Add "${example ?? `${String(path.at(-1))}: ...`}".` }];
  }
  if (issue.code === 'invalid_value') {
    const values = issue.values.map(String);
    const written = typeof input === 'object' ? '' : String(input);
    const suggestion =
      (values.includes(written) ? 'Remove the quotes.' : suggestKey(written, values)) ??
      `Write ${values.length > 1 ? 'one of ' : ''}${values.join(', ')}.`;
    return [{ path, message: `cannot be ${show(input)}`, suggestion }];
  }
  if (issue.code === 'invalid_type' && issue.message.startsWith('Invalid input')) {
    const message = `must be ${KINDS[issue.expected] ?? issue.expected}, not ${show(input)}`;
    return [{ path, message, suggestion: describeForm(issue.expected, input, path) }];
  }
  const suggestion = typeof input === 'object' ? 'Correct it or remove it.' : `Replace ${show(input)}.`;
  return [{ path, message: issue.message, suggestion }];
}

/** A mistake in the defaults is told there, and not again for each cluster. */
export function omitInherited(issues: z.core.$ZodIssue[]): z.core.$ZodIssue[] {
  const identify = ({ path, message }: z.core.$ZodIssue, depth: number): string =>
    JSON.stringify([path.slice(depth), message]);
  const told = new Set(issues.filter(({ path }) => path[0] === 'defaults').map((issue) => identify(issue, 1)));
  return issues.filter((issue) => issue.path[0] !== 'clusters' || !told.has(identify(issue, 2)));
}

function describeForm(expected: string, input: unknown, path: KeyPath): string {
  if (expected === 'array') return 'Start each item with "- ", or put the items in [brackets].';
  if (expected === 'object') return `Its keys are ${listKeys(path).join(', ')}.`;
  if (expected === 'boolean') return 'Write true or false, without quotes.';
  return typeof input === 'object' ? 'Write one value.' : 'Put it in quotes.';
}

function show(value: unknown): string {
  if (value === null) return 'nothing';
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a mapping';
  return typeof value === 'string' ? `"${shorten(value, 60)}"` : String(value);
}

function suggestKey(word: string, candidates: string[]): string | undefined {
  const typed = word.slice(0, 100).toLowerCase();
  const lowered = candidates.map((candidate) => candidate.toLowerCase());
  const nearest = closest(typed, lowered);
  const isNear = /[a-z]/.test(typed) && distance(typed, nearest) <= Math.max(2, nearest.length / 3);
  return isNear ? `Did you mean "${candidates[lowered.indexOf(nearest)]}"?` : undefined;
}

let fileShape: z.core.JSONSchema.JSONSchema | undefined;

function listKeys(path: KeyPath): string[] {
  // Made on the first mistake, so that a sound file does not pay for it, and only once, since it is slow.
  fileShape ??= buildJsonSchema();
  let schema: z.core.JSONSchema._JSONSchema | undefined = fileShape;
  for (const key of path) {
    if (typeof schema !== 'object') break;
    const next: z.core.JSONSchema.JSONSchema['items'] =
      typeof key === 'number' ? schema.items : schema.properties?.[String(key)];
    const one: z.core.JSONSchema._JSONSchema | undefined = Array.isArray(next) ? undefined : next;
    schema = (typeof one === 'object' && one.anyOf?.at(-1)) || one;
  }
  return typeof schema === 'object' ? Object.keys(schema.properties ?? {}).filter((key) => key !== '$schema') : [];
}
