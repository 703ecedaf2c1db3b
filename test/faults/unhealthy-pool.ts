import { MINUTE } from '../../lib/primitives/time.ts';
import { pool, requesting } from '../integration/pools.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import type { Referee } from './referee.ts';

const SIZE = 2;
const TAINT = { key: 'dedicated', value: 'model', effect: 'NoSchedule' };

export const REPAIR = { conditions: { Ready: { after: '5m' } } };

/** A pool with a service of its own, of which one node breaks. The seed says how, and whether the pool is at its maximum. */
export async function createUnhealthyPool(cluster: Cluster, seed: number, note: (fault: string) => void) {
  const { machines, workloads } = cluster;
  const [isDead, isFull] = [seed % 3 === 0, seed % 4 >= 2];
  const made = await pool(cluster, 'unhealthy', SIZE, {
    input: { MinSize: SIZE, MaxSize: isFull ? SIZE : SIZE + 1 },
    node: { taints: [TAINT], labels: { dedicated: 'model' } },
  });
  const spec = {
    nodeSelector: { 'sandbox.poolkeeper.dev/cluster': cluster.name, dedicated: 'model' },
    tolerations: [TAINT],
  };
  await workloads.controller('Deployment', 'model', SIZE, requesting({ cpu: '100m' }, spec));
  await workloads.budget('model', { minAvailable: SIZE - 1 });
  const [broken] = made.machines;

  return {
    ...made,
    config: { ...made.config, scaling: false },
    async breakNode(referee: Referee) {
      if (machines.stateOf(broken) !== 'running') return;
      note(`${isDead ? 'dead' : 'unhealthy'} node${isFull ? ' in a full pool' : ''}`);
      referee.seeBroken(broken, { isDead, size: SIZE });
      // A kubelet that falls silent in its first two minutes counts as one that never started.
      if (isDead) await machines.setReady(broken, 'Unknown', -2 * MINUTE);
      else await machines.setCondition(broken, 'AcceleratedHardwareReady', 'False', Date.now() - 10 * MINUTE);
    },
    async listUnrest() {
      const [desired, { length: running }] = [await made.desired(), await workloads.running('model')];
      return [
        machines.stateOf(broken) !== 'terminated' && 'the broken node is still there',
        desired !== SIZE && `unhealthy is ${desired}, not ${SIZE}`,
        running !== SIZE && `model is ${running}, not ${SIZE}`,
      ].filter(Boolean);
    },
  };
}
