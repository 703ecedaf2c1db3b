import type { Scene } from '../cluster/cluster-state.ts';
import type { DeploymentState } from '../cluster/formats/deployment-state.ts';
import type { Pod } from '../cluster/pod.ts';
import { type StateNode, withDrainRecord } from '../cluster/state-node.ts';
import type { ClusterConfig } from '../config/schema.ts';
import type { Release } from '../drain/marks.ts';
import { isRetractable, withoutRemoval } from '../drain/removal.ts';
import { type Action, hold } from '../planner/plan.ts';
import { movesNode, type NodeDecision } from '../planner/pool-plan.ts';
import { protectionOf } from './blockers.ts';
import { type Batch, decideBatch, isGoing } from './engine.ts';
import { decideForce } from './force.ts';
import { isMarkedRetiring } from './marks.ts';
import type { Cohort } from './method.ts';
import { findGateOn } from './method.ts';

export interface NodeTerms {
  cohorts: Cohort[];
  /** The nodes that another run's settings decide about. */
  untouched: Set<StateNode>;
  /** Why a node is in no cohort, where that is more than that nothing asks for it to go. */
  excuses: Map<StateNode, Release>;
  /** Undefined if it cannot be read. */
  state: DeploymentState | undefined;
  pods: Pod[];
}

/** What becomes of each node that is, or was, to be retired. */
export function retireNodes(observed: Scene, terms: NodeTerms, cluster: ClusterConfig): Batch {
  const { cohorts, untouched, excuses, state, pods } = terms;
  const { scalingData, now } = observed;
  const cohortOf = new Map(
    cohorts.flatMap((cohort) => [...cohort.members.keys()].map((stateNode) => [stateNode, cohort])),
  );
  const ours = observed.stateNodes.filter((stateNode) => !untouched.has(stateNode));

  const releaseOf = (stateNode: StateNode): Release | undefined => {
    if (!stateNode.record || !isRetractable(stateNode.record, now)) return undefined;
    const cohort = cohortOf.get(stateNode);
    if (!cohort) return excuses.get(stateNode) ?? { reason: 'node-needed' };
    return protectionOf(stateNode, scalingData.namespaces) ?? findGateOn(stateNode, cohort.reason, observed);
  };
  const going = ours.filter(isGoing).map((stateNode) => ({ stateNode, release: releaseOf(stateNode) }));
  const kept = going.filter(({ release }) => !release).map(({ stateNode }) => stateNode);
  const givenBack = new Set(going.filter(({ release }) => release).map(({ stateNode }) => stateNode));
  const progress = going.map(({ stateNode: { node, record }, release }): NodeDecision => {
    const action: Action = release
      ? { type: 'uncordon', reason: release.reason, detail: release.detail }
      : hold('waiting-for-drain');
    return { node, pool: record?.pool, actions: [action], record: release && record && withoutRemoval(record, now) };
  });

  const stateNodes = observed.stateNodes.map((stateNode) =>
    givenBack.has(stateNode) && stateNode.record
      ? withDrainRecord(stateNode, withoutRemoval(stateNode.record, now))
      : stateNode,
  );
  const scene = { ...observed, stateNodes };
  const isAnyToGo = cohorts.some(({ members }) => members.size > 0);
  const batch = isAnyToGo ? decideBatch(cohorts, scene, cluster) : { nodes: [], scene, stranded: new Map() };

  const begun = new Set(batch.nodes.filter(movesNode).map(({ node }) => node));
  const marks = ours.flatMap((stateNode): NodeDecision[] => {
    const { node, condition } = stateNode;
    const cohort = cohortOf.get(stateNode);
    if (!cohort?.isMarked) {
      return isMarkedRetiring(node)
        ? [{ node, pool: cohort?.pool, actions: [{ type: 'unmark-retiring', reason: 'node-needed' }] }]
        : [];
    }
    const needsMark = !isMarkedRetiring(node) && !begun.has(node) && condition !== 'leaving' && node.compute === 'ec2';
    const action: Action = { type: 'mark-retiring', reason: cohort.reason, detail: cohort.members.get(stateNode) };
    return needsMark ? [{ node, pool: cohort.pool, actions: [action] }] : [];
  });
  const forced =
    state &&
    decideForce(
      kept.filter((stateNode) => cohortOf.get(stateNode)?.wait?.reason !== 'waiting-for-window'),
      pods,
      state,
      cluster,
      now,
    );
  return { ...batch, nodes: [...marks, ...progress, ...batch.nodes, ...(forced ? [forced] : [])] };
}
