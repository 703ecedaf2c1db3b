import { type Pause, pauseOn } from '../../cluster/formats/pause.ts';
import { isRequested } from '../../cluster/pool-resource.ts';
import type { StateNode } from '../../cluster/state-node.ts';
import type { ClusterConfig } from '../../config/schema.ts';
import { windowsOf } from '../../config/settings.ts';
import type { EstateDecision } from '../../decommission/decommission-plan.ts';
import { type Action, hold } from '../../planner/plan.ts';
import { groupBy } from '../../primitives/collections.ts';
import type { Supply } from '../../provisioning/next-nodes.ts';
import { type Cohort, windowWait } from '../method.ts';

/** The nodes of the pools that are being decommissioned. */
export function cohortsOfEstates(estates: EstateDecision[], cluster: ClusterConfig, now: number): Cohort[] {
  return estates
    .filter(({ nodes }) => nodes === 'go')
    .map(({ estate: { name, listed, stateNodes }, change }) => ({
      ...decommissionOf(name, cluster, now),
      members: new Map(stateNodes.map((stateNode) => [stateNode, undefined])),
      size: stateNodes.length,
      budget: listed?.budget,
      floor: 0,
      isMarked: true,
      since: change.retirement?.since ?? now,
    }));
}

export interface RequestTerms {
  estates: EstateDecision[];
  supplies: Supply[];
  cluster: ClusterConfig;
  pauses: Pause[] | undefined;
  busy: Action | undefined;
  now: number;
}

/** The nodes that are asked for one by one, and those of them that have to wait for their pool or cluster. */
export function cohortsOfRequests(
  stateNodes: StateNode[],
  { estates, supplies, cluster, pauses, busy, now }: RequestTerms,
): { cohorts: Cohort[]; held: { stateNode: StateNode; pool: string | undefined; action: Action }[] } {
  const requested = groupBy(
    stateNodes.filter(({ node }) => isRequested(node.labels)),
    (stateNode) => estates.find(({ estate }) => estate.stateNodes.includes(stateNode)),
  );
  const all = [...requested]
    .filter(([decision]) => decision?.nodes !== 'go')
    .map(([decision, own]) => {
      const { name, listed, facts, trouble, group, stateNodes: peers = own } = decision?.estate ?? {};
      const cohort: Cohort = {
        ...decommissionOf(name, cluster, now),
        members: new Map(own.map((stateNode) => [stateNode, undefined])),
        size: peers.length,
        budget: listed?.budget,
        floor: supplies.find(({ pool }) => pool.group === group)?.pool.min ?? 0,
        isRequested: true,
        mayReplace: true,
        isMarked: false,
        since: now,
      };
      return {
        cohort,
        action: trouble ?? pauseOn(pauses, { pool: name }) ?? (facts?.busy ? hold('pool-busy', facts.busy) : busy),
      };
    });
  return {
    cohorts: all.filter(({ action }) => !action).map(({ cohort }) => cohort),
    held: all.flatMap(({ cohort: { members, pool }, action }) =>
      action ? [...members.keys()].map((stateNode) => ({ stateNode, pool, action })) : [],
    ),
  };
}

function decommissionOf(
  pool: string | undefined,
  cluster: ClusterConfig,
  now: number,
): Pick<Cohort, 'reason' | 'pool' | 'surplus' | 'wait' | 'needsRoom' | 'buysRoom'> {
  const wait = windowWait(windowsOf(cluster, pool), now);
  return {
    reason: 'decommission',
    pool,
    surplus: Number.POSITIVE_INFINITY,
    wait,
    needsRoom: cluster.retirement.waitForRoom,
    buysRoom: true,
  };
}
