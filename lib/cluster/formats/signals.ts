import * as z from 'zod';
import { type InputError, readStored } from '../../primitives/errors.ts';
import { instant } from '../../primitives/time.ts';

/** The tag that keeps a group's minimum and size while a ceiling holds it below them. */
export const AWAKE_KEY = 'poolkeeper.dev/awake';

/** What a source said. With neither a value nor an error, it had no data. */
export const readingSchema = z.object({
  source: z.string(),
  value: z.number().optional(),
  isPercent: z.boolean().optional(),
  /** The time of its datapoint, where the source says. */
  at: instant.optional(),
  error: z.string().optional(),
});
export type Reading = z.output<typeof readingSchema>;

const pastSchema = z.array(z.object({ size: z.number(), until: instant }));
export type Past = z.output<typeof pastSchema>;

/** It changes only when a recommendation or the size does, so a target at rest costs no write. */
export const historySchema = z.object({
  /** The recommendation that stands. */
  latest: z.number().optional(),
  /** The earlier ones that can still be the highest, or the lowest, of a stabilisation window. */
  highs: pastSchema.default([]),
  lows: pastSchema.default([]),
  /** For rate policies: the size last seen, when another was last asked for, and how it has changed. */
  size: z.number().optional(),
  askedAt: instant.optional(),
  changes: z.array(z.object({ by: z.number(), at: instant })).default([]),
  /** A workload's size before a ceiling lowered it. */
  before: z.number().optional(),
});
export type History = z.output<typeof historySchema>;

export const awakeSchema = z.object({ version: z.literal(1), owner: z.string(), min: z.number(), desired: z.number() });
export type Awake = z.output<typeof awakeSchema>;

export function readAwake({
  name,
  tags,
}: {
  name: string;
  tags: Record<string, string>;
}): Awake | InputError | undefined {
  const text = tags[AWAKE_KEY];
  return text === undefined ? undefined : readStored(awakeSchema, text, `${AWAKE_KEY} on ${name}`);
}
