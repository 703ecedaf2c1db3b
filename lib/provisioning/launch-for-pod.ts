import type { Offering, ScalablePool } from '../cluster/node-pool.ts';
import type { Pod } from '../cluster/pod.ts';
import { measureSize } from '../cluster/resources.ts';
import type { PoolOffering } from '../packing/node-options.ts';
import { compareBy, groupBy } from '../primitives/collections.ts';
import type { NodeInfo } from '../scheduling/node-info.ts';
import { GLANCE } from '../scheduling/search-budget.ts';
import type { SchedulingSimulator } from '../scheduling/simulator.ts';
import { addNewNode, picksZones } from './next-nodes.ts';
import { suitsOffering } from './pool-fit.ts';
import type { ScaleUpPlan } from './scale-up-plan.ts';

/** The most nodes that one pod may cost in each zone that it cannot use. */
const MAX_DETOURS = 4;

export interface AddedNode {
  nodeInfo: NodeInfo;
  price: number | undefined;
}

/** Adds to the plan and the simulation what it takes for the pod to have a place in the pool. `followers` more pods are waiting. */
export function launchForPod(
  simulator: SchedulingSimulator,
  plan: ScaleUpPlan,
  pool: ScalablePool,
  pod: Pod,
  followers: number,
): AddedNode[] | undefined {
  simulator.spend(pool.offerings.length * GLANCE);
  const most = simulator.findPeers(pod)?.keepsApartByHost ? 1 : 1 + followers;
  const suitable = pool.offerings
    .filter((each) => each.isAvailable && suitsOffering(simulator, each, pod) && !plan.findLimit(pool, each))
    .map((offering) => ({ offering, cost: measureCostPerPod(offering, pod, most) }))
    .sort(
      compareBy(
        ({ offering }) => plan.countInZone(pool, offering.zone),
        ({ cost }) => cost,
      ),
    )
    .map(({ offering }) => offering);
  // The best of each zone, where the pool can be told one.
  for (const [offering] of groupBy(suitable, ({ zone }) => picksZones(pool) && zone).values()) {
    const nodes = offering && simulator.fork(() => launchUntilFit(simulator, { pool, offering }, pod, plan), Boolean);
    if (nodes) return nodes;
  }
  return undefined;
}

/** If the node were filled with at most so many of its like. */
function measureCostPerPod({ price, capacity, room }: Offering, { requirements }: Pod, most: number): number {
  const counts = Object.entries(requirements.requests).map(([name, amount]) =>
    amount > 0 ? Math.floor((room[name] ?? 0) / amount) : most,
  );
  return (price ?? measureSize(capacity)) / Math.min(most, ...counts);
}

/** A group that keeps its zones even reaches the one that a pod needs only by launching in the others first. */
function launchUntilFit(
  simulator: SchedulingSimulator,
  { pool, offering: wanted }: PoolOffering,
  pod: Pod,
  plan: ScaleUpPlan,
): AddedNode[] | undefined {
  const { zones, launches } = pool.scaling;
  const most = picksZones(pool) ? 1 : (zones.length - 1) * MAX_DETOURS + 1;
  const nodes: AddedNode[] = [];
  while (nodes.length < most) {
    const name = `${pool.group.name} #${launches.expected + plan.count(pool)}`;
    const offering = plan.launch(pool, wanted);
    if (!offering) break;
    const nodeInfo = addNewNode(simulator, offering, name);
    nodes.push({ nodeInfo, price: offering.price });
    if (simulator.findRefusal(pod, nodeInfo) === undefined) {
      simulator.place(pod, nodeInfo);
      return nodes;
    }
  }
  for (const _ of nodes) plan.undo(pool);
  return undefined;
}
