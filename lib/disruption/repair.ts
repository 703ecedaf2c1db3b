// When a pool replaces its unhealthy nodes, and when that would only feed the failure.
// https://karpenter.sh/docs/concepts/disruption/#node-auto-repair

import type { ClusterState } from '../cluster/cluster-state.ts';
import { describeCondition } from '../cluster/conditions.ts';
import type { PoolState, Repairs } from '../cluster/formats/pool-state.ts';
import type { ScalablePool } from '../cluster/node-pool.ts';
import { findRemovalReason, type StateNode } from '../cluster/state-node.ts';
import { findShiftTaint } from '../cluster/taints.ts';
import { toShiftBlocker } from '../cluster/zonal-shifts.ts';
import { repairs } from '../config/settings.ts';
import { type Blocker, block, hold, markBlocked } from '../planner/blocker.ts';
import { findLatest, HOUR } from '../primitives/time.ts';
import { DEFAULT_BUDGET } from './budgets.ts';
import type { DisruptionRules } from './candidate.ts';
import { findPoolGate } from './gates.ts';
import { followSize, identifyTarget, listGoing, listStaying, planSurge, type SurgePlan } from './surge.ts';

/** A replacement that stays healthy for this long has shown that the pool launches sound nodes. */
const WATCHED_FOR = 6 * HOUR;

export const REPAIR_RULES: DisruptionRules = {
  reason: 'repair',
  class: 'eventual',
  isExplicit: false,
  heedsWindows: false,
  findWithdrawal: (_view, record, config) =>
    repairs(config) && config.pools.find(({ name }) => name === record.pool)?.repair !== false
      ? undefined
      : hold('node-needed', 'repair has been switched off'),
};

export function isDue({ badCondition }: StateNode, now: number): boolean {
  return badCondition !== undefined && now >= badCondition.dueAt;
}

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
  const earlier = stored.repairHold?.target === history.target && unhealthy.length > 0 ? stored.repairHold : undefined;
  const cause = earlier?.reason === 'repair-failed' ? earlier.cause : findFailure(pool, history, now);
  const failure = cause === undefined ? undefined : block('repair-failed', cause);
  // A replacement that has failed still has to be removed, although it adds to the unhealthy.
  const gate = findShiftGate(cluster) ?? (failure ? undefined : findMassFailure(pool, cluster));
  const blocker = pool.scaling.blocker ?? gate ?? findPoolGate(pool, cluster);

  const wanted = unhealthy.flatMap((stateNode) =>
    stateNode.badCondition && isDue(stateNode, now)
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
  const progress = wanted.length > 0 && hold('repair', `${wanted.length} of ${pool.nodes.length}`);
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
      repairHold: toRepairHold(failure ?? (stop && gate), history, earlier),
    },
    remarks: remark ? [remark] : [],
  };
}

/** Repairs that follow closely on each other are watched as one. A new launch template begins afresh. */
function followRepairs(pool: ScalablePool, isAtWork: boolean, now: number): Repairs {
  const [stored, target] = [pool.scaling.state.repairs, identifyTarget(pool)];
  const newest = findNewestLaunch(pool);
  if (stored?.target !== target) return { target, after: newest, upTo: newest, at: now };
  return isAtWork ? extendRepairs(pool, stored, now) : stored;
}

function extendRepairs(pool: ScalablePool, history: Repairs, now: number): Repairs {
  const { state } = pool.scaling;
  const upTo = Math.max(history.upTo, findNewestLaunch(pool));
  const isOld = now >= history.at + WATCHED_FOR && !state.roll;
  if (isOld) return { ...history, after: upTo, upTo, at: now };
  return upTo > history.upTo ? { ...history, upTo, at: now } : history;
}

function findNewestLaunch({ nodes, scaling: { joining, unregistered } }: ScalablePool): number {
  const launched = [...nodes.map(({ instance }) => instance), ...joining, ...unregistered];
  return findLatest(launched.map((each) => each?.launchedAt)) ?? 0;
}

function isReplacement(instance: { launchedAt: number } | undefined, { after, upTo }: Repairs): boolean {
  return instance !== undefined && instance.launchedAt > after && instance.launchedAt <= upTo;
}

/** A launch that finds no capacity says nothing of the image, and is left to the pool's backoff. */
function findFailure(pool: ScalablePool, history: Repairs, now: number): string | undefined {
  const isRecent = now < history.at + WATCHED_FOR;
  const late = pool.scaling.unregistered.find((instance) => isRecent && isReplacement(instance, history));
  if (late) return `${late.id} did not join`;
  for (const stateNode of listStaying(pool).filter(
    ({ instance, shift }) => isReplacement(instance, history) && !shift,
  )) {
    const { node, startedAt, badCondition, hasFailedToStart, lacks } = stateNode;
    if (hasFailedToStart && isRecent) return `${node.name} ${lacks}`;
    if (badCondition && isDue(stateNode, now) && (badCondition.since ?? now) < startedAt + WATCHED_FOR)
      return `${node.name} is new, and ${describeCondition(badCondition)}`;
  }
  return undefined;
}

/** A zone that fails can make nodes in the others look unhealthy, and leaves no capacity to spare. */
function findShiftGate({ zonalShifts, nodes }: ClusterState): Blocker | undefined {
  const tainted = nodes.find(({ node }) => findShiftTaint(node));
  return (
    zonalShifts.active.map(toShiftBlocker)[0] ??
    (tainted && hold('zonal-shift', `${tainted.node.name} has the taint of one`))
  );
}

/** As in Karpenter, the share is rounded up. So one node may always be unhealthy, and two of five may not. */
function findMassFailure(pool: ScalablePool, { nodes, config }: ClusterState): Blocker | undefined {
  const { maxUnhealthy } = config.repair;
  const judge = (all: StateNode[], place: string): Blocker | undefined => {
    // Those that are being repaired count, or beginning one repair would make way for the next.
    const counted = all.filter(
      (each) => each.node.compute === 'ec2' && (each.condition !== 'leaving' || findRemovalReason(each) === 'repair'),
    );
    const { length } = counted.filter(({ badCondition }) => badCondition);
    const most =
      'nodes' in maxUnhealthy ? maxUnhealthy.nodes : Math.ceil((counted.length * maxUnhealthy.percent) / 100);
    return length > most ? block('too-many-unhealthy', `${length} of ${counted.length} in the ${place}`) : undefined;
  };
  return judge(pool.nodes, 'pool') ?? judge(nodes, 'cluster');
}

/** The first cause is kept, so that a count that changes costs no write. */
function toRepairHold(
  blocker: Blocker | undefined,
  { target }: Repairs,
  earlier: PoolState['repairHold'],
): PoolState['repairHold'] {
  const { reason, detail: cause = '' } = blocker ?? {};
  if (reason !== 'repair-failed' && reason !== 'too-many-unhealthy' && reason !== 'zonal-shift') return undefined;
  return earlier?.reason === reason ? earlier : { reason, cause, target };
}
