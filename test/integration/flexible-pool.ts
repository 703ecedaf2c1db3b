import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import { burst, requesting, rolledPool } from '../sandbox/pools.ts';

/** A group of m5.large, and a pod that only its flexible types can hold. The cheapest is c6i.xlarge. */
export async function flexiblePool(cluster: Cluster, { replicas = 1, input = {}, settings = {}, scaling = {} } = {}) {
  const flexible = await rolledPool(cluster, 'flexible', 0, input);
  const config = { ...flexible.config, instanceTypes: ['c6i.xlarge', 'm6*.xlarge'], ...settings };
  cluster.machines.sizes.set('c6i.xlarge', { cpu: '4' }).set('m6i.xlarge', { cpu: '4' });
  cluster.configure({ scaling: { scaleDown: false, ...scaling }, pools: [config] });
  await burst(cluster, 'web', replicas, requesting({ cpu: '3' }));
  const listLive = () => cluster.machines.all().filter((machine) => cluster.machines.stateOf(machine) !== 'terminated');
  const listIntents = async () => (await cluster.poolState(flexible.group))?.intents;
  return { ...flexible, config, listLive, listIntents, driver: new Driver(cluster) };
}
