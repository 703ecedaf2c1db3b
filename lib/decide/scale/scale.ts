import type { ClusterConfig } from '../../config/schema.ts';
import { by, groupBy } from '../../model/collections.ts';
import type { Inventory } from '../../model/inventory.ts';
import { type Entry, entryFor, hold } from '../../model/plan.ts';
import { podName } from '../../model/pod.ts';
import { REASONS } from '../../model/reason.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { Board } from '../fit/board.ts';
import { type Decision, entriesOf } from './decision.ts';
import { brakeOf, reviewLaunches } from './launches.ts';
import { machinesOf } from './machines.ts';
import { awaitedFrom, exclusionOf, isPending } from './pending.ts';
import { decidePool } from './pool-decision.ts';
import { resolvePool } from './pools.ts';
import { settle } from './settle.ts';
import { doubtAboutNodes } from './strays.ts';
import { Supply } from './supply.ts';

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

  const unknown = resolved.filter((pool) => 'problem' in pool);
  const rules = new Board([], inventory);
  const waiting = snapshot.pods
    .filter(isPending)
    .map((pod) => ({ pod, action: exclusionOf(pod, rules, scaling, now) ?? awaitedFrom(unknown, pod) }));
  const pending = waiting.filter(({ action }) => !action).map(({ pod }) => pod);

  const brake = brakeOf(
    machines.filter(({ node }) => node.compute === 'ec2'),
    scaling,
  );
  const { growth, nodes } = settle({ machines, supplies, pending, inventory, scaling, now }, brake);
  const doubt = brake ? REASONS[brake.reason] : doubtAboutNodes(machines);

  return {
    cluster: cluster.id,
    unknown,
    pools: supplies.map((supply) => decidePool(supply, { growth, nodes, doubt }, cluster, now)),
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
