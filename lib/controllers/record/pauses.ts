import type { Pause, Paused } from '../../cluster/formats/pause.ts';
import { PAUSES_KEY, toDeploymentKey } from '../../kube/state.ts';
import type { Cluster } from '../client-cache.ts';
import { saveDeploymentState } from './state.ts';

/** Returns the pause that was on the same thing, and the one that is now. A pause never weakens another. */
export async function addPause(cluster: Cluster, pause: Pause): Promise<{ before: Pause | undefined; after: Pause }> {
  const pickStrongest = (before: Pause | undefined): Pause =>
    before?.covers === 'interruptions' ? { ...before, note: pause.note ?? before.note } : pause;
  const key = pause.covers === 'released' ? toDeploymentKey(cluster.config.owner) : PAUSES_KEY;
  const before = await replacePause(cluster, key, pause, pickStrongest);
  return { before, after: pickStrongest(before) };
}

/** Returns the pause that was lifted. Lifting a cluster's also ends a release. */
export async function liftPause(cluster: Cluster, paused: Paused): Promise<Pause | undefined> {
  const lift = (key: string): Promise<Pause | undefined> => replacePause(cluster, key, paused, () => undefined);
  const [release, pause] = [await lift(toDeploymentKey(cluster.config.owner)), await lift(PAUSES_KEY)];
  return release ?? pause;
}

async function replacePause(
  { kube }: Cluster,
  key: string,
  { pool, workload }: Paused,
  replace: (before: Pause | undefined) => Pause | undefined,
): Promise<Pause | undefined> {
  let before: Pause | undefined;
  await saveDeploymentState(kube, key, ({ pauses = [] }) => {
    before = pauses.find((each) => each.pool === pool && each.workload === workload);
    const all = [...pauses.filter((each) => each !== before), replace(before) ?? []].flat();
    return { pauses: all.length > 0 ? all : undefined };
  });
  return before;
}
