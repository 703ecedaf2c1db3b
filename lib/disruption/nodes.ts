import type { Scene } from '../cluster/cluster-state.ts';
import type { ClusterState } from '../cluster/formats/deployment-state.ts';
import type { Pod } from '../cluster/pod.ts';
import { type Machine, withDrainRecord } from '../cluster/state-node.ts';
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
  untouched: Set<Machine>;
  /** Why a node is in no cohort, where that is more than that nothing asks for it to go. */
  excuses: Map<Machine, Release>;
  /** Undefined if it cannot be read. */
  state: ClusterState | undefined;
  pods: Pod[];
}

/** What becomes of each node that is, or was, to be retired. */
export function retireNodes(observed: Scene, terms: NodeTerms, cluster: ClusterConfig): Batch {
  const { cohorts, untouched, excuses, state, pods } = terms;
  const { inventory, now } = observed;
  const cohortOf = new Map(cohorts.flatMap((cohort) => [...cohort.members.keys()].map((machine) => [machine, cohort])));
  const ours = observed.machines.filter((machine) => !untouched.has(machine));

  const releaseOf = (machine: Machine): Release | undefined => {
    if (!machine.record || !isRetractable(machine.record, now)) return undefined;
    const cohort = cohortOf.get(machine);
    if (!cohort) return excuses.get(machine) ?? { reason: 'node-needed' };
    return protectionOf(machine, inventory.namespaces) ?? findGateOn(machine, cohort.reason, observed);
  };
  const going = ours.filter(isGoing).map((machine) => ({ machine, release: releaseOf(machine) }));
  const kept = going.filter(({ release }) => !release).map(({ machine }) => machine);
  const givenBack = new Set(going.filter(({ release }) => release).map(({ machine }) => machine));
  const progress = going.map(({ machine: { node, record }, release }): NodeDecision => {
    const action: Action = release
      ? { type: 'uncordon', reason: release.reason, detail: release.detail }
      : hold('waiting-for-drain');
    return { node, pool: record?.pool, actions: [action], record: release && record && withoutRemoval(record, now) };
  });

  const machines = observed.machines.map((machine) =>
    givenBack.has(machine) && machine.record ? withDrainRecord(machine, withoutRemoval(machine.record, now)) : machine,
  );
  const scene = { ...observed, machines };
  const isAnyToGo = cohorts.some(({ members }) => members.size > 0);
  const batch = isAnyToGo ? decideBatch(cohorts, scene, cluster) : { nodes: [], scene, stranded: new Map() };

  const begun = new Set(batch.nodes.filter(movesNode).map(({ node }) => node));
  const marks = ours.flatMap((machine): NodeDecision[] => {
    const { node, condition } = machine;
    const cohort = cohortOf.get(machine);
    if (!cohort?.isMarked) {
      return isMarkedRetiring(node)
        ? [{ node, pool: cohort?.pool, actions: [{ type: 'unmark-retiring', reason: 'node-needed' }] }]
        : [];
    }
    const needsMark = !isMarkedRetiring(node) && !begun.has(node) && condition !== 'leaving' && node.compute === 'ec2';
    const action: Action = { type: 'mark-retiring', reason: cohort.reason, detail: cohort.members.get(machine) };
    return needsMark ? [{ node, pool: cohort.pool, actions: [action] }] : [];
  });
  const forced =
    state &&
    decideForce(
      kept.filter((machine) => cohortOf.get(machine)?.wait?.reason !== 'waiting-for-window'),
      pods,
      state,
      cluster,
      now,
    );
  return { ...batch, nodes: [...marks, ...progress, ...batch.nodes, ...(forced ? [forced] : [])] };
}
