import type { BlockedPod } from '../cluster/cluster-state.ts';
import type { ConsolidationState } from '../cluster/formats/consolidation.ts';
import type { StateChange } from '../cluster/formats/pool-state.ts';
import { isUnstored } from '../cluster/formats/pool-state.ts';
import type { ScalablePool } from '../cluster/node-pool.ts';
import { toPoolSubject } from '../cluster/node-pool.ts';
import type { Pod } from '../cluster/pod.ts';
import type { UnregisteredPlan } from '../cluster/unregistered.ts';
import type { DecommissionPlan } from '../decommission/decommission-plan.ts';
import type { NodePlan } from '../disruption/candidate.ts';
import type { ConsolidationPlan } from '../disruption/consolidation/plan.ts';
import type { ForecastLoad } from '../signals/sources/source.ts';
import { findTraits } from './action-traits.ts';
import type { Decision, ScalingAction } from './actions.ts';
import type { Blocker } from './blocker.ts';
import type { Measure } from './metrics.ts';
import type { Entry, Status, Subject } from './plan.ts';
import { toEntry } from './plan.ts';

/** All that one pass has to say and do about a cluster's pools. */
export interface PoolsPlan {
  cluster: string;
  measures: Measure[];
  loads: ForecastLoad[];
  /** What there is to say about the cluster, or about a pool that was not found or cannot be scaled. */
  remarks: (Pick<Subject, 'pool' | 'group'> & { blocker: Blocker })[];
  /** The pools that are being decommissioned or restored. */
  decommissions: DecommissionPlan[];
  scaling: ScalingPlan[];
  /** Set if it has changed. It is stored before any call is made. */
  consolidation: ConsolidationState | undefined;
  nodes: NodePlan[];
  /** What consolidation says of each node, by its name, even where the node's plan has scale-down's reason. */
  standings: ConsolidationPlan['nodes'];
  /** The pending pods for which no node is launched or on its way. */
  pods: BlockedPod[];
}

export interface ScalingPlan {
  /** As it was observed. A write goes ahead only while its group is still so. */
  pool: ScalablePool;
  /** Stored before any call is made. */
  change: StateChange;
  actions: Decision<ScalingAction>[];
  /** The pods that it scales up for. */
  helped: Pod[];
  unregistered: UnregisteredPlan[];
  /** The members whose scale-in protection has served its purpose, once that is so. */
  unprotect: string[] | undefined;
}

export function toNodeSubject({ cluster }: PoolsPlan, { pool, node }: NodePlan): Subject {
  return { cluster, pool, node: node.name, instanceId: node.instanceId };
}

export function listRemarkEntries({ cluster, remarks }: PoolsPlan): Entry[] {
  return remarks.map(({ blocker, ...about }) => toEntry({ cluster, ...about }, blocker, 'held'));
}

/** The plan as lines to print. */
export function listEntries(plan: PoolsPlan, status: Status): Entry[] {
  const { cluster } = plan;
  return [
    ...[...plan.decommissions, ...plan.scaling].flatMap(({ pool, actions, unregistered }) => [
      ...actions.map((action) => toEntry({ cluster, ...toPoolSubject(pool) }, action, status)),
      ...unregistered.map(({ instanceId, action }) =>
        toEntry({ cluster, ...toPoolSubject(pool), instanceId }, action, status),
      ),
    ]),
    ...listRemarkEntries(plan),
    ...plan.pods.map(({ blocker }) => toEntry({ cluster }, blocker, status)),
    ...plan.nodes.flatMap((node) => node.actions.map((action) => toEntry(toNodeSubject(plan, node), action, status))),
  ];
}

/** Whether carrying it out changes a size, or rests on sizes that another run must not change meanwhile. */
export function needsLease({ scaling, decommissions, consolidation, nodes }: PoolsPlan): boolean {
  const decisions: Decision[] = [
    ...[...scaling, ...decommissions, ...nodes].flatMap(({ actions }): Decision[] => actions),
    ...[...scaling, ...decommissions].flatMap(({ unregistered }) => unregistered.map(({ action }) => action)),
  ];
  const advancesRoll = ({ pool, change: { roll, rollFailure, repairHold } }: ScalingPlan): boolean =>
    isUnstored({ roll, rollFailure, repairHold }, pool.scaling.state);
  return (
    consolidation !== undefined ||
    decisions.some(({ type }) => findTraits(type)?.needsLease) ||
    scaling.some((each) => each.unprotect !== undefined || advancesRoll(each)) ||
    decommissions.some(({ pool, change }) => isUnstored(change, pool.lifecycle.state))
  );
}
