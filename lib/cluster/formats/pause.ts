import * as z from 'zod';
import type { FreezeWindow } from '../../config/periods.ts';
import type { Blocker } from '../../planner/blocker.ts';
import { hold } from '../../planner/blocker.ts';
import { findOpenPeriod, formatLocalTime } from '../../primitives/period.ts';
import { formatTime, instant } from '../../primitives/time.ts';

/**
 * Each stops what those before it do, and more. `disruptions` are the removals that no event of AWS's has caused, and
 * `voluntary` is all such work. A cluster that is `released` has nothing written to it.
 */
const STRENGTHS = ['disruptions', 'voluntary', 'interruptions', 'released'] as const;

/** An operator's order to leave a cluster alone, or one of its pools, workloads or zones. */
export const pauseSchema = z.object({
  pool: z.string().optional(),
  workload: z.string().optional(),
  zone: z.string().optional(),
  since: instant,
  until: instant.optional(),
  /** One that covers `sleep` keeps the cluster awake, and one that covers a `zone` shifts that away. Neither stops anything else. */
  covers: z.enum(['sleep', 'zone', ...STRENGTHS]),
  by: z.string().optional(),
  note: z.string().optional(),
});
export type Pause = z.output<typeof pauseSchema>;
export type Paused = Pick<Pause, 'pool' | 'workload' | 'zone'>;

export function isSameTarget(a: Paused, b: Paused): boolean {
  return a.pool === b.pool && a.workload === b.workload && a.zone === b.zone;
}

export function isInForce({ until }: Pick<Pause, 'until'>, now: number): boolean {
  return until === undefined || now < until;
}

/** Whether the first stops all that the second does, for at least as long. */
export function outweighs(a: Pause, b: Pause): boolean {
  const lasts = (a.until ?? Number.POSITIVE_INFINITY) >= (b.until ?? Number.POSITIVE_INFINITY);
  return lasts && isSameTarget(a, b) && stops(a, b.covers);
}

/** Whether both stop some of the same work on the same thing. */
export function overlaps(a: Pause, b: Pause): boolean {
  return isSameTarget(a, b) && (stops(a, b.covers) || stops(b, a.covers));
}

/** The pauses that stop such work there now. */
export function listPauses(
  pauses: Pause[] | undefined,
  work: Pause['covers'],
  { pool, workload }: Paused,
  now: number,
): Pause[] {
  const isThere = (each: Pause): boolean => (each.pool ?? pool) === pool && (each.workload ?? workload) === workload;
  return pauses?.filter((each) => isThere(each) && stops(each, work) && isInForce(each, now)) ?? [];
}

/** The hold that a pause puts on all voluntary work there, if one does. */
export function findPause(pauses: Pause[] | undefined, paused: Paused, now: number): Blocker | undefined {
  return listPauses(pauses, 'voluntary', paused, now).map(toHold)[0];
}

export function findInterruptionPause(
  pauses: Pause[] | undefined,
  pool: string | undefined,
  now: number,
): Blocker | undefined {
  return listPauses(pauses, 'interruptions', { pool }, now).map(toHold)[0];
}

/** The pause or the freeze window that stops voluntary removals there. */
export function findDisruptionPause(
  pauses: Pause[] | undefined,
  paused: Paused,
  { freeze }: { freeze?: FreezeWindow[] | undefined },
  now: number,
): Blocker | undefined {
  const [pause] = listPauses(pauses, 'disruptions', paused, now);
  return pause ? toHold(pause) : findFreeze(freeze, now);
}

/** `findDisruptionPause` for many pools, with the freeze windows worked out only once. */
export function indexDisruptionPauses(
  pauses: Pause[] | undefined,
  { freeze }: { freeze?: FreezeWindow[] | undefined },
  now: number,
): (pool: string | undefined) => Blocker | undefined {
  const window = findFreeze(freeze, now);
  return (pool) => findDisruptionPause(pauses, { pool }, {}, now) ?? window;
}

export function findFreeze(freeze: FreezeWindow[] | undefined, now: number): Blocker | undefined {
  const open = findOpenPeriod(freeze, now);
  if (!open) return undefined;
  const { timeZone, note } = open.period;
  return hold(
    'freeze-window',
    [`until ${formatLocalTime(open.until, timeZone, now)}`, note].filter(Boolean).join(': '),
  );
}

export function isReleased(pauses: Pause[] | undefined): boolean {
  return pauses?.some(({ covers }) => covers === 'released') ?? false;
}

function stops({ covers }: Pause, work: Pause['covers']): boolean {
  return covers === 'sleep' || covers === 'zone' || work === 'sleep' || work === 'zone'
    ? covers === work
    : STRENGTHS.indexOf(covers) >= STRENGTHS.indexOf(work);
}

function toHold({ since, until, by, note }: Pause): Blocker {
  const terms = [`since ${formatTime(since)}`, until && `until ${formatTime(until)}`, by && `by ${by}`];
  return hold('paused', [terms.filter(Boolean).join(', '), note].filter(Boolean).join(': '));
}
