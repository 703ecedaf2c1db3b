import { sumBy } from '../../../lib/primitives/collections.ts';
import { pool, TEMPLATE } from '../../sandbox/pools.ts';
import { LaunchReferee } from '../launch-referee.ts';
import { EVENTFUL_TICKS, listUnmet, type Stage, type Work } from '../stage.ts';

const APP = 'api';
const REPLICAS = 3;
const KEY = 'flexible';
/** The further types, with the pods that each holds. An m5.large holds one, and is then too full to be scaled down. */
const ROOM = { 'c5.xlarge': 3, 'c6i.xlarge': 3, 'm5.xlarge': 3 };

/** A pool with `instanceTypes`, on three nodes where one cheaper node would do. Its service grows and shrinks, and types run short. */
export async function flexible(stage: Stage): Promise<Work> {
  const { cluster, plot, referee, note } = stage;
  const { machines, workloads, admin, aws } = cluster;
  for (const type of Object.keys(ROOM)) machines.sizes.set(type, { cpu: '4' });
  const { node, pods } = stage.dedicate(KEY, '1100m');
  const tags = { [`${TEMPLATE}/label/${KEY}`]: 'true', [`${TEMPLATE}/taint/${KEY}`]: 'true:NoSchedule' };
  const made = stage.addPool(await pool(cluster, KEY, REPLICAS, { tags, input: { MaxSize: 4 * REPLICAS }, node }), {
    instanceTypes: Object.keys(ROOM),
    nodeRole: 'node',
  });
  await workloads.controller('Deployment', APP, REPLICAS, pods);
  await workloads.budget(APP, { maxUnavailable: 1 });

  let replicas = REPLICAS;
  referee.launches = new LaunchReferee(cluster, (types) => sumBy(types, (type) => ROOM[type] ?? 1) >= replicas);
  const scale = async (count: number) => {
    note(`${APP} scaled: to ${count}`);
    replicas = count;
    await admin.patch(`/apis/apps/v1/namespaces/${cluster.name}/deployments/${APP}`, { spec: { replicas } });
    await referee.launches.seeDemandChange();
  };
  const shortages: (() => void)[] = [];
  /** One or both of the cheapest types run out, at once or after one more instance. */
  const runShort = () => {
    for (const type of plot.shuffled(['c5.xlarge', 'c6i.xlarge']).slice(plot.below(2))) {
      note(`shortage: ${type}`);
      shortages.push(aws.capacity.runShort(type, made.machines[0].zone, { left: plot.below(2) }));
    }
  };
  const computeCost = (some: { type?: string }[]) => sumBy(some, ({ type }) => aws.prices.onDemand.get(type));
  const listUnrest = async () => {
    const members = await made.members();
    const own = machines.all().filter(({ id }) => members.includes(id));
    const isConsolidated = own.length === 1 && computeCost(own) < computeCost(made.machines);
    return [
      ...listUnmet({ [APP]: [(await workloads.running(APP)).length, REPLICAS] }),
      ...(isConsolidated ? [] : [`${APP} is left on ${own.map(({ type }) => type).join(', ')}`]),
    ];
  };
  const ebbsAt = EVENTFUL_TICKS + plot.below(5);

  return {
    happenings: [() => scale(REPLICAS + 2 + plot.below(4)), runShort],
    onTick: (count) => count === ebbsAt && scale(REPLICAS),
    isBusy: async () => replicas > REPLICAS || (await listUnrest()).length > 0,
    onCalm: () => shortages.map((end) => end()),
    listUnrest,
  };
}
