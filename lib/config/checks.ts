// The rules that several parts of the schema apply to their keys.

import * as z from 'zod';

/** Settings for which `false` is short for `enabled: false`. */
export function makeSwitchable<Settings extends z.ZodObject>(
  settings: Settings,
): z.ZodType<z.output<Settings>, boolean | z.input<Settings>> {
  return z.preprocess(
    (value: boolean | z.input<Settings>) => (typeof value === 'boolean' ? { enabled: value } : value),
    settings,
  );
}

/** Text that has to keep to a rule, which its error states. */
export function requireMatch(pattern: RegExp, rule: string): z.ZodString {
  return z.string().regex(pattern, { error: `must be ${rule}` });
}

/** Lets a rule about several keys run while other keys are wrong, so that one run shows every problem. */
export function isMapping({ value }: { value: unknown }): boolean {
  return typeof value === 'object' && value !== null;
}

export function requireOneOf(...keys: string[]): z.core.$ZodCheck<Record<string, unknown>> {
  const error = `needs exactly one of ${keys.slice(0, -1).join(', ')} and ${keys.at(-1)}`;
  const hasOne = (given: Record<string, unknown>): boolean =>
    keys.filter((key) => given[key] !== undefined).length === 1;
  return z.refine(hasOne, { error, when: isMapping });
}

/** Refuses repeats, also while other things are wrong with the list. */
export function requireDistinct<List extends z.ZodArray, Key>(
  list: List,
  key: z.ZodType<Key>,
  idOf: (key: Key) => string,
): List {
  return list.superRefine(
    (items, context) => {
      const seen = new Set<string>();
      items.forEach((item, index) => {
        const parsed = key.safeParse(item);
        if (!parsed.success) return;
        const id = idOf(parsed.data);
        if (seen.has(id)) context.addIssue({ code: 'custom', path: [index, 'name'], message: `repeats "${id}"` });
        seen.add(id);
      });
    },
    { when: ({ value }) => Array.isArray(value) },
  );
}
