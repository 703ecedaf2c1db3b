import type { ClusterState } from '../cluster/cluster-state.ts';
import type { StateChange } from '../cluster/formats/pool-state.ts';
import { findSize, sumWeights } from '../cluster/group.ts';
import type { Offering, ScalablePool } from '../cluster/node-pool.ts';
import { canLaunch, findFloor } from '../cluster/node-pool.ts';
import type { Pod } from '../cluster/pod.ts';
import { summarizePods } from '../cluster/pod.ts';
import { weighNodes } from '../cluster/state-node.ts';
import { toShiftBlocker } from '../cluster/zonal-shifts.ts';
import type { NodePlan } from '../disruption/candidate.ts';
import { does } from '../disruption/candidate.ts';
import type { ConsolidationPlan } from '../disruption/consolidation/plan.ts';
import type { Verdict } from '../disruption/engine.ts';
import { recordSurge } from '../disruption/surge-plan.ts';
import { groupBy, listDistinct, sumBy } from '../primitives/collections.ts';
import { listDueForRelease } from '../provisioning/scale-in-protection.ts';
import type { ScaleUp } from '../provisioning/scale-up.ts';
import { planRebalancing } from '../provisioning/shifted-zones.ts';
import { planUnregistered } from '../provisioning/unregistered.ts';
import { findUpcomingNode } from '../provisioning/upcoming-nodes.ts';
import { addsCapacity } from './action-traits.ts';
import type { Decision, LaunchRequest, ScalingAction } from './actions.ts';
import type { Blocker } from './blocker.ts';
import { hold, markBlocked } from './blocker.ts';
import type { ScalingPlan } from './pools-plan.ts';
import { REASONS } from './reasons.ts';
import type { Sizing } from './size-bounds.ts';

export interface ScalingResults {
  sizing: Sizing;
  scaleUp: ScaleUp;
  consolidation: ConsolidationPlan;
  nodes: NodePlan[];
  crowded: Verdict[];
}

/** One pool's part in what has been decided: its calls, what it has to remember, and its lines in the plan. */
export function planScaling(pool: ScalablePool, results: ScalingResults, cluster: ClusterState): ScalingPlan {
  const { group, scaling } = pool;
  const { launches, blocker, removalBlocker } = scaling;
  const { sizing, scaleUp } = results;
  const { config, now } = cluster;
  const [signals, surge] = [sizing.signals.get(pool), sizing.surges.get(pool)];

  const helped = scaleUp.helped.get(pool) ?? [];
  const added = scaleUp.plan.findSize(pool) - scaling.size;
  const changes = [...launches.actions, ...(added > 0 ? [toScaleUp(pool, added, helped, results)] : [])];
  const size = Math.min(findSize(group), ...changes.flatMap((action) => ('size' in action ? action.size.to : [])));
  const doubt = blocker
    ? hold('never-joined', REASONS[blocker.reason])
    : (cluster.healthGate ?? cluster.listingDoubt ?? removalBlocker);
  const unregistered = planUnregistered(pool, { size, blocker: doubt }, config, now);
  const stranded = results.crowded.flatMap(({ candidate, stranded: pods = [] }) =>
    candidate.terms === surge?.terms ? pods : [],
  );

  const rebalancing = planRebalancing(pool, added > 0, cluster);
  const standings = changes.length > 0 ? changes : explainSize(pool, results, cluster);
  const remarks = (surge?.remarks ?? []).filter(
    ({ type, reason, detail }) =>
      !standings.some((each) => each.type === type && each.reason === reason && each.detail === detail),
  );
  // A turn is waited for by the nodes that it concerns, if there are any.
  const told = ['waiting-for-turn', ...[...remarks, ...standings].map(({ reason }) => reason)];
  const isOwn = ({ node }: NodePlan): boolean =>
    !scaling.hasSiblings || pool.nodes.some((each) => each.node.name === node.name);
  const own = results.nodes.filter((plan) => plan.pool === pool.name && isOwn(plan));
  return {
    pool,
    change: {
      owner: scaling.isIdle ? scaling.state.owner : config.owner,
      learned: scaling.learned,
      joinedUpTo: scaling.joinedUpTo,
      ...launches.change,
      ...unregistered.change,
      ...signals?.change,
      ...rebalancing.change,
      ...(added > 0 && scaleUp.wave && { firstWaveAt: now }),
      ...recordSurge(pool, surge, scaling.size + added, stranded),
      ...recordResizing(pool, { standings, nodes: own, added, size: size + added }, now),
    },
    actions: [
      ...(signals?.lines ?? []),
      ...rebalancing.actions,
      ...standings,
      ...listDistinct([scaleUp.cheaper.get(pool), signals?.minimum, ...remarks]),
      ...(removalBlocker && !told.includes(removalBlocker.reason) ? [removalBlocker] : []),
      ...scaling.remarks,
    ],
    helped,
    unregistered: unregistered.plans,
    unprotect: launches.change.scaleInProtection
      ? undefined
      : listDueForRelease(group, scaling.state.scaleInProtection, now),
  };
}

