import type { ClusterConfig } from '../../config/schema.ts';
import { by, groupBy } from '../../model/collections.ts';
import type { Inventory } from '../../model/inventory.ts';
import { type Action, type Entry, entryFor, hold } from '../../model/plan.ts';
import { type Pod, podName } from '../../model/pod.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { Board } from '../fit/board.ts';
import { type Decision, entriesOf, type NodeDecision, type PoolDecision } from './decision.ts';
import type { Growth } from './growth.ts';
import { brakeOf, reviewLaunches } from './launches.ts';
import { machinesOf } from './machines.ts';
import { exclusionOf, isPending } from './pending.ts';
import { resolvePool } from './pools.ts';
import { settle } from './settle.ts';
import { dueForRelease } from './shield.ts';
import { decideStrays } from './strays.ts';
import { Supply } from './supply.ts';

const NAMED_PODS = 3;

/** What a pass would do about sizes, as the lines of a plan. */
export function previewScaling(snapshot: Snapshot, cluster: ClusterConfig, now: number): Entry[] {
  if (!cluster.scaling.enabled) return [];
  if (!snapshot.inventory) return [entryFor({ cluster: cluster.id }, hold('not-in-snapshot'), 'blocked')];
  const decision = decideScaling(snapshot, snapshot.inventory, cluster, now);
  return entriesOf(decision, cluster.mode === 'observe' ? 'observed' : 'planned');
}

export function decideScaling(snapshot: Snapshot, inventory: Inventory, cluster: ClusterConfig, now: number): Decision {
  const { scaling } = cluster;
  const machines = machinesOf(snapshot, inventory, scaling, now).sort(by(({ node }) => node.name));
  const byGroup = groupBy(machines, ({ group }) => group?.name ?? '');
  const resolved = inventory.pools
    .toSorted(by(({ name }) => name))
    .map((facts) =>
      resolvePool(facts, byGroup.get(facts.group ?? facts.name) ?? [], { snapshot, inventory, cluster }, now),
    );
  const supplies = resolved.flatMap((pool) =>
    'problem' in pool ? [] : new Supply(pool, reviewLaunches(pool, machines, scaling, now), inventory.daemons),
  );

  const rules = new Board([], inventory);
  const waiting = snapshot.pods
    .filter(isPending)
    .map((pod) => ({ pod, action: exclusionOf(pod, rules, scaling, now) }));
  const pending = waiting.filter(({ action }) => !action).map(({ pod }) => pod);

  const brake = brakeOf(
    machines.filter(({ node }) => node.compute === 'ec2'),
    scaling,
  );
  const { growth, nodes } = settle({ machines, supplies, pending, inventory, scaling, now }, brake);

  return {
    cluster: cluster.id,
    unknown: resolved.filter((pool) => 'problem' in pool),
    pools: supplies.map((supply) => decidePool(supply, { growth, nodes, brake }, cluster, now)),
    nodes: nodes.sort(
      by(
        ({ pool = '' }) => pool,
        ({ node }) => node.name,
      ),
    ),
    pods: [...waiting.flatMap(({ pod, action }) => (action ? [{ pod, action }] : [])), ...growth.unhelped].sort(
      by(({ pod }) => podName(pod)),
    ),
  };
}

interface Outlook {
  growth: Growth;
  nodes: NodeDecision[];
  brake: Action | undefined;
}

function decidePool(supply: Supply, outlook: Outlook, cluster: ClusterConfig, now: number): PoolDecision {
  const { pool, launches } = supply;
  const { name, group, state, learned } = pool;
  const helped = outlook.growth.helped.get(supply) ?? [];
  const added = outlook.growth.order.of(supply);
  const changes = [...launches.actions, ...(added > 0 ? [growing(supply, added, helped)] : [])];
  const strays = decideStrays(pool, cluster, !pool.handsOff && !outlook.brake, now);
  const does = (wanted: Action['type']): boolean =>
    outlook.nodes.some((node) => node.pool === name && node.actions.some(({ type }) => type === wanted));
  return {
    name,
    group,
    state,
    change: {
      learned,
      ...launches.change,
      ...strays.change,
      ...(added > 0 && { grewAt: now, shortSince: launches.change.shortSince ?? now }),
      ...(does('uncordon') && { grewAt: now }),
      ...(does('cordon') && { shrankAt: now }),
    },
    actions: [...(changes.length > 0 ? changes : [standing(supply, outlook)]), ...pool.remarks],
    helped,
    strays: strays.strays,
    unshield: launches.change.shield ? undefined : dueForRelease(group, state.shield, now),
  };
}

function growing({ pool, size: before }: Supply, added: number, helped: Pod[]): Action {
  const { group, min, spare } = pool;
  const action = { type: 'grow', group: group.name, size: { from: group.desired, to: before + added } } as const;
  if (helped.length === 0 && before < min) return { ...action, reason: 'below-minimum', detail: `of ${min}` };
  if (helped.length === 0 && spare > 0) return { ...action, reason: 'spare-nodes', detail: String(spare) };
  const names = helped.map(podName).sort().slice(0, NAMED_PODS).join(', ');
  const more = helped.length > NAMED_PODS ? ` and ${helped.length - NAMED_PODS} more` : '';
  return { ...action, reason: 'pods-pending', detail: `${names}${more}` || undefined };
}

/** Why a pool does not grow. */
function standing(supply: Supply, { growth }: Outlook): Action {
  const { pool, launches, size } = supply;
  if (launches.obstacle) return launches.obstacle;
  const starting = pool.machines.filter(({ condition }) => condition === 'starting').length;
  const coming = launches.expected + pool.joining.length + starting;
  if (coming > 0) return hold('waiting-for-capacity', `${coming} of ${size}`);
  const limit = growth.order.limitOn(supply);
  const isWanted = size < supply.floor || growth.wanted.has(supply);
  return limit && isWanted
    ? hold('at-limit', limit)
    : hold('size-is-right', `it has ${size}, and may have ${pool.min} to ${pool.max}`);
}
