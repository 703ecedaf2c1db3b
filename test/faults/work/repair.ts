import { MINUTE } from '../../../lib/primitives/time.ts';
import { pool } from '../../sandbox/pools.ts';
import { listUnmet, type Stage, type Work } from '../stage.ts';

const SIZE = 2;

/** A pool with a service of its own, of which one node breaks. The seed says how, and whether the pool is at its maximum. */
export async function repair(stage: Stage): Promise<Work> {
  const { cluster, seed, referee, note } = stage;
  const { machines, workloads } = cluster;
  const [isDead, isFull] = [seed % 3 === 0, seed % 4 >= 2];
  const { node, pods } = stage.dedicate('model', '100m');
  const input = { MinSize: SIZE, MaxSize: isFull ? SIZE : SIZE + 1 };
  const unhealthy = stage.addPool(await pool(cluster, 'unhealthy', SIZE, { input, node }), { scaling: false });
  await workloads.controller('Deployment', 'model', SIZE, pods);
  await workloads.budget('model', { minAvailable: SIZE - 1 });
  stage.configure({ repair: { conditions: { Ready: { after: '5m' } } } });
  const [broken] = unhealthy.machines;

  const breakNode = async () => {
    if (machines.stateOf(broken) !== 'running') return;
    note(`${isDead ? 'dead' : 'unhealthy'} node${isFull ? ' in a full pool' : ''}: ${broken.node}`);
    referee.seeBroken(broken, { isDead, size: SIZE });
    // A kubelet that falls silent in its first two minutes counts as one that never started.
    if (isDead) await machines.setReady(broken, 'Unknown', -2 * MINUTE);
    else await machines.setCondition(broken, 'AcceleratedHardwareReady', 'False', Date.now() - 10 * MINUTE);
  };
  const listUnrest = async () =>
    listUnmet({
      'the broken machine': [machines.stateOf(broken), 'terminated'],
      unhealthy: [await unhealthy.desired(), SIZE],
      model: [(await workloads.running('model')).length, SIZE],
    });
  return { happenings: [breakNode], isBusy: async () => (await listUnrest()).length > 0, listUnrest };
}
