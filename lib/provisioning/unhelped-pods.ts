import type { Pod } from '../cluster/pod.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { type Action, hold } from '../planner/plan.ts';
import { REASONS } from '../planner/reasons.ts';
import { groupBy, remember } from '../primitives/collections.ts';
import { MINUTE } from '../primitives/time.ts';
import { hasDisappointed, type Market } from './expansion-context.ts';
import type { Supply } from './next-nodes.ts';
import type { Order } from './scale-up-plan.ts';

/** Says, pool by pool, why none grows for each of the pods. */
export function explainAll(
  market: Market,
  supplies: Supply[],
  order: Order,
  pods: Pod[],
): { pod: Pod; action: Action }[] {
  const explained = new Map<string, Action>();
  return pods.map((pod) => {
    const kind = JSON.stringify([pod.namespace, pod.labels, pod.requirements, pod.volumeClaims]);
    const { reason, detail } = remember(explained, kind, () => explain(market, supplies, order, pod));
    return { pod, action: hold(reason, detail, pod) };
  });
}

function explain(market: Market, supplies: Supply[], order: Order, pod: Pod): Action {
  const verdicts = supplies.map((supply) => {
    const refusal = refusalOf(market, supply, pod);
    return { pool: supply.pool.name, fits: !refusal, why: refusal ?? obstacleOf(market, supply, order, pod) };
  });
  const fitting = verdicts.filter(({ fits }) => fits);
  const sentences = [...groupBy(fitting.length > 0 ? fitting : verdicts, ({ why }) => why)].map(
    ([why, alike]) => `${alike.map(({ pool }) => pool).join(', ')}: ${why}`,
  );
  const detail = sentences.join('; ') || 'there is no pool that can be sized';
  return hold(fitting.length > 0 ? 'pools-cannot-grow' : 'no-pool-fits', detail, pod);
}

function refusalOf({ simulator }: Market, supply: Supply, pod: Pod): string | undefined {
  const refusals = supply.zones.map((zone) =>
    simulator.fork(() => simulator.refusal(pod, supply.addIn(simulator, zone, supply.pool.name))),
  );
  return refusals.includes(undefined) ? undefined : refusals[0];
}

function obstacleOf(market: Market, supply: Supply, order: Order, pod: Pod): string {
  const { obstacle } = supply.launches;
  if (obstacle) return REASONS[obstacle.reason];
  if (hasDisappointed(market, supply, pod)) return 'its last node was of no use to the pod';
  return order.limitOn(supply) ?? 'its next nodes would not come up in a zone that suits the pod';
}

/** The scheduler tries a pod again within minutes, so after that it must know of something that we do not. */
export function explainSeated(pod: Pod, stateNode: StateNode | undefined, now: number): Action {
  const isOverdue = now >= Math.max(pod.unschedulableSince ?? now, stateNode?.node.kubeletSince ?? now) + 5 * MINUTE;
  return hold(isOverdue ? 'pod-not-scheduled' : 'pod-fits', stateNode?.node.name, pod);
}
