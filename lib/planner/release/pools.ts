import { findAwake } from '../../cluster/awake.ts';
import { readPoolState } from '../../cluster/formats/pool-state.ts';
import type { Group } from '../../cluster/group.ts';
import type { RetirablePool } from '../../cluster/node-pool.ts';
import { isRetirable } from '../../cluster/node-pool.ts';
import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import type { ClusterConfig } from '../../config/schema.ts';
import { findRestoreBlocker } from '../../decommission/lifecycle.ts';
import { planRestore } from '../../decommission/stages.ts';
import { groupBy } from '../../primitives/collections.ts';
import { InputError, ignoreUnreadable } from '../../primitives/errors.ts';
import { listProtected } from '../../provisioning/scale-in-protection.ts';
import { planWake } from '../../signals/minimum.ts';
import type { ResizeAction } from '../actions.ts';
import { hold } from '../blocker.ts';
import { buildNodePools } from '../node-pools.ts';
import type { Undoing } from './undoing.ts';

export function undoPools(snapshot: ClusterSnapshot, cluster: ClusterConfig, now: number): Undoing[] {
  const pools = buildNodePools(snapshot, [], cluster, now);
  const error = snapshot.scalingData?.listing?.error;
  return [
    ...pools.filter(isRetirable).flatMap((pool) => undoFreeze(pool, cluster)),
    ...[...groupBy(pools, ({ group }) => group)].flatMap(([group, [pool]]) =>
      group && pool ? undoResizing(pool.name, group, snapshot, cluster) : [],
    ),
    ...(error
      ? [{ subject: { cluster: cluster.id }, on: 'nothing', action: hold('call-failed', error) } as const]
      : []),
  ];
}

function undoFreeze(pool: RetirablePool, { id, owner }: ClusterConfig): Undoing[] {
  const { resource, saved } = pool.lifecycle;
  const blocker = findRestoreBlocker(pool);
  const subject = { cluster: id, pool: pool.name };
  if (blocker && (resource.saved !== undefined || resource.error))
    return [{ subject, on: 'nothing', action: hold('call-failed', blocker.detail) }];
  return saved?.owner === owner
    ? [{ subject, on: 'limits', action: planRestore(resource, saved, 'released'), pool, saved }]
    : [];
}

function undoResizing(
  pool: string,
  group: Group,
  { scalingData }: ClusterSnapshot,
  { id, owner }: ClusterConfig,
): Undoing[] {
  const subject = { cluster: id, pool };
  const state = readPoolState(scalingData?.pools.find((each) => each.group === group.name)?.state, pool);
  const awake = findAwake(group, state);
  if (awake instanceof InputError) return [{ subject, on: 'nothing', action: hold('state-unreadable', awake.message) }];

  const instanceIds = listProtected(group, ignoreUnreadable(state)?.scaleInProtection);
  const size = { from: group.desired, to: Math.min(awake?.desired ?? 0, group.max) };
  const isOurs = awake?.owner === owner;
  const actions: (ResizeAction | false)[] = [
    isOurs && size.to > size.from && { type: 'grow', reason: 'released', group: group.name, size },
    isOurs && planWake(group, awake.min, true, 'released'),
    ignoreUnreadable(state)?.rebalancingSuspendedAt !== undefined && {
      type: 'resume-rebalancing',
      reason: 'released',
      group: group.name,
    },
    instanceIds.length > 0 && { type: 'unprotect', reason: 'released', group: group.name, instanceIds },
  ];
  return actions.filter((action) => action !== false).map((action) => ({ subject, on: 'size', action, group }));
}
