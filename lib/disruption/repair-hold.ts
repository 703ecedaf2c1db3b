// When a pool's repair would only feed the failure: in an outage, and where its new nodes fail too.

import type { ClusterState } from '../cluster/cluster-state.ts';
import { describeCondition } from '../cluster/conditions.ts';
import type { PoolState } from '../cluster/formats/pool-state.ts';
import type { Repairs } from '../cluster/formats/roll.ts';
import type { ScalablePool } from '../cluster/node-pool.ts';
import { findMassFailure, findShiftGate } from '../cluster/outage.ts';
import { findRemovalReason, isDueForRepair, type StateNode } from '../cluster/state-node.ts';
import { type Blocker, block } from '../planner/blocker.ts';
import { findLatest, HOUR } from '../primitives/time.ts';
import { identifyTarget, listStaying } from './surge.ts';

/** A replacement that stays healthy for this long has shown that the pool launches sound nodes. */
const WATCHED_FOR = 6 * HOUR;

type StoredHold = NonNullable<PoolState['repairHold']>;

export interface RepairHold {
  /** Stops every repair of the pool, and the drains that are under way. */
  gate: Blocker | undefined;
  /** Stops further repairs. The nodes that were launched for them are removed again. */
  failure: Blocker | undefined;
  /** What to store, if a node waits for it. */
  stored: StoredHold | undefined;
}

export function findRepairHold(pool: ScalablePool, history: Repairs, cluster: ClusterState): RepairHold {
  const { target } = history;
  const nodes = cluster.nodes.map(({ node }) => node);
  const shift = findShiftGate(cluster.zonalShifts.active, nodes);
  const replacements = pool.nodes.filter(({ instance }) => isReplacement(instance, history));
  const outage = shift ?? findTooManyUnhealthy(pool, cluster, replacements);
  const earlier = recallHold(pool, target);
  // A replacement that fails along with older nodes says nothing of its image.
  const failed =
    earlier?.reason === 'repair-failed' ? earlier : outage ? undefined : findFailure(pool, history, cluster.now);
  // One that has failed still has to be removed, although it adds to the unhealthy.
  if (failed) return { gate: outage, failure: block('repair-failed', failed.cause), stored: failed };

  const gate = shift ?? findTooManyUnhealthy(pool, cluster, []);
  const reason = shift ? 'zonal-shift' : 'too-many-unhealthy';
  // The first cause is kept, so that a count that changes costs no write.
  const stored = earlier?.reason === reason ? earlier : ({ reason, cause: gate?.detail ?? '', target } as const);
  return { gate, failure: undefined, stored: gate && stored };
}

/** A hold ends with the launch template, with the last unhealthy node, or with the fault of the node that it names. */
function recallHold({ nodes, scaling }: ScalablePool, target: string): StoredHold | undefined {
  const { repairHold } = scaling.state;
  const hasRecovered = nodes.some(
    (each) => each.node.name === repairHold?.node && !each.badCondition && !each.hasFailedToStart,
  );
  const stands = repairHold?.target === target && nodes.some(({ badCondition }) => badCondition) && !hasRecovered;
  return stands ? repairHold : undefined;
}

function findTooManyUnhealthy(
  pool: ScalablePool,
  { nodes, config }: ClusterState,
  leftOut: StateNode[],
): Blocker | undefined {
  // Those that are being repaired count, or beginning one repair would make way for the next.
  const counts = (each: StateNode): boolean =>
    each.node.compute === 'ec2' && (each.condition !== 'leaving' || findRemovalReason(each) === 'repair');
  const excused = new Set(leftOut.map(({ node }) => node.name));
  return findMassFailure(
    { pool: pool.nodes.filter(counts), cluster: nodes.filter(counts) },
    ({ node, badCondition }) => badCondition !== undefined && !excused.has(node.name),
    config,
  );
}

/** A launch that finds no capacity says nothing of the image, and is left to the pool's backoff. */
function findFailure(pool: ScalablePool, history: Repairs, now: number): StoredHold | undefined {
  const failed = { reason: 'repair-failed', target: history.target } as const;
  const isRecent = now < history.at + WATCHED_FOR;
  const late = pool.scaling.unregistered.find((instance) => isRecent && isReplacement(instance, history));
  if (late) return { ...failed, cause: `${late.id} did not join` };
  for (const stateNode of listStaying(pool)) {
    const { node, instance, shift, startedAt, badCondition, hasFailedToStart, lacks } = stateNode;
    if (shift || !isReplacement(instance, history)) continue;
    if (hasFailedToStart && isRecent) return { ...failed, node: node.name, cause: `${node.name} ${lacks}` };
    if (badCondition && isDueForRepair(stateNode, now) && (badCondition.since ?? now) < startedAt + WATCHED_FOR)
      return { ...failed, node: node.name, cause: `${node.name} is new, and ${describeCondition(badCondition)}` };
  }
  return undefined;
}

/** Repairs that follow closely on each other are watched as one. A new launch template begins afresh. */
export function followRepairs(pool: ScalablePool, isAtWork: boolean, now: number): Repairs {
  const [stored, target] = [pool.scaling.state.repairs, identifyTarget(pool)];
  const newest = findNewestLaunch(pool);
  if (stored?.target !== target) return { target, after: newest, upTo: newest, at: now };
  return isAtWork ? extendRepairs(pool, stored, now) : stored;
}

export function extendRepairs(pool: ScalablePool, history: Repairs, now: number): Repairs {
  const { state } = pool.scaling;
  const upTo = Math.max(history.upTo, findNewestLaunch(pool));
  const isOld = now >= history.at + WATCHED_FOR && !state.roll;
  if (isOld) return { ...history, after: upTo, upTo, at: now };
  return upTo > history.upTo ? { ...history, upTo, at: now } : history;
}

function findNewestLaunch({ nodes, scaling: { joining, unregistered } }: ScalablePool): number {
  const launched = [...nodes.map(({ instance }) => instance), ...joining, ...unregistered];
  return findLatest(launched.map((each) => each?.launchedAt)) ?? 0;
}

export function isReplacement(instance: { launchedAt: number } | undefined, { after, upTo }: Repairs): boolean {
  return instance !== undefined && instance.launchedAt > after && instance.launchedAt <= upTo;
}
