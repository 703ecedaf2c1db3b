import { sumBy } from '../../lib/primitives/collections.ts';
import { pool, requesting, TEMPLATE } from '../integration/pools.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import type { Dice } from '../sandbox/dice.ts';
import { CLUSTER_LABEL } from '../sandbox/kube/workloads.ts';

const APP = 'api';
const REPLICAS = 3;
const KEY = 'flexible';
/** The further types, with the pods that each holds. An m5.large holds one, and is then too full to be scaled down. */
const ROOM = { 'c5.xlarge': 3, 'c6i.xlarge': 3, 'm5.xlarge': 3 };
const POD_CPU = '1100m';

/** A pool with `instanceTypes` and a service of its own, which starts on three nodes where one cheaper node would do. */
export async function createFlexiblePool(cluster: Cluster, plot: Dice, note: (fault: string) => void) {
  const { machines, workloads, admin, aws } = cluster;
  for (const type of Object.keys(ROOM)) machines.sizes.set(type, { cpu: '4' });
  const made = await pool(cluster, KEY, REPLICAS, {
    tags: { [`${TEMPLATE}/label/${KEY}`]: 'true', [`${TEMPLATE}/taint/${KEY}`]: 'true:NoSchedule' },
    input: { MaxSize: 4 * REPLICAS },
    node: { labels: { [KEY]: 'true' }, taints: [{ key: KEY, value: 'true', effect: 'NoSchedule' }] },
  });
  const nodeSelector = { [CLUSTER_LABEL]: cluster.name, [KEY]: 'true' };
  const options = requesting({ cpu: POD_CPU }, { nodeSelector, tolerations: [{ key: KEY, operator: 'Exists' }] });
  await workloads.controller('Deployment', APP, REPLICAS, options);
  await workloads.budget(APP, { maxUnavailable: 1 });

  let replicas = REPLICAS;
  const scale = (count: number) => {
    replicas = count;
    return admin.patch(`/apis/apps/v1/namespaces/${cluster.name}/deployments/${APP}`, { spec: { replicas } });
  };
  const computeCost = (some: { type?: string }[]) => sumBy(some, ({ type }) => aws.prices.onDemand.get(type));
  const shortages: (() => void)[] = [];

  return {
    ...made,
    config: { ...made.config, instanceTypes: Object.keys(ROOM), nodeRole: 'node' },
    /** Whether nodes of these types would hold the whole service. */
    wouldHold: (types: string[]) => sumBy(types, (type) => ROOM[type] ?? 1) >= replicas,
    surge: () => scale(REPLICAS + 2 + plot.below(4)),
    ebb: () => scale(REPLICAS),

    /** One or both of the cheapest types run out, at once or after one more instance. */
    runShort() {
      for (const type of plot.shuffled(['c5.xlarge', 'c6i.xlarge']).slice(plot.below(2))) {
        note('shortage');
        shortages.push(aws.capacity.runShort(type, made.machines[0].zone, { left: plot.below(2) }));
      }
    },
    endShortages() {
      for (const end of shortages) end();
    },

    /** How it differs from a pool that has been consolidated. */
    async listUnrest() {
      const members = await made.members();
      const own = machines.all().filter(({ id }) => members.includes(id));
      const running = (await workloads.running(APP)).length;
      const isCheaper = computeCost(own) < computeCost(made.machines);
      return [
        ...(running === replicas ? [] : [`${APP} is ${running}, not ${replicas}`]),
        ...(own.length === 1 && isCheaper ? [] : [`${APP} is left on ${own.map(({ type }) => type).join(', ')}`]),
      ];
    },
  };
}
