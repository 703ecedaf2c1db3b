import { type Scene, sizeAfterRemovals } from '../cluster/cluster-state.ts';
import { removalReasonOf } from '../cluster/formats/drain-record.ts';
import type { StateChange } from '../cluster/formats/pool-state.ts';
import type { Pod } from '../cluster/pod.ts';
import type { ClusterConfig, Steering } from '../config/schema.ts';
import type { Cohort } from '../disruption/method.ts';
import { type Action, hold } from '../planner/plan.ts';
import { couldTake } from '../provisioning/expansion-context.ts';
import type { Supply } from '../provisioning/next-nodes.ts';
import type { Pool } from '../provisioning/pool-scaling.ts';
import type { SchedulingSimulator } from '../scheduling/simulator.ts';
import { hasOnlyCeilings } from './ceiling.ts';
import { collectRecommendations } from './recommendation.ts';
import { type DesiredSize, recommend } from './recommender.ts';
import { decideSleep } from './sleep.ts';
import { reservedOpinions } from './sources/reserved.ts';

/** What signals make of a pool. They set the floor that pending pods add to, and a ceiling that nothing passes. */
export interface Course {
  floor: number;
  desired: DesiredSize | undefined;
  /** The nodes that are drained to get under a ceiling. */
  cohort: Cohort | undefined;
  /** A change to the group's own minimum. */
  action: Action | undefined;
  lines: Action[];
  change: StateChange;
}

export function steerPool(
  supply: Supply,
  scene: Scene,
  waiting: Pod[],
  rules: SchedulingSimulator,
  cluster: ClusterConfig,
): Course {
  const { pool } = supply;
  const { steering, awake, handsOff } = pool;
  const current = sizeAfterRemovals(scene, supply);
  const desired = steering && recommendFor(supply, steering, current, scene, waiting, rules);
  const isPreview = steering?.mode === 'observe';
  const { action, sleep } = decideSleep(pool, cluster.owner);
  const cap = isPreview ? undefined : desired?.ceiling;
  return {
    floor: Math.min(pool.max, Math.max(isPreview ? 0 : (desired?.size ?? 0), awake?.desired ?? 0)),
    desired: isPreview ? undefined : desired,
    cohort: cap === undefined || handsOff ? undefined : excessOf(pool, current, action, scene.now),
    action,
    lines: desired ? [...desired.lines, ...verdictOn(desired, current, isPreview)] : [],
    change: { signals: desired?.history, sleep },
  };
}

function recommendFor(
  supply: Supply,
  steering: Steering,
  current: number,
  scene: Scene,
  waiting: Pod[],
  rules: SchedulingSimulator,
): DesiredSize {
  const { stateNodes, bounds, state, isSized } = supply.pool;
  const { supplies, scalingData, now } = scene;
  const observed = stateNodes.filter(({ condition }) => condition === 'usable').length;
  const extent = { size: current, observed, tolerance: steering.behavior.tolerance };
  const rivals = supplies.filter((other) => other !== supply && (other.pool.isSized || other.pool.steering));
  const isOursAlone = (pod: Pod): boolean =>
    couldTake(rules, supply, pod) && !rivals.some((other) => couldTake(rules, other, pod));
  const recommendations = (steering.signals ?? []).flatMap((signal) =>
    signal.reserved
      ? reservedOpinions(signal.reserved, supply, waiting.filter(isOursAlone), extent)
      : collectRecommendations(signal, scalingData.readings ?? [], extent, now),
  );
  // With nothing that would ever grow it again, it is not shrunk either.
  const resting = !isSized && hasOnlyCeilings(steering) ? current : bounds.min;
  return recommend(recommendations, { current, ...bounds, resting, history: state.signals }, steering, now);
}

function verdictOn({ size, reason, detail }: DesiredSize, current: number, isPreview: boolean): Action[] {
  if (isPreview && size !== current) return [{ type: 'recommend', reason, detail, size: { from: current, to: size } }];
  // Growth, or what stands in its way, has a line of its own.
  if (size > current) return [];
  return [hold(reason, [`it keeps at least ${size}`, detail].filter(Boolean).join(', as '))];
}

function excessOf(pool: Pool, current: number, action: Action | undefined, now: number): Cohort | undefined {
  const { name, stateNodes, budget, group, max } = pool;
  const floor = Math.max(max, action?.type === 'lower-minimum' ? action.min : group.min);
  const going = stateNodes.filter(({ record }) => removalReasonOf(record) === 'ceiling');
  if (current < floor) return undefined;
  // Instances that are still to come may never, so no node goes for them.
  const surplus = Math.min(current, stateNodes.filter(({ condition }) => condition !== 'leaving').length) - floor;
  return {
    reason: 'ceiling',
    pool: name,
    members: new Map((surplus > 0 ? stateNodes : going).map((stateNode) => [stateNode, `it is to have ${floor}`])),
    size: stateNodes.length,
    budget,
    floor,
    surplus,
    wait: undefined,
    isMarked: floor === 0,
    needsRoom: false,
    buysRoom: false,
    since: now,
  };
}
