import { rolledPool } from '../../sandbox/pools.ts';
import { listUnmet, type Stage, type Work } from '../stage.ts';

/** A pool whose nodes have drifted. */
export async function roll(stage: Stage): Promise<Work> {
  const rolled = stage.addPool(await rolledPool(stage.cluster, 'rolled', 2), { roll: true, scaling: false });
  await rolled.newVersion();
  return {
    isBusy: async () => (await rolled.versions()).includes(1),
    listUnrest: async () => listUnmet({ 'the template of the rolled nodes': [String(await rolled.versions()), '2,2'] }),
  };
}
