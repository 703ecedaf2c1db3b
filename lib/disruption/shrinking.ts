import { type Scene, supplyOf } from '../cluster/cluster-state.ts';
import { removalReasonOf } from '../cluster/formats/drain-record.ts';
import { isPresent, type Pod } from '../cluster/pod.ts';
import type { PodDisruptionBudget } from '../cluster/scaling-data.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { isMarkedUnneeded, unneededSince } from '../cluster/taints.ts';
import { withRemoval } from '../drain/removal.ts';
import { blankRecord } from '../interruption/intake.ts';
import { type Action, hold } from '../planner/plan.ts';
import type { NodeDecision } from '../planner/pool-plan.ts';
import { isAhead, isoTime, latest } from '../primitives/time.ts';
import { Counts } from '../scheduling/domains.ts';
import { type BudgetFinder, budgetFinder } from './scale-down-blockers.ts';
import { type Candidate, findUnneeded } from './unneeded.ts';
import { ZoneBalance } from './zones.ts';

export interface Conditions {
  /** The pending pods that have a place on a node that is there, by its name. */
  awaited: Map<string, Pod[]>;
  brake: Action | undefined;
  /** This pass adds nodes, or takes some back. */
  grows: boolean;
}

/** Marks the nodes that the cluster can do without, and begins to remove those that have been so for long enough. */
export function decideShrinking(scene: Scene, { awaited, brake, grows }: Conditions): NodeDecision[] {
  const { stateNodes, scalingData, now } = scene;
  const budgetsOf = budgetFinder(scalingData.podDisruptionBudgets);
  const candidates = findUnneeded(scene, awaited, budgetsOf);
  const pause = brake ?? cooldownOf(scene, grows);
  const takeTurn = turnsIn(scene, budgetsOf);

  const decide = ({ stateNode, supply, ripeAt, blocker }: Candidate): NodeDecision => {
    const { node, instance, record, pods } = stateNode;
    const about = { node, pool: supply.pool.name };
    if (blocker) return { ...about, actions: [...unmarking(stateNode), blocker] };
    const wait =
      now < ripeAt
        ? hold('waiting-for-time', `until ${isoTime(ripeAt)}`)
        : (pause ?? supply.pool.removalBlocker ?? takeTurn(stateNode));
    if (wait || !instance) {
      const mark: Action[] =
        unneededSince(node, now) === undefined ? [{ type: 'mark-unneeded', reason: 'node-unneeded' }] : [];
      return { ...about, actions: [...mark, ...(wait ? [wait] : [])] };
    }
    const { min, scaleDown } = supply.pool;
    const before = { ...(record ?? blankRecord(instance, about.pool, now)), group: supply.pool.group.name };
    return {
      ...about,
      actions: [{ type: 'cordon', reason: 'scale-down' }],
      record: withRemoval(
        before,
        pods.filter(isPresent),
        { reason: 'scale-down', floor: min, patience: scaleDown.evictionTimeout },
        now,
      ),
    };
  };

  const considered = new Set(candidates.map(({ stateNode }) => stateNode));
  const others = stateNodes
    .filter((stateNode) => !considered.has(stateNode) && isMarkedUnneeded(stateNode.node))
    .map((stateNode) => ({
      node: stateNode.node,
      pool: supplyOf(scene, stateNode)?.pool.name,
      actions: unmarking(stateNode),
    }));
  return [...candidates.map(decide), ...others];
}

function unmarking({ node }: StateNode): Action[] {
  return isMarkedUnneeded(node) ? [{ type: 'mark-needed', reason: 'node-needed' }] : [];
}

/** As in Cluster Autoscaler, a change in one pool rests them all. */
function cooldownOf({ supplies, scaling: { scaleDown }, now }: Scene, grows: boolean): Action | undefined {
  // A wrong time in one pool's state must not rest them all for good.
  const after = (moment: number | undefined, delay: number): number | undefined =>
    moment && !isAhead(moment, now) ? moment + delay : undefined;
  const until = latest([
    grows ? now + scaleDown.delayAfterScaleUp : undefined,
    ...supplies.flatMap(({ pool: { state } }) => [
      after(state.scaledUpAt, scaleDown.delayAfterScaleUp),
      after(state.scaledDownAt, scaleDown.delayAfterScaleDown),
      after(state.undoneAt, scaleDown.delayAfterFailure),
    ]),
  ]);
  return until !== undefined && now < until ? hold('waiting-for-cooldown', `until ${isoTime(until)}`) : undefined;
}

/** Lets nodes go while there is room among the removals under way, and says why not otherwise. */
function turnsIn(scene: Scene, budgetsOf: BudgetFinder): (stateNode: StateNode) => Action | undefined {
  const {
    stateNodes,
    scaling: { scaleDown },
  } = scene;
  const zones = new ZoneBalance(scene);
  const going: StateNode[] = [];
  const promised = new Counts<PodDisruptionBudget>();
  const budgetsOn = ({ pods }: StateNode): PodDisruptionBudget[] => pods.filter(isPresent).flatMap(budgetsOf);
  const isOccupied = ({ pods }: StateNode): boolean => pods.some(isPresent);
  const admit = (stateNode: StateNode): undefined => {
    going.push(stateNode);
    for (const budget of budgetsOn(stateNode)) promised.change(budget, 1);
  };
  stateNodes
    .filter(({ record }) => removalReasonOf(record) === 'scale-down' && !record?.removal?.accepted)
    .forEach(admit);

  return (stateNode) => {
    if (going.length >= scaleDown.maxNodes) return hold('waiting-for-turn', `${scaleDown.maxNodes} at a time`);
    if (isOccupied(stateNode) && going.filter(isOccupied).length >= scaleDown.maxDrains) {
      return hold('waiting-for-turn', `${scaleDown.maxDrains} with pods at a time`);
    }
    const shared = budgetsOn(stateNode).find((budget) => promised.of(budget) >= budget.allowed);
    if (shared) return hold('waiting-for-turn', `they use up the budget ${shared.namespace}/${shared.name}`);
    if (zones.findBlocker(stateNode)) return hold('waiting-for-turn', 'the zones are to stay even');
    zones.take(stateNode);
    return admit(stateNode);
  };
}
