// Whether a pool's next node would be of use to a pod.

import type { ClusterState } from '../cluster/cluster-state.ts';
import type { Offering, ScalablePool } from '../cluster/node-pool.ts';
import { canLaunch } from '../cluster/node-pool.ts';
import type { Pod } from '../cluster/pod.ts';
import { isPresent } from '../cluster/pod.ts';
import { findShortage } from '../cluster/resources.ts';
import { HOSTNAME_LABEL } from '../cluster/selector.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { listExpectedPods } from '../cluster/state-node.ts';
import { isTakenOutOfUse } from '../cluster/taints.ts';
import type { Scaling } from '../config/schema.ts';
import { compareBy, remember } from '../primitives/collections.ts';
import type { SimulatedNode } from '../scheduling/filters.ts';
import type { SchedulingSimulator } from '../scheduling/simulator.ts';
import type { UpcomingCluster } from './upcoming-nodes.ts';
import { predictNode } from './upcoming-nodes.ts';

const MAX_NEW_NODES = 10;
/** One node that never finishes starting may be bad luck. After this many, a pod gets no further node from the pool. */
const MAX_STUCK = 2;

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
  pools: Map<ScalablePool, { recent: NewNode[] /** Still cordoned, or without a device. */; stuck: StateNode[] }>;
  settings: Scaling;
  listFitting: ListFitting;
}

/** The pools whose new nodes could take the pod. The same pools are always the same set. */
export type ListFitting = (pod: Pod) => ReadonlySet<ScalablePool>;

export function indexFittingPools({ scalablePools, emptySimulator }: ClusterState): ListFitting {
  const [known, distinct] = [new Map<object, Set<ScalablePool>>(), new Map<string, Set<ScalablePool>>()];
  const find = (pod: Pod): Set<ScalablePool> => {
    const pools = scalablePools.filter((pool) => couldTake(emptySimulator, pool, pod));
    return remember(distinct, JSON.stringify(pools.map(({ group }) => group.name)), () => new Set(pools));
  };
  return (pod) => remember(known, emptySimulator.findEquivalents(pod), () => find(pod));
}

export function createExpansionContext(
  { scalablePools, config }: ClusterState,
  { simulator, ready }: UpcomingCluster,
  listFitting: ListFitting,
): ExpansionContext {
  const recent = [...ready].filter(([, { isNew }]) => isNew);
  const listNewNodes = (pool: ScalablePool): NewNode[] =>
    recent
      .filter(([, { group }]) => group === pool.group)
      .map(([{ node, pods: placed }, stateNode]) => {
        const pods = listExpectedPods(stateNode);
        return {
          at: stateNode.startedAt,
          actual: node,
          promised: predictNode(pool, stateNode.member ?? {}, node.name),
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
  const pools = new Map(open.map((pool) => [pool, { recent: listNewNodes(pool), stuck: pool.nodes.filter(isStuck) }]));
  return { simulator, pools, settings: config.scaling, listFitting };
}

function isStuck({ node, condition, isNew, missing, pods, shift }: StateNode): boolean {
  const isUnused = node.unschedulable && !isTakenOutOfUse(node) && !pods.some(isPresent);
  return condition === 'usable' && !isNew && !shift && (isUnused || missing.length > 0);
}

/** Whether a new node of the pool could take the pod, in some zone and if nothing else were in the way. */
export function couldTake(simulator: SchedulingSimulator, { offerings }: ScalablePool, pod: Pod): boolean {
  return offerings.some((offering) => suitsOffering(simulator, offering, pod));
}

export function suitsOffering(simulator: SchedulingSimulator, { sample, room }: Offering, pod: Pod): boolean {
  return !findShortage(pod.requirements.requests, room) && simulator.matchesNode(pod, sample);
}

/** When the pool last failed to launch while one of the pods was waiting, or 0. */
export function findLastFailure({ listFitting }: ExpansionContext, pool: ScalablePool, pods: Pod[]): number {
  const { lastFailedAt = 0 } = pool.scaling.launches;
  const hasWaited = (pod: Pod): boolean => (pod.unschedulableSince ?? 0) <= lastFailedAt && listFitting(pod).has(pool);
  return lastFailedAt > 0 && pods.some(hasWaited) ? lastFailedAt : 0;
}

/** Prices decide only among pools that all have one. Otherwise a pool without would never scale up, however cheap it is. */
export function goesByPrice({ settings }: ExpansionContext, pools: ScalablePool[]): boolean {
  return settings.expander === 'price' && pools.every(hasPrices);
}

/** The pools that may scale up, and could take one of the pods. */
export function listUsefulPools({ pools, listFitting }: ExpansionContext, pods: Pod[]): ScalablePool[] {
  const fitting = new Set([...new Set(pods.map(listFitting))].flatMap((each) => [...each]));
  return [...pools.keys()].filter((pool) => fitting.has(pool));
}

/** A node that came while the pod waited and is of no use to it shows that the next would be no better. */
export function wasOfNoUse({ simulator, pools }: ExpansionContext, pool: ScalablePool, pod: Pod): boolean {
  const { recent = [], stuck = [] } = pools.get(pool) ?? {};
  const { unschedulableSince = 0, requirements } = pod;
  const refuses = ({ at, actual, promised, isIdle }: NewNode): boolean =>
    at > unschedulableSince &&
    // In a pool of many types, a small node says nothing of a larger one.
    !findShortage(requirements.requests, promised.allocatable) &&
    (isIdle || (simulator.matchesNode(pod, promised) && !simulator.matchesNode(pod, actual)));
  const isStuckFor = ({ startedAt, node, missing }: StateNode): boolean =>
    startedAt >= unschedulableSince && (node.unschedulable || missing.some((name) => requirements.requests[name]));
  return recent.some(refuses) || (stuck.length >= MAX_STUCK && stuck.filter(isStuckFor).length >= MAX_STUCK);
}

/** Whether it matters to the pod in which of the pool's zones a node comes up. */
export function mindsZone(simulator: SchedulingSimulator, pool: ScalablePool, pod: Pod): boolean {
  const { spread, affinity, antiAffinity } = pod.requirements;
  const terms = [...spread.map(({ term }) => term), ...affinity, ...antiAffinity];
  const isPicky =
    terms.some(({ topologyKey }) => topologyKey !== HOSTNAME_LABEL) ||
    pool.offerings.some(({ sample }) => !simulator.matchesNode(pod, sample));
  return isPicky && couldTake(simulator, pool, pod);
}

function hasPrices({ offerings }: ScalablePool): boolean {
  return offerings.some(({ price }) => price !== undefined);
}
