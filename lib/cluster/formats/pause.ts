import * as z from 'zod';
import type { Blocker } from '../../planner/blocker.ts';
import { hold } from '../../planner/blocker.ts';
import { formatTime, instant } from '../../primitives/time.ts';

/** An operator's order to leave a cluster alone, or one of its pools or workloads. */
export const pauseSchema = z.object({
  pool: z.string().optional(),
  workload: z.string().optional(),
  since: instant,
  /** `voluntary` work is all that no event of AWS's has caused. A cluster that is `released` has nothing written to it. */
  covers: z.enum(['voluntary', 'interruptions', 'released']),
  note: z.string().optional(),
});
export type Pause = z.output<typeof pauseSchema>;
export type Paused = Pick<Pause, 'pool' | 'workload'>;

/** The hold that a pause puts on voluntary work there, if one does. */
export function findPause(pauses: Pause[] | undefined, { pool, workload }: Paused): Blocker | undefined {
  const found = pauses?.find((each) => (each.pool ?? pool) === pool && (each.workload ?? workload) === workload);
  return found && hold('paused', [`since ${formatTime(found.since)}`, found.note].filter(Boolean).join(': '));
}

export function findInterruptionPause(pauses: Pause[] | undefined, pool: string | undefined): Blocker | undefined {
  return findPause(
    pauses?.filter(({ covers }) => covers !== 'voluntary'),
    { pool },
  );
}

export function isReleased(pauses: Pause[] | undefined): boolean {
  return pauses?.some(({ covers }) => covers === 'released') ?? false;
}
