import type { Pause, Paused } from '../../cluster/formats/pause.ts';
import { isInForce, isSameTarget, outweighs, overlaps } from '../../cluster/formats/pause.ts';
import { PAUSES_KEY, toDeploymentKey } from '../../kube/state.ts';
import type { Cluster } from '../client-cache.ts';
import { saveDeploymentState } from './state.ts';

/**
 * A pause never weakens or shortens another: where neither outweighs the other, both stand. Returns the one that it
 * has met on the same thing, and the one that now does its work.
 */
export async function addPause(cluster: Cluster, pause: Pause): Promise<{ before: Pause | undefined; after: Pause }> {
  const key = pause.covers === 'released' ? toDeploymentKey(cluster.config.owner) : PAUSES_KEY;
  let [before, after]: [Pause | undefined, Pause] = [undefined, pause];
  await changePauses(cluster, key, pause.since, (pauses) => {
    const stronger = pauses.find((each) => outweighs(each, pause) && !outweighs(pause, each));
    before = stronger ?? pauses.find((each) => outweighs(pause, each));
    // Whether a cluster sleeps goes by when it was first paused, which a later pause must not move.
    const since = Math.min(...[pause, ...pauses.filter((each) => overlaps(each, pause))].map((each) => each.since));
    after = stronger ? { ...stronger, note: stronger.note ?? pause.note } : { ...pause, since };
    return [...pauses.filter((each) => !outweighs(after, each)), after];
  });
  return { before, after };
}

/** Returns the pauses that were lifted. Lifting a cluster's also ends a release, and does not put it to sleep. */
export async function liftPauses(cluster: Cluster, paused: Paused, now: number): Promise<Pause[]> {
  const isMeant = (each: Pause): boolean => isSameTarget(each, paused) && each.covers !== 'sleep';
  return [
    ...(await removePauses(cluster, toDeploymentKey(cluster.config.owner), isMeant, now)),
    ...(await removePauses(cluster, PAUSES_KEY, isMeant, now)),
  ];
}

/** Returns what had kept the cluster awake. */
export function cancelWake(cluster: Cluster, now: number): Promise<Pause[]> {
  return removePauses(cluster, PAUSES_KEY, ({ covers }) => covers === 'sleep', now);
}

async function removePauses(
  cluster: Cluster,
  key: string,
  isMeant: (pause: Pause) => boolean,
  now: number,
): Promise<Pause[]> {
  let removed: Pause[] = [];
  await changePauses(cluster, key, now, (pauses) => {
    removed = pauses.filter(isMeant);
    return pauses.filter((each) => !isMeant(each));
  });
  return removed;
}

/** Those that have run out go with any write. */
function changePauses(
  { kube }: Cluster,
  key: string,
  now: number,
  change: (pauses: Pause[]) => Pause[],
): Promise<void> {
  return saveDeploymentState(kube, key, ({ pauses = [] }) => {
    const changed = change(pauses.filter((each) => isInForce(each, now)));
    return { pauses: changed.length > 0 ? changed : undefined };
  });
}
