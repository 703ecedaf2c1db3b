import * as z from 'zod';
import { isLocalTime } from '../primitives/period.ts';
import { isCron, window } from './values.ts';

const START_RULE = {
  error:
    'must be a date and time, such as 2027-11-26T06:00, or a cron expression of five fields that comes true, such as "0 20 * * 1-5"',
};

/** The keys of a period, which comes round as a window does or comes once. */
const period = {
  ...window,
  start: z.string(START_RULE).refine((start) => isLocalTime(start) || isCron(start), START_RULE),
};
const AT_MOST = [50, { error: 'must list at most 50 windows' }] as const;

export const note = z.string().max(200, { error: 'must be at most 200 characters' });
export const sleep = z.array(z.strictObject(period)).max(...AT_MOST);
export const freeze = z.array(z.strictObject({ ...period, note: note.optional() })).max(...AT_MOST);
export type FreezeWindow = z.output<typeof freeze>[number];
