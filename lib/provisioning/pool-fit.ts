// Whether a pool's next node would be of use to a pod.

import type { ClusterState } from '../cluster/cluster-state.ts';
import type { ScalablePool } from '../cluster/node-pool.ts';
import { canLaunch } from '../cluster/node-pool.ts';
import type { Pod } from '../cluster/pod.ts';
import { isPresent } from '../cluster/pod.ts';
import { findShortage } from '../cluster/resources.ts';
import { HOSTNAME_LABEL } from '../cluster/selector.ts';
import { listExpectedPods } from '../cluster/state-node.ts';
import { compareBy } from '../primitives/collections.ts';
import type { SimulatedNode } from '../scheduling/filters.ts';
import type { SchedulingSimulator } from '../scheduling/simulator.ts';
import { instantiate } from './next-nodes.ts';
import type { UpcomingCluster } from './upcoming-nodes.ts';

const MAX_NEW_NODES = 10;

/** One of the last nodes that a pool has delivered. */
interface NewNode {
  at: number;
  actual: SimulatedNode;
  /** The node as its pool's template had it. */
  promised: SimulatedNode;
  /** No pod is on it, and no pending pod has a place there. */
  isIdle: boolean;
}

/** The pools that may scale up for pods, each with its newest nodes, and the simulation to try them in. */
export interface ExpansionContext {
  simulator: SchedulingSimulator;
  pools: Map<ScalablePool, NewNode[]>;
  balance: boolean;
}

export function createExpansionContext(
  { scalablePools, config, now }: ClusterState,
  { simulator, ready }: UpcomingCluster,
): ExpansionContext {
  const { launchTimeout, balance } = config.scaling;
  const recent = [...ready].filter(([, { startedAt }]) => now < startedAt + launchTimeout);
  const listNewNodes = (pool: ScalablePool): NewNode[] =>
    recent
      .filter(([, { group }]) => group === pool.group)
      .map(([{ node, pods: placed }, stateNode]) => {
        const pods = listExpectedPods(stateNode);
        return {
          at: stateNode.startedAt,
          actual: node,
          promised: instantiate(pool.scaling.template, stateNode.member?.zone ?? '', node.name),
          isIdle: placed.size === pods.length && !pods.some(isPresent),
        };
      })
      .sort(
        compareBy(
          ({ isIdle }) => !isIdle,
          ({ at }) => -at,
        ),
      )
      .slice(0, MAX_NEW_NODES);
  const open = scalablePools.filter((pool) => pool.scaling.isSized && canLaunch(pool));
  return { simulator, pools: new Map(open.map((pool) => [pool, listNewNodes(pool)])), balance };
}

/** Whether a new node of the pool could take the pod, in some zone and if nothing else were in the way. */
export function couldTake(
  simulator: SchedulingSimulator,
  { scaling: { zones, room } }: ScalablePool,
  pod: Pod,
): boolean {
  return (
    !findShortage(pod.requirements.requests, room) && zones.some(({ sample }) => simulator.matchesNode(pod, sample))
  );
}

/** A node that came while the pod waited and is of no use to it shows that the next would be no better. */
export function wasOfNoUse({ simulator, pools }: ExpansionContext, pool: ScalablePool, pod: Pod): boolean {
  return (pools.get(pool) ?? []).some(
    ({ at, actual, promised, isIdle }) =>
      at > (pod.unschedulableSince ?? 0) &&
      (isIdle || (simulator.matchesNode(pod, promised) && !simulator.matchesNode(pod, actual))),
  );
}

/** Whether it matters to the pod in which of the pool's zones a node comes up. */
export function mindsZone(simulator: SchedulingSimulator, pool: ScalablePool, pod: Pod): boolean {
  const { spread, affinity, antiAffinity } = pod.requirements;
  const terms = [...spread.map(({ term }) => term), ...affinity, ...antiAffinity];
  const isPicky =
    terms.some(({ topologyKey }) => topologyKey !== HOSTNAME_LABEL) ||
    pool.scaling.zones.some(({ sample }) => !simulator.matchesNode(pod, sample));
  return isPicky && couldTake(simulator, pool, pod);
}
