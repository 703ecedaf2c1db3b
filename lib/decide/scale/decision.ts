import type { DrainRecord } from '../../model/drain.ts';
import type { Group } from '../../model/group.ts';
import type { Node } from '../../model/node.ts';
import { type Action, type Entry, entryFor, type Status, type Subject } from '../../model/plan.ts';
import type { Pod } from '../../model/pod.ts';
import type { PoolState, StateChange } from '../../model/pool-state.ts';

/** All that one pass has to say and do about the sizes of a cluster's pools. */
export interface Decision {
  cluster: string;
  /** The pools that cannot be sized, and why. */
  unknown: { name: string; problem: Action }[];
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
  strays: { instanceId: string; action: Action }[];
  /** The members whose scale-in protection has served its purpose, once that is so. */
  unshield: string[] | undefined;
}

export interface NodeDecision {
  node: Node;
  pool: string | undefined;
  actions: Action[];
  /** The record to write, for a `cordon` or an `uncordon`. */
  record?: DrainRecord | undefined;
}

export function poolSubject({ cluster }: Decision, { name }: { name: string }): Subject {
  return { cluster, pool: name };
}

export function nodeSubject({ cluster }: Decision, { pool, node }: NodeDecision): Subject {
  return { cluster, pool, node: node.name, instanceId: node.instanceId };
}

export function unknownEntries(decision: Decision): Entry[] {
  const statusOf = ({ reason }: Action): Status => (reason === 'pool-not-understood' ? 'blocked' : 'failed');
  return decision.unknown.map((pool) => entryFor(poolSubject(decision, pool), pool.problem, statusOf(pool.problem)));
}

/** The decision as the lines of a plan. */
export function entriesOf(decision: Decision, status: Status): Entry[] {
  const lines = (subject: Subject, actions: Action[]): Entry[] =>
    actions.map((action) => entryFor(subject, action, status));
  return [
    ...decision.pools.flatMap((pool) => [
      ...lines(poolSubject(decision, pool), pool.actions),
      ...pool.strays.flatMap(({ instanceId, action }) =>
        lines({ ...poolSubject(decision, pool), instanceId }, [action]),
      ),
    ]),
    ...unknownEntries(decision),
    ...decision.pods.flatMap(({ action }) => lines({ cluster: decision.cluster }, [action])),
    ...decision.nodes.flatMap((node) => lines(nodeSubject(decision, node), node.actions)),
  ];
}

/** Whether a scale-down begins or is called off. */
export function movesNode({ actions }: NodeDecision): boolean {
  return actions.some(({ type }) => type === 'cordon' || type === 'uncordon');
}

/** Whether carrying it out changes a size, or rests on sizes that another run must not change meanwhile. */
export function needsLease({ pools, nodes }: Decision): boolean {
  const callsAws = ({ actions, strays, unshield }: PoolDecision): boolean =>
    unshield !== undefined ||
    actions.some((action) => 'size' in action) ||
    strays.some(({ action }) => action.type === 'remove');
  return pools.some(callsAws) || nodes.some(movesNode);
}
