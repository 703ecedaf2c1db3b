import type { Cluster } from '../../sandbox/cluster.ts';
import type { Machine } from '../../sandbox/machines.ts';
import { getInstanceType } from './instance-types.ts';
import { toQuantities } from './replica-sets.ts';

/** The scheduler spreads pods over nodes that come together, and fills each of those that come one by one. */
export const ARRIVALS = ['together', 'one-by-one'] as const;
export type Arrival = (typeof ARRIVALS)[number];

const NOT_READY = { key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' };

/** Like real Nodes, they register with a taint that only daemons tolerate, and lose it once those run. */
export async function joinNodes(
  { machines, admin }: Cluster,
  joining: Machine[],
  arrival: Arrival,
  awaitScheduler: () => Promise<unknown>,
) {
  for (const machine of joining) {
    const { allocatable, maxPods } = getInstanceType(machine.type);
    const resources = { ...toQuantities(allocatable), pods: String(maxPods) };
    await machines.join(machine, { resources, taints: [NOT_READY] });
  }
  // Names are random, so their order favours no order of launching.
  const names = joining.map(({ node }) => node).sort();
  for (const wave of arrival === 'together' ? [names] : names.map((name) => [name])) {
    await awaitScheduler();
    await Promise.all(wave.map((name) => admin.patch(`/api/v1/nodes/${name}`, { spec: { taints: null } })));
  }
}
