import type { BlockedPod } from '../cluster/cluster-state.ts';
import type { Offering, ScalablePool } from '../cluster/node-pool.ts';
import type { Pod } from '../cluster/pod.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { findShift } from '../cluster/zonal-shifts.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import type { Reason } from '../planner/reasons.ts';
import { REASONS } from '../planner/reasons.ts';
import { groupBy, remember } from '../primitives/collections.ts';
import { formatSome } from '../primitives/format.ts';
import { MINUTE } from '../primitives/time.ts';
import { findMismatch } from '../scheduling/filters.ts';
import { describeShortage } from '../scheduling/node-info.ts';
import type { ExpansionContext } from './pool-fit.ts';
import { suitsOffering, wasOfNoUse } from './pool-fit.ts';
import type { ScaleUpPlan } from './scale-up-plan.ts';

const NAMED_POOLS = 10;

/** The reasons for which a pod goes on waiting until someone sees to it. */
export const UNMET: ReadonlySet<Reason> = new Set([
  'no-pool-fits',
  'pools-cannot-grow',
  'pod-not-modelled',
  'pod-not-scheduled',
]);

/** Says, pool by pool, why none scales up for each of the pods. */
export function explainUnplaced(
  context: ExpansionContext,
  pools: ScalablePool[],
  plan: ScaleUpPlan,
  pods: Pod[],
): BlockedPod[] {
  const explained = new Map<object, Blocker>();
  return pods.map((pod) => {
    const kind = context.simulator.findEquivalents(pod);
    const { reason, detail } = remember(explained, kind, () => explainPod(context, pools, plan, pod));
    return { pod, blocker: hold(reason, detail, pod) };
  });
}

/** The scheduler tries a pod again within minutes, so after that it must know of something that we do not. */
export function explainPlaced(pod: Pod, stateNode: StateNode | undefined, now: number): Blocker {
  const isOverdue = now >= Math.max(pod.unschedulableSince ?? now, stateNode?.node.kubeletSince ?? now) + 5 * MINUTE;
  return hold(isOverdue ? 'pod-not-scheduled' : 'pod-fits', stateNode?.node.name, pod);
}

function explainPod(context: ExpansionContext, pools: ScalablePool[], plan: ScaleUpPlan, pod: Pod): Blocker {
  const verdicts = pools.map((pool) => {
    const shift = findNeededShift(context, pool, pod);
    const refusal = shift ? undefined : findRefusal(context, pool, pod);
    return {
      name: pool.scaling.hasSiblings ? pool.id.name : pool.name,
      fits: !refusal,
      why: refusal ?? shift ?? explainNoLaunch(context, pool, plan, pod),
    };
  });
  const fitting = verdicts.filter(({ fits }) => fits);
  const sentences = [...groupBy(fitting.length > 0 ? fitting : verdicts, ({ why }) => why)].map(([why, alike]) => {
    const names = alike.map(({ name }) => name);
    return `${formatSome(names, NAMED_POOLS)}: ${why}`;
  });
  const detail = sentences.join('; ') || 'there is no pool that can be sized';
  return hold(fitting.length > 0 ? 'pools-cannot-grow' : 'no-pool-fits', detail, pod);
}

/** Says so if the pool would take the pod only in a zone that is shifted away. */
function findNeededShift(
  { simulator, listFitting }: ExpansionContext,
  pool: ScalablePool,
  pod: Pod,
): string | undefined {
  const { offerings, scaling } = pool;
  const suits = (offering: Offering): boolean =>
    findShift(scaling.shifts, offering.zone) !== undefined &&
    suitsOffering(simulator, { ...offering, sample: { ...offering.sample, unschedulable: false } }, pod);
  const needed = listFitting(pod).has(pool) ? undefined : offerings.find(suits);
  return needed && `${needed.zone} is shifted away`;
}

function findRefusal({ simulator, listFitting }: ExpansionContext, pool: ScalablePool, pod: Pod): string | undefined {
  const { offerings, scaling } = pool;
  // Most refusals need no simulation.
  const sample = listFitting(pod).has(pool) ? undefined : offerings[0]?.sample;
  const plain =
    sample && (findMismatch(pod.requirements, sample) ?? describeShortage(pod.requirements.requests, scaling.room));
  if (plain) return plain;
  const refusals = offerings.map(({ sample: node, daemons }) =>
    simulator.fork(() => simulator.findRefusal(pod, simulator.add(node, daemons, { open: true }))),
  );
  return refusals.includes(undefined) ? undefined : refusals[0];
}

function explainNoLaunch(context: ExpansionContext, pool: ScalablePool, plan: ScaleUpPlan, pod: Pod): string {
  const { blocker } = pool.scaling.launches;
  if (blocker) return REASONS[blocker.reason];
  if (wasOfNoUse(context, pool, pod)) return 'its last node was of no use to the pod';
  return plan.findLimit(pool) ?? 'its next nodes would not come up in a zone that suits the pod';
}
