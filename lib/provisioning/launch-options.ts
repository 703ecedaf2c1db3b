import type { NodeOption, PoolOffering } from '../packing/node-options.ts';
import { compareBy } from '../primitives/collections.ts';
import type { ScaleUpPlan } from './scale-up-plan.ts';

/** Some new nodes, and a plan that has them. */
export interface NodeSet {
  nodes: NodeOption[];
  launches: PoolOffering[];
  plan: ScaleUpPlan;
}

/** Adds a node to the plan, in the smallest pool and the emptiest zone that offer it and may have it. */
export function launchOption(plan: ScaleUpPlan, { sources }: NodeOption): PoolOffering | undefined {
  const smallestFirst = compareBy<PoolOffering>(
    ({ pool }) => plan.countInPool(pool),
    ({ pool, offering }) => plan.countInZone(pool, offering.zone),
  );
  for (const { pool, offering: wanted } of sources.length > 1 ? sources.toSorted(smallestFirst) : sources) {
    const offering = plan.launch(pool, wanted);
    if (offering) return { pool, offering };
  }
  return undefined;
}

/** Gives what comes of asking for some nodes: limits may cut them short, and a pool may launch in another zone. */
export function createLauncher(before: ScaleUpPlan, options: NodeOption[]): (wanted: NodeOption[]) => NodeSet {
  const byOffering = new Map(options.flatMap((option) => option.sources.map(({ offering }) => [offering, option])));
  return (wanted) => {
    const set: NodeSet = { nodes: [], launches: [], plan: before.copy() };
    for (const option of wanted) {
      const launch = launchOption(set.plan, option);
      const actual = launch && byOffering.get(launch.offering);
      if (launch && !actual) set.plan.undo(launch.pool);
      if (!launch || !actual) continue;
      set.nodes.push(actual);
      set.launches.push(launch);
    }
    return set;
  };
}
