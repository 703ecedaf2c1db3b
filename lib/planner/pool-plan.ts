import type { DrainRecord } from '../cluster/formats/drain-record.ts';
import { isUnstored, type PoolState, type StateChange } from '../cluster/formats/pool-state.ts';
import type { Group } from '../cluster/group.ts';
import type { Instance } from '../cluster/instance.ts';
import type { Node } from '../cluster/node.ts';
import type { Pod } from '../cluster/pod.ts';
import type { EstateDecision } from '../decommission/decommission-plan.ts';
import type { Measure } from './metrics.ts';
import { type Action, type Entry, entryFor, type Status, type Subject } from './plan.ts';

/** All that one pass has to say and do about a cluster's pools. */
export interface Decision {
  cluster: string;
  measures: Measure[];
  /** The pools that cannot be sized, and why. */
  unknown: { name: string; problem: Action }[];
  /** What there is to say about the cluster, or about a pool that was not found. */
  remarks: { pool?: string; action: Action }[];
  /** The pools that are being decommissioned or restored. */
  estates: EstateDecision[];
  pools: PoolDecision[];
  nodes: NodeDecision[];
  /** The pending pods for which no node is bought or on its way. */
  pods: { pod: Pod; action: Action }[];
}

export interface PoolDecision {
  name: string;
  /** As it was observed. A write goes ahead only while the group is still so. */
  group: Group;
  state: PoolState;
  /** Stored before any call is made. */
  change: StateChange;
  actions: Action[];
  /** The pods that it grows for. */
  helped: Pod[];
  unregistered: { instance: Instance; action: Action }[];
  /** The members whose scale-in protection has served its purpose, once that is so. */
  unprotect: string[] | undefined;
}

export interface NodeDecision {
  node: Node;
  pool: string | undefined;
  actions: Action[];
  /** It is to go in a decommission or a roll. */
  isRetiring?: boolean;
  /** The record to write, for a `cordon` or an `uncordon`. */
  record?: DrainRecord | undefined;
}

export function poolSubject({ cluster }: Decision, { name }: { name: string }): Subject {
  return { cluster, pool: name };
}

export function nodeSubject({ cluster }: Decision, { pool, node }: NodeDecision): Subject {
  return { cluster, pool, node: node.name, instanceId: node.instanceId };
}

/** The lines that stand for no call, and are about no pool that is understood. */
export function remarkEntries({ cluster, unknown, remarks }: Decision): Entry[] {
  return [
    ...unknown.map(({ name, problem }) =>
      entryFor({ cluster, pool: name }, problem, problem.reason === 'pool-not-understood' ? 'blocked' : 'failed'),
    ),
    ...remarks.map(({ pool, action }) => entryFor({ cluster, pool }, action, 'held')),
  ];
}

/** The decision as the lines of a plan. */
export function entriesOf(decision: Decision, status: Status): Entry[] {
  const lines = (subject: Subject, actions: Action[]): Entry[] =>
    actions.map((action) => entryFor(subject, action, status));
  return [
    ...decision.estates.flatMap(({ estate, actions, leftovers }) => [
      ...actions.map((action) => entryFor(poolSubject(decision, estate), action, status)),
      ...leftovers.flatMap(({ instanceId, action }) =>
        lines({ ...poolSubject(decision, estate), instanceId }, [action]),
      ),
    ]),
    ...decision.pools.flatMap((pool) => [
      ...lines(poolSubject(decision, pool), pool.actions),
      ...pool.unregistered.flatMap(({ instance, action }) =>
        lines({ ...poolSubject(decision, pool), instanceId: instance.id }, [action]),
      ),
    ]),
    ...remarkEntries(decision),
    ...decision.pods.flatMap(({ action }) => lines({ cluster: decision.cluster }, [action])),
    ...decision.nodes.flatMap((node) => lines(nodeSubject(decision, node), node.actions)),
  ];
}

export function does({ actions }: NodeDecision, type: Action['type']): boolean {
  return actions.some((action) => action.type === type);
}

/** Whether a removal begins or is called off, or a pod is forced out for one. */
export function movesNode(decision: NodeDecision): boolean {
  return does(decision, 'cordon') || does(decision, 'uncordon') || does(decision, 'delete-pod');
}

/** Whether carrying it out changes a size, or rests on sizes that another run must not change meanwhile. */
export function needsLease({ pools, nodes, estates }: Decision): boolean {
  const callsAws = ({ actions, unregistered, unprotect }: PoolDecision): boolean =>
    unprotect !== undefined ||
    actions.some((action) => 'group' in action) ||
    unregistered.some(({ action }) => action.type === 'remove');
  const advances = ({ estate, change, actions, leftovers }: EstateDecision): boolean =>
    isUnstored(change, estate.state) ||
    [...actions, ...leftovers.map(({ action }) => action)].some(({ type }) => type !== 'hold');
  const rolls = ({ change: { roll, rollFailure }, state }: PoolDecision): boolean =>
    isUnstored({ roll, rollFailure }, state);
  return pools.some(callsAws) || pools.some(rolls) || estates.some(advances) || nodes.some(movesNode);
}