/** The times that cooldowns and notifications go by. */
function recordResizing(
  { scaling: { state, launches, blocker } }: ScalablePool,
  { standings, nodes, added, size }: { standings: Decision[]; nodes: NodePlan[]; added: number; size: number },
  now: number,
): StateChange {
  const isComing = standings.some(({ reason }) => reason === 'waiting-for-capacity');
  const isScalingUp =
    standings.some(addsCapacity) || ((isComing || blocker !== undefined) && state.scalingUpSince !== undefined);
  const decided = [...standings, ...nodes.flatMap(({ actions }) => actions)].find(
    ({ type }) => type === 'cordon' || type === 'grow' || type === 'withdraw',
  );
  const what = decided?.type === 'cordon' ? 'a node is removed' : `its size goes to ${size}`;
  const graceful = nodes.filter((plan) => plan.class === 'graceful');
  return {
    ...(added > 0 && { scaledUpAt: now, shortSince: launches.change.shortSince ?? now }),
    scalingUpSince: isScalingUp ? (state.scalingUpSince ?? now) : undefined,
    ...(decided && { decided: { at: now, text: `${what}: ${REASONS[decided.reason]}` } }),
    ...(graceful.some((plan) => does(plan, 'uncordon')) && { scaledUpAt: now }),
    ...(graceful.some((plan) => does(plan, 'cordon')) && { scaledDownAt: now }),
  };
}

function toScaleUp(
  pool: ScalablePool,
  added: number,
  helped: Pod[],
  { sizing, scaleUp, consolidation }: ScalingResults,
): ScalingAction {
  const { signals, surges } = sizing;
  const offerings = scaleUp.plan.list(pool);
  const { size: before, min, spare, state, hasSiblings } = pool.scaling;
  const { floor = 0, desired } = signals.get(pool) ?? {};
  const action = {
    type: 'grow',
    group: pool.group.name,
    size: { from: pool.group.desired, to: before + added },
    launches: toRequests(offerings),
    hourly: offerings.some(({ price }) => price === undefined) ? undefined : sumBy(offerings, ({ price = 0 }) => price),
  } as const;
  if (consolidation.replacing?.has(pool)) return { ...action, reason: 'consolidation' };
  const surge = surges.get(pool);
  if (helped.length === 0 && surge && before < surge.size) return { ...action, reason: surge.terms.rules.reason };
  if (helped.length === 0 && before < min && floor <= min)
    return { ...action, reason: 'below-minimum', detail: `of ${(hasSiblings && pool.config?.min) || min}` };
  if (before < floor && (helped.length === 0 || before + added <= floor)) {
    const { size = 0, reason = 'window-closed', detail } = desired ?? {};
    return size < floor
      ? { ...action, reason: state.sleep?.isAsleep ? 'awake' : 'window-closed' }
      : { ...action, reason, detail };
  }
  if (helped.length === 0 && spare > 0) return { ...action, reason: 'spare-nodes', detail: String(spare) };
  return { ...action, reason: 'pods-pending', detail: summarizePods(helped) || undefined };
}

function toRequests(offerings: readonly Offering[]): LaunchRequest[] {
  return [...groupBy(offerings, (offering) => offering)].map(([{ isOwn, instanceType, zone }, { length: count }]) => ({
    instanceType: isOwn ? undefined : instanceType,
    zone,
    count,
  }));
}

/** Why a pool does not scale up. */
function explainSize(pool: ScalablePool, { scaleUp, sizing }: ScalingResults, cluster: ClusterState): Blocker[] {
  const { launches, size, weight, isSized, min, max, sleep, blocker, shifts } = pool.scaling;
  if (sleep && !blocker) return [sleep.blocker];
  if (launches.blocker) return [launches.blocker];
  const starting = pool.nodes.filter(
    (each) => (each.condition === 'starting' && !each.shift) || findUpcomingNode(each, cluster),
  );
  const coming = launches.expected * weight + sumWeights(launches.joining) + weighNodes(starting);
  if (coming > 0) return [hold('waiting-for-capacity', `${coming} of ${size}`)];

  if (!canLaunch(pool) && shifts.length > 0) return shifts.map(toShiftBlocker);

  const limit = scaleUp.plan.findLimit(pool);
  const isWanted = size < findFloor(sizing.bounds, pool) || scaleUp.wanted.has(pool);
  // A roll or a repair waits for its new node for as long as the limit stands.
  if (limit && isWanted) return [markBlocked(hold('at-limit', limit), size < (sizing.surges.get(pool)?.size ?? 0))];
  return isSized ? [hold('size-is-right', `it has ${size}, and may have ${min} to ${max}`)] : [];
}
