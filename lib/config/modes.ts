import * as z from 'zod';
import { mode } from './values.ts';

export const JOBS = ['interruptions', 'scaling', 'retirement', 'workloads'] as const;
export type Job = (typeof JOBS)[number];
export type Mode = z.output<typeof mode>;
export type Modes = Record<Job, Mode>;

/** One mode for every job, or a mode for each of some. */
export const modeOrModes = z.union([
  mode,
  z.strictObject({ interruptions: mode, scaling: mode, retirement: mode, workloads: mode }).partial(),
]);

/** Each job takes its mode from the first of the levels that names it. */
export function resolveModes(...levels: (z.output<typeof modeOrModes> | undefined)[]): Modes {
  const resolve = (job: Job): Mode =>
    levels.map((level) => (typeof level === 'string' ? level : level?.[job])).find(Boolean) ?? 'observe';
  return {
    interruptions: resolve('interruptions'),
    scaling: resolve('scaling'),
    retirement: resolve('retirement'),
    workloads: resolve('workloads'),
  };
}
