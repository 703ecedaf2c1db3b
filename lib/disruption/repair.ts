// How a pool replaces its unhealthy nodes.
// https://karpenter.sh/docs/concepts/disruption/#node-auto-repair

import type { ClusterState } from '../cluster/cluster-state.ts';
import { describeCondition } from '../cluster/conditions.ts';
import type { ScalablePool } from '../cluster/node-pool.ts';
import { isDueForRepair, type StateNode } from '../cluster/state-node.ts';
import { findListedPool, repairs } from '../config/settings.ts';
import { block, hold, markBlocked } from '../planner/blocker.ts';
import { DEFAULT_BUDGET } from './budgets.ts';
import type { DisruptionRules } from './candidate.ts';
import { findPoolGate } from './gates.ts';
import { extendRepairs, findRepairHold, followRepairs, isReplacement } from './repair-hold.ts';
import { followSize, listGoing, listStaying, planSurge } from './surge.ts';
import type { SurgePlan } from './surge-plan.ts';

export const REPAIR_RULES: DisruptionRules = {
  reason: 'repair',
  class: 'eventual',
  isExplicit: false,
  heedsWindows: false,
  findWithdrawal: (_view, record, config) =>
    repairs(config) && findListedPool(config, record.pool)?.repair !== false
      ? undefined
      : hold('node-needed', 'repair has been switched off'),
};

/** Undefined for a pool that has nothing to repair. */
export function planRepair(pool: ScalablePool, cluster: ClusterState): SurgePlan | undefined {
  const { isRepaired, state: stored, launches, scaleDown } = pool.scaling;
  const { now } = cluster;
  const [staying, going] = [listStaying(pool), listGoing(pool, REPAIR_RULES)];
  const unhealthy = [...staying, ...going].filter(({ badCondition }) => badCondition);
  const isAtWork = stored.roll?.isRepair === true || going.length > 0;
  if (!isRepaired || !(isAtWork || unhealthy.length > 0)) return undefined;

  const history = followRepairs(pool, isAtWork, now);
  const isNew = ({ instance }: StateNode): boolean => isReplacement(instance, history);
  const { gate, failure, stored: repairHold } = findRepairHold(pool, history, cluster);
  const blocker = pool.scaling.blocker ?? gate ?? findPoolGate(pool, cluster);

  const wanted = unhealthy.flatMap((stateNode) =>
    stateNode.badCondition && isDueForRepair(stateNode, now)
      ? { stateNode, method: 'repair', cause: describeCondition(stateNode.badCondition) }
      : [],
  );
  // Where pools scale down, a healthy node too many goes when it is unneeded, and stays if pods have come to need it.
  const failed = staying.filter((each) => isNew(each) && (each.badCondition || each.hasFailedToStart));
  const healthy = scaleDown.enabled ? undefined : staying.filter(({ badCondition }) => !badCondition);
  const plan = planSurge(
    pool,
    {
      rules: REPAIR_RULES,
      state: { ...followSize(pool, now), isRepair: stored.roll ? stored.roll.isRepair : true },
      wanted,
      maxUnavailable: pool.config?.budget ?? DEFAULT_BUDGET,
      blocker,
      hasFailed: failure !== undefined,
      surplus: stored.roll?.isRepair ? (failed.length > 0 ? failed : healthy) : undefined,
      isNew,
      detaches: true,
    },
    cluster,
  );

  const stop = failure ?? (wanted.length > 0 ? blocker : undefined);
  // A node that stays is told why, by `stop` or by the engine.
  const held = plan.replaced.length > 0 ? [] : wanted.filter(({ stateNode }) => !going.includes(stateNode));
  const shortage = plan.isReplacing && launches.blocker && block('waiting-for-replacement', launches.blocker.detail);
  const progress = plan.isReplacing && hold('repair', `${wanted.length} of ${pool.nodes.length}`);
  const remark = stop ?? (shortage || progress);
  return {
    ...plan,
    replaced: [
      ...plan.replaced,
      // The pool's own line is the one that raises the alarm.
      ...held.map((named) => ({ ...named, terms: plan.terms, blocker: stop && markBlocked(stop, false) })),
    ],
    change: {
      ...((isAtWork || plan.isReplacing) && { repairs: extendRepairs(pool, history, now) }),
      repairHold: stop && repairHold,
    },
    remarks: remark ? [remark] : [],
  };
}
