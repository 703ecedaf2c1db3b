import type { Pause, Paused } from '../model/pause.ts';
import type { Cluster } from '../observe/fleet.ts';
import { saveClusterState } from './state.ts';

/** Sets the pause on one thing, or lifts it. Returns the one that was there, and all that are there now. */
export async function setPause(
  { kube, config }: Cluster,
  { pool, workload }: Paused,
  pause: Pause | undefined,
): Promise<{ before: Pause | undefined; all: Pause[] }> {
  const isOurs = (each: Pause): boolean => each.pool === pool && each.workload === workload;
  let result: { before: Pause | undefined; all: Pause[] } = { before: undefined, all: [] };
  await saveClusterState(kube, config.owner, ({ pauses = [] }) => {
    result = {
      before: pauses.find(isOurs),
      all: [...pauses.filter((each) => !isOurs(each)), ...(pause ? [pause] : [])],
    };
    return { pauses: result.all.length > 0 ? result.all : undefined };
  });
  return result;
}
