// Where a simulation begins. What only puts off a decision is taken away, since the cluster would outlast it.

import { findAwake } from '../cluster/awake.ts';
import { readPoolState } from '../cluster/formats/pool-state.ts';
import { AWAKE_KEY } from '../cluster/formats/signals.ts';
import { type Group, listCountedMembers, sumWeights } from '../cluster/group.ts';
import { isOff } from '../cluster/instance.ts';
import type { Pod } from '../cluster/pod.ts';
import type { ObservedPool, ScalingData } from '../cluster/scaling-data.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { buildStateNodes, type StateNode } from '../cluster/state-node.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { findListedPool } from '../config/settings.ts';
import { applyRecord } from '../drain/marks.ts';
import { ignoreUnreadable } from '../primitives/errors.ts';
import { DAY } from '../primitives/time.ts';
import { toScaledPools } from './scaled-pools.ts';

export type ScaledSnapshot = ClusterSnapshot & { scalingData: ScalingData };

/** The snapshot with every pool that is known, or why it cannot be scaled. */
export function includeCostData(snapshot: ClusterSnapshot): ScaledSnapshot | string {
  const { costData, scalingData } = snapshot;
  const scheduling = scalingData ?? costData?.scheduling;
  if (!scheduling) return costData?.error ?? 'the snapshot does not have the pools. Take a new one';
  const { groups = snapshot.groups, pools = scalingData?.pools ?? [], prices = scalingData?.prices } = costData ?? {};
  return { ...snapshot, groups, scalingData: { ...scalingData, ...scheduling, pools, prices } };
}

/**
 * The cluster without the nodes that are on their way out or in, where the planner would ask again for those that are needed.
 * `recorded` has the state of the pools that were scaled.
 */
export function findStartingPoint(
  snapshot: ScaledSnapshot,
  recorded: ObservedPool[],
  config: ClusterConfig,
): ScaledSnapshot {
  const { version, cluster, takenAt, groups, scalingData } = snapshot;
  const findState = (group: string | undefined): string | undefined =>
    recorded.find((each) => each.group === group)?.state;
  const pools = toScaledPools(
    scalingData.pools.map((pool) => ({ ...pool, state: findState(pool.group) })),
    groups,
    config,
  );
  const resized = pools.filter(
    ({ name, problem, error }) => !problem && !error && findListedPool(config, name)?.scaleDown?.enabled !== false,
  );
  const isResized = ({ group, record }: StateNode): boolean =>
    resized.some((pool) => pool.group === (group?.name ?? record?.group));
  const staying = buildStateNodes(snapshot, config, takenAt).filter(
    (each) => !isOff(each.instance) && !(isInTransit(each) && isResized(each)),
  );
  const names = new Set(staying.map(({ node }) => node.name));
  const ids = new Set(staying.map(({ node }) => node.instanceId));
  const { daemons, podDisruptionBudgets, namespaces, persistentVolumeClaims, attachLimits, prices } = scalingData;
  return {
    version,
    cluster,
    takenAt,
    nodes: staying.map(({ node }) => applyRecord(node, undefined)),
    pods: snapshot.pods.flatMap((pod) => settlePod(pod, names) ?? []),
    instances: snapshot.instances.filter(({ id }) => ids.has(id)),
    groups: groups.map((group) => settleGroup(group, ids, findState(group.name))),
    scalingData: {
      ...{ daemons, podDisruptionBudgets, namespaces, persistentVolumeClaims, attachLimits, prices },
      pools,
      autoscalers: [],
    },
  };
}

function isInTransit({ condition, record, member }: StateNode): boolean {
  const isGoing = condition === 'leaving' && record?.phase !== 'cordoned' && member?.lifecycle !== 'Standby';
  return isGoing || condition === 'starting';
}

function settlePod(pod: Pod, nodes: Set<string>): Pod | undefined {
  const isOrphaned = pod.node !== undefined && !nodes.has(pod.node);
  if (pod.finished || pod.goneBy !== undefined || (isOrphaned && !comesBack(pod))) return undefined;
  return {
    ...pod,
    node: isOrphaned ? undefined : pod.node,
    nominatedNode: undefined,
    // A young system pod keeps its node for a while.
    createdAt: pod.createdAt - DAY,
    scaleUpDelay: undefined,
  };
}

/** Whether another takes its place on some other node. */
export function comesBack({ kind, controller }: Pod): boolean {
  return kind === 'ordinary' && controller !== undefined;
}

function settleGroup(group: Group, staying: Set<string | undefined>, state: string | undefined): Group {
  const awake = findAwake(group, readPoolState(state, group.name));
  const { [AWAKE_KEY]: _, ...tags } = group.tags;
  const min = ignoreUnreadable(awake)?.min ?? group.min;
  const members = group.members.filter(({ id }) => staying.has(id));
  return { ...group, tags, min, members, desired: sumWeights(listCountedMembers({ ...group, members })) };
}
