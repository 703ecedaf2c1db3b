import { setDesiredSize } from '../../aws/group-writes.ts';
import { listCountedMembers, sumWeights } from '../../cluster/group.ts';
import type { ScalablePool } from '../../cluster/node-pool.ts';
import { countUnattached } from '../../cluster/unattached.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import type { HeldLease } from '../../controllers/lease.ts';
import type { ScaleUpAction } from '../../planner/actions.ts';
import { sumBy } from '../../primitives/collections.ts';
import type { LaunchAttempt } from '../../provisioning/launch-errors.ts';
import type { LaunchResult, LaunchTimes } from '../provider.ts';
import { launchDirectly } from './direct-launch.ts';
import { readGroup, readUnchanged } from './find.ts';
import { launchFlexible } from './fleet-launch.ts';

/** Has the group launch its own type, in the zones that are asked for where it can, and then launches the others. */
export async function scaleUp(
  cluster: Cluster,
  lease: HeldLease,
  pool: ScalablePool,
  { size, launches = [] }: ScaleUpAction,
  times: LaunchTimes,
): Promise<LaunchResult | undefined> {
  const fresh = await readUnchanged(cluster, pool.group, size);
  if (!fresh) return undefined;
  const own = launches.filter(({ instanceType }) => instanceType === undefined);
  const flexible = launches.filter(({ instanceType }) => instanceType !== undefined);
  const unattached = countUnattached(pool.group);
  const target = size.to - unattached - sumBy(flexible, ({ count }) => count);

  let { desired } = fresh;
  const raiseTo = async (to: number): Promise<void> => {
    if (to > desired) await lease.write((aws) => setDesiredSize(aws, fresh.name, to));
    desired = Math.max(desired, to);
  };
  const attempts: LaunchAttempt[] = [];
  const sizeInstead = async (): Promise<void> => {
    await raiseTo(target);
    attempts.push(...own.map((request) => ({ ...request, added: 0 })));
  };

  if (pool.scaling.launchesDirectly && own.length > 0) {
    // Members that are above the desired size have been counted on, and would be scaled in.
    await raiseTo(Math.min(target, sumWeights(listCountedMembers(fresh))));
    const terms = { from: desired, to: target, weight: pool.scaling.weight, since: times.since };
    attempts.push(...(await launchDirectly(cluster, lease, fresh, own, terms)));
    const reached = Math.min(target, desired + sumBy(attempts, ({ added }) => added));
    // An instance may weigh more than was asked for in its zone, and the size has to cover it.
    desired = fresh.weighting ? ((await readGroup(cluster, fresh.name))?.desired ?? reached) : reached;
    await raiseTo(reached);
    // Zones that were picked freely are not those that the group would pick, so then it has to be planned again.
    const isRefused = attempts.length === 1 && attempts[0]?.error?.kind === 'refusal' && attempts[0].count === 0;
    const isAsGroupWould = pool.scaling.shifts.length === 0 && (fresh.rebalancesZones || fresh.zones.length === 1);
    if (isRefused && isAsGroupWould) await sizeInstead();
  } else {
    await sizeInstead();
  }

  const fleets = await launchFlexible(cluster, lease, { ...pool, group: fresh }, flexible, times.now);
  return { attempts: [...attempts, ...fleets], size: desired + unattached + sumBy(fleets, ({ added }) => added) };
}
