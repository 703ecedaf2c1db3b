import type { InstanceType as LaunchedType } from '../../lib/cluster/launch.ts';
import { MEBIBYTE } from '../../lib/cluster/quantity.ts';
import { launch, World } from '../unit/world.ts';
import { addWorkloads, ZONES } from './clusters.ts';
import { getInstanceType, INSTANCE_TYPES, type InstanceType } from './cost/instance-types.ts';
import { LAYOUTS, type Layout } from './cost/pools.ts';

/** Each holds thirty of the larger pods, and costs more than it has to for most. */
const RUNNING_TYPES = ['m6i.4xlarge', 'r6i.4xlarge', 'c6i.8xlarge', 'm6i.4xlarge'].map(getInstanceType);

const toSize = ({ allocatable: { cpu, memory }, maxPods }: InstanceType) => ({
  cpu,
  memory: memory * MEBIBYTE,
  pods: maxPods,
});

const toLaunchedType = ({ name, vcpu, memory, maxPods }: InstanceType): LaunchedType => ({
  name,
  architecture: 'amd64',
  hardware: { cpu: 1000 * vcpu, memory: memory * MEBIBYTE },
  podLimit: maxPods,
});

/** The pods of the constrained large cluster, with 21 priced types in three zones, and consolidation due at once. */
export function pricedCluster(nodes: number, { layout, pending }: { layout: Layout; pending: boolean }) {
  const world = new World({ scaleDown: { delayAfterScaleUp: '0s' }, consolidation: { after: '0s' } });
  const onDemand = Object.fromEntries(INSTANCE_TYPES.map(({ name, price }) => [name, price]));
  world.scalingData.prices = { currency: 'USD', onDemand, spot: {} };
  for (const { type, settings } of LAYOUTS[layout]) {
    const own = getInstanceType(type);
    const others = INSTANCE_TYPES.filter((each) => each !== own);
    const flexibleTypes = layout === 'flexible' ? others.map(toLaunchedType) : undefined;
    world.pool(type, {
      size: toSize(own),
      config: settings,
      group: { zones: ZONES, max: 100_000 },
      facts: { launch: launch({ types: [toLaunchedType(own)], flexibleTypes, capacityType: 'on-demand' }) },
    });
  }
  const names = Array.from({ length: nodes }, (_, index) => {
    const type = RUNNING_TYPES[index % RUNNING_TYPES.length];
    const pool = layout === 'flexible' ? LAYOUTS.flexible[0].type : type.name;
    const [zone, size] = [ZONES[index % ZONES.length], toSize(type)];
    return world.node(pool, { zone, member: { type: type.name }, allocatable: size, capacity: size });
  });
  addWorkloads(world, names, { constrained: true, pending });
  return world;
}
