import type { DrainRecord } from '../cluster/formats/drain-record.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { ClusterConfig } from '../config/schema.ts';
import type { DecommissionPlan } from '../decommission/decommission-plan.ts';
import { MINUTE } from '../primitives/time.ts';
import type { DisruptionContext } from './method.ts';

/** A drain whose step is this late is not being written to by anyone. */
const ABANDONED_AFTER = 2 * MINUTE;

export function isAbandoned(record: DrainRecord | undefined, now: number): boolean {
  return now > (record?.due ?? 0) + ABANDONED_AFTER;
}

/** Whether a deployment of another name has the node's removal, and is still at it. Our settings would cancel it. */
export function isAnothersRemoval(record: DrainRecord | undefined, { owner }: ClusterConfig, now: number): boolean {
  return (record?.removal?.owner ?? owner) !== owner && !isAbandoned(record, now);
}

/**
 * Gives the test of whether a node's marks and removal are ours to undo. A taint does not say whose it is, so beside
 * another deployment each keeps to the pools that it looks after.
 */
export function createOwnershipTest({
  state,
  decommissions,
}: Pick<DisruptionContext, 'state' | 'decommissions'>): (stateNode: StateNode) => boolean {
  const { snapshot, scalablePools, config, now } = state;
  const { isShared = false, ownGroups = [] } = snapshot.stored ?? {};
  const listNames = (plans: DecommissionPlan[]): Set<string> =>
    new Set(plans.flatMap(({ pool }) => pool.nodes.map(({ node }) => node.name)));
  const others = listNames(decommissions.filter(({ nodes }) => nodes === 'untouched'));
  const retired = listNames(
    decommissions.filter(({ pool, isRetiring }) => isRetiring || pool.lifecycle.state.retirement),
  );
  const groups = new Set([...ownGroups, ...scalablePools.map(({ group }) => group.name)]);
  return ({ node, group, record }) => {
    if (others.has(node.name) || isAnothersRemoval(record, config, now)) return false;
    return !isShared || record?.removal?.owner !== undefined || retired.has(node.name) || groups.has(group?.name ?? '');
  };
}
