import type { ClusterState } from '../cluster/cluster-state.ts';
import { replaceNodes } from '../cluster/cluster-state.ts';
import type { Pod } from '../cluster/pod.ts';
import { isPresent } from '../cluster/pod.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { applyDrainRecord } from '../cluster/state-node.ts';
import { setUnneededSince } from '../cluster/taints.ts';
import { beginRemoval } from '../drain/removal-record.ts';
import { createRecord } from '../interruption/intake.ts';
import { markBlocked } from '../planner/blocker.ts';
import { listDistinct } from '../primitives/collections.ts';
import { HOUR } from '../primitives/time.ts';
import { findPodBlocker } from './blockers.ts';
import type { Candidate, DisruptionClass, NodePlan } from './candidate.ts';
import type { Verdict } from './engine.ts';
import { DisruptionEngine } from './engine.ts';
import { planMarks } from './marks.ts';
import type { DisruptionContext } from './method.ts';
import type { DrainSimulation } from './simulation.ts';

/** How long each pod's eviction is expected to be refused for, where the removal does not give up. */
const EVENTUAL_PATIENCE = HOUR;

export interface DisruptionResult {
  /** The cluster once these removals have begun. */
  state: ClusterState;
  plans: NodePlan[];
  /** The nodes that could go if their pods had room. */
  crowded: Verdict[];
}

/** Begins as many removals of one class as the rules allow, and marks the nodes that wait for theirs. */
export function disrupt(
  context: DisruptionContext,
  disruptionClass: DisruptionClass,
  named: Candidate[],
  nominated: ReadonlyMap<string, Pod[]> = new Map(),
): DisruptionResult {
  const { state } = context;
  const engine = named.length > 0 ? new DisruptionEngine(state, disruptionClass, named, nominated) : undefined;
  const verdicts = engine?.decide() ?? [];
  const plans = verdicts.map((verdict) => toNodePlan(verdict, state));
  const crowded = verdicts.filter(({ stranded }) => stranded);

  const records = new Map(plans.map(({ node, record }) => [node.name, record]));
  const begun = state.nodes.flatMap((stateNode) => {
    const record = records.get(stateNode.node.name);
    return record ? applyDrainRecord({ ...stateNode, node: setUnneededSince(stateNode.node, undefined) }, record) : [];
  });
  const next = replaceNodes(state, begun);
  return {
    state: engine && disruptionClass === 'eventual' ? reserveRoom(next, engine.simulation, crowded) : next,
    plans: [...planMarks(context, disruptionClass, named, verdicts), ...plans],
    crowded,
  };
}

/** A node that waits for room is blocked unless a scale-up is making that room. */
export function markCrowdedAsBlocked({ plans, crowded }: DisruptionResult, helped: ReadonlySet<string>): NodePlan[] {
  const stuck = crowded.filter(({ stranded }) => stranded?.some(({ uid }) => !helped.has(uid)));
  const pools = new Set(stuck.map(({ candidate }) => candidate.terms.pool));
  return plans.map((plan) => ({
    ...plan,
    actions: plan.actions.map((action) =>
      action.type === 'hold' && action.reason === 'no-room-elsewhere'
        ? markBlocked(action, pools.has(plan.pool))
        : action,
    ),
  }));
}

function toNodePlan({ candidate, blocker, keepsSize }: Verdict, { config, now }: ClusterState): NodePlan {
  const { stateNode, terms, detail } = candidate;
  const { node, instance, record, group } = stateNode;
  const { rules, pool, floor, isRequested, isRolledOnce, detaches } = terms;
  const about = { node, pool, class: rules.class };
  if (blocker) return { ...about, actions: [blocker] };

  const pods = stateNode.pods.filter(isPresent);
  const forced = listDistinct(pods.map((pod) => findPodBlocker(pod, rules))).map((each) => ({
    ...each,
    detail: `${each.detail}, and is evicted once forceAfter has passed`,
  }));
  const patience = rules.class === 'graceful' ? config.scaling.scaleDown.evictionTimeout : EVENTUAL_PATIENCE;
  const removal = {
    reason: rules.reason,
    owner: config.owner,
    floor,
    isRequested,
    isRolledOnce,
    keepsSize: keepsSize || undefined,
    patience,
    detail,
    detaches,
  };
  const hourly = keepsSize || stateNode.price === undefined ? undefined : -stateNode.price;
  const before = record ?? (instance && createRecord(instance, pool, now));
  return {
    ...about,
    actions: [{ type: 'cordon', reason: rules.reason, detail, hourly }, ...forced],
    record: before && beginRemoval({ ...before, pool, group: group?.name }, pods, removal, now),
  };
}

/** Has the later stages see the pods where the drains will send them, and as pending where they have no place. */
function reserveRoom(state: ClusterState, simulation: DrainSimulation, crowded: Verdict[]): ClusterState {
  const waiting = new Set(crowded.map(({ candidate }) => candidate.stateNode.node.name));
  const stranded = crowded.flatMap(({ candidate: { terms }, stranded: pods = [] }) =>
    terms.scalesUpSince === undefined || !state.config.scaling.enabled
      ? []
      : pods.map((pod) => ({ ...pod, node: undefined, unschedulableSince: terms.scalesUpSince })),
  );
  const nodes = state.nodes.map(
    (stateNode): StateNode => ({
      ...stateNode,
      expectedPods: simulation.predictPods(stateNode),
      condition: waiting.has(stateNode.node.name) ? 'leaving' : stateNode.condition,
    }),
  );
  return { ...state, nodes, newPods: [], pendingPods: [...state.pendingPods, ...stranded] };
}
