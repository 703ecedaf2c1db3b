import { type Pod, someNames } from '../cluster/pod.ts';
import type { ClusterConfig } from '../config/schema.ts';
import type { Batch } from '../disruption/engine.ts';
import { forgetRoll, rollChange } from '../disruption/roll.ts';
import type { Supply } from '../provisioning/next-nodes.ts';
import { dueForRelease } from '../provisioning/scale-in-protection.ts';
import type { Growth } from '../provisioning/scale-up.ts';
import { decideStrays } from '../provisioning/unregistered.ts';
import { type Action, asBlocked, hold } from './plan.ts';
import { does, type NodeDecision, type PoolDecision } from './pool-plan.ts';
import { REASONS } from './reasons.ts';

/** What has been decided for the cluster as a whole. */
export interface Outlook {
  growth: Growth;
  /** Those of scaling down. */
  nodes: NodeDecision[];
  /** Those of every kind of removal. */
  removals: NodeDecision[];
  /** Why no instance is to be removed for lack of a Node. */
  doubt: Action | undefined;
  stranded: Batch['stranded'];
}

/** One pool's part in it: its calls, what it has to remember, and its lines in the plan. */
export function decidePool(
  supply: Supply,
  { growth, nodes, removals, doubt, stranded }: Outlook,
  cluster: ClusterConfig,
  now: number,
): PoolDecision {
  const { pool, launches, rolling, course } = supply;
  const { name, group, state, learned, handsOff, removalBlocker } = pool;
  const helped = growth.helped.get(supply) ?? [];
  const added = growth.order.of(supply);
  const changes = [...launches.actions, ...(added > 0 ? [growing(supply, added, helped)] : [])];
  const size = Math.min(group.desired, ...changes.flatMap((action) => ('size' in action ? action.size.to : [])));
  const unregistered = decideStrays(
    pool.isIdle ? { ...pool, unregistered: [] } : pool,
    { size, objection: handsOff ? hold('never-joined', REASONS[handsOff.reason]) : (doubt ?? removalBlocker) },
    cluster,
    now,
  );
  const anyNode = (type: Action['type']): boolean => nodes.some((node) => node.pool === name && does(node, type));
  const held = (rolling?.cohort && stranded.get(rolling.cohort)) ?? [];
  const standings = changes.length > 0 ? changes : standing(supply, growth);
  const isComing = standings.some(({ reason }) => reason === 'waiting-for-capacity');
  const isGrowing =
    standings.some(({ type, reason }) => type === 'grow' && reason !== 'roll') ||
    ((isComing || handsOff !== undefined) && state.scalingUpSince !== undefined);
  const decided = [...changes, ...removals.filter((node) => node.pool === name).flatMap(({ actions }) => actions)].find(
    ({ type }) => type === 'cordon' || type === 'grow' || type === 'withdraw',
  );
  return {
    name,
    group,
    state,
    change: {
      learned,
      joinedUpTo: pool.joinedUpTo,
      ...launches.change,
      ...unregistered.change,
      ...course?.change,
      ...(rolling ? rollChange(rolling, supply.size, supply.size + added, held, group.zones.length) : forgetRoll(pool)),
      ...(added > 0 && { scaledUpAt: now, shortSince: launches.change.shortSince ?? now }),
      scalingUpSince: isGrowing ? (state.scalingUpSince ?? now) : undefined,
      ...(decided && {
        decided: {
          at: now,
          text: `${decided.type === 'cordon' ? 'a node is removed' : `its size goes to ${size + added}`}: ${REASONS[decided.reason]}`,
        },
      }),
      ...(anyNode('uncordon') && { scaledUpAt: now }),
      ...(anyNode('cordon') && { scaledDownAt: now }),
    },
    actions: [
      ...(course?.lines ?? []),
      ...standings,
      ...(course?.action ? [course.action] : []),
      ...(rolling ? [rolling.remark] : []),
      ...(removalBlocker && !standings.some(({ reason }) => reason === removalBlocker.reason) ? [removalBlocker] : []),
      ...pool.remarks,
    ],
    helped,
    unregistered: unregistered.unregistered,
    unprotect: launches.change.scaleInProtection ? undefined : dueForRelease(group, state.scaleInProtection, now),
  };
}

function growing({ pool, size: before, rolling, course }: Supply, added: number, helped: Pod[]): Action {
  const { group, min, spare } = pool;
  const action = { type: 'grow', group: group.name, size: { from: group.desired, to: before + added } } as const;
  if (helped.length === 0 && before < (rolling?.size ?? 0)) return { ...action, reason: 'roll' };
  if (helped.length === 0 && before < min && (course?.floor ?? 0) <= min)
    return { ...action, reason: 'below-minimum', detail: `of ${min}` };
  if (course && before < course.floor && (helped.length === 0 || before + added <= course.floor)) {
    const { size = 0, reason = 'window-closed', detail } = course.desired ?? {};
    return size < course.floor ? { ...action, reason: 'window-closed' } : { ...action, reason, detail };
  }
  if (helped.length === 0 && spare > 0) return { ...action, reason: 'spare-nodes', detail: String(spare) };
  return { ...action, reason: 'pods-pending', detail: someNames(helped) || undefined };
}

/** Why a pool does not grow. */
function standing(supply: Supply, growth: Growth): Action[] {
  const { pool, launches, size } = supply;
  if (launches.obstacle) return [launches.obstacle];
  const starting = pool.stateNodes.filter(({ condition }) => condition === 'starting').length;
  const coming = launches.expected + pool.joining.length + starting;
  if (coming > 0) return [hold('waiting-for-capacity', `${coming} of ${size}`)];
  const limit = growth.order.limitOn(supply);
  const isWanted = size < supply.floor || growth.wanted.has(supply);
  // A roll waits for its new node for as long as the limit stands.
  if (limit && isWanted) return [asBlocked(hold('at-limit', limit), size < (supply.rolling?.size ?? 0))];
  return pool.isSized ? [hold('size-is-right', `it has ${size}, and may have ${pool.min} to ${pool.max}`)] : [];
}
