// The ways in which a pool fails to deliver the nodes that it was asked for.

import type { Failure } from '../cluster/formats/launches.ts';
import type { NodePool } from '../cluster/node-pool.ts';
import type { PoolScaling } from '../cluster/pool-scaling.ts';
import type { ObservedPool } from '../cluster/scaling-data.ts';
import type { JoiningMember } from '../cluster/unregistered.ts';
import type { Scaling } from '../config/schema.ts';
import { compareBy } from '../primitives/collections.ts';
import { findLatest, MINUTE, SECOND } from '../primitives/time.ts';

/** Between our clock and Auto Scaling's. */
const SKEW = 2 * SECOND;

export type PoolLaunches = Pick<NodePool, 'nodes'> &
  Pick<PoolScaling, 'state' | 'joining' | 'unregistered' | 'missing'> &
  Pick<ObservedPool, 'failure'>;

export interface Shortfall {
  cause: string;
  /** The instances that are further tries at what has failed. */
  doomed: JoiningMember[];
}

/** Why the instances that have no Node yet, and those that are not even launched, are no longer waited for. */
export function findShortfall(
  { failure, state, nodes, joining, unregistered, missing }: PoolLaunches,
  shortSince: number,
  { launchTimeout }: Scaling,
  now: number,
): Shortfall | undefined {
  if (failure && failure.at >= Math.max((state.scaledUpAt ?? 0) - SKEW, now - launchTimeout)) {
    const isNextTry = ({ lifecycle, launchedAt = now }: JoiningMember): boolean =>
      lifecycle === 'Pending' || launchedAt > failure.at;
    // Each that has died is followed by one more try. The others were launched beside it, and may be sound.
    const tries = Math.max(0, (failure.diedAtBoot ?? 0) - missing);
    const newestFirst = joining.filter(isNextTry).sort(compareBy(({ launchedAt = now }) => -launchedAt));
    const doomed = newestFirst.slice(0, tries);
    if (missing + doomed.length > 0) return { cause: failure.message, doomed };
  }

  const since = findLatest([shortSince, ...nodes.map(({ startedAt }) => startedAt)]) ?? shortSince;
  if (now < since + launchTimeout) return undefined;
  if (missing > 0) return { cause: 'instances were not launched in time', doomed: [] };
  // Auto Scaling replaces an instance that shuts down, so none of them ever gets old enough to be late.
  const areReplaced = unregistered.length === 0 && joining.every(({ launchedAt = now }) => launchedAt > since + MINUTE);
  return areReplaced ? { cause: 'its instances are replaced before they join', doomed: joining } : undefined;
}

export function listLateNodes({ unregistered, nodes }: PoolLaunches, { launchTimeout }: Scaling): Failure[] {
  return [
    ...unregistered.map(({ id, launchedAt }) => ({
      failedAt: launchedAt + launchTimeout,
      cause: `${id} did not join`,
    })),
    ...nodes
      .filter(({ hasFailedToStart, condition }) => hasFailedToStart && condition !== 'leaving')
      .map(({ node, lacks, startedAt }) => ({ failedAt: startedAt + launchTimeout, cause: `${node.name} ${lacks}` })),
  ];
}
