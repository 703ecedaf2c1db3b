import type { Hpa } from '../../cluster/workload.ts';
import { createHpa, deleteHpa, updateHpa } from '../../kube/hpas.ts';
import { writeScale } from '../../kube/scales.ts';
import { withFloor } from '../../workloads/hpas.ts';
import type { WorkloadWrite } from '../../workloads/workload-plan.ts';
import type { Cluster } from '../client-cache.ts';

/** Returns whether the object was still there to be written. */
export async function applyToWorkload({ kube, config: { owner } }: Cluster, intent: WorkloadWrite): Promise<boolean> {
  if ('scale' in intent) return writeScale(kube, intent.scale, intent.replicas);
  if ('prune' in intent) return deleteHpa(kube, intent.prune);
  if ('raise' in intent)
    return (await updateHpa(kube, intent.raise, (hpa) => withFloor(hpa, intent.floor, owner))) !== undefined;

  const { manage, spec } = intent;
  const managed = (hpa: Hpa): Hpa => {
    if (hpa.owner !== owner) throw new Error(`The HPA ${hpa.name} has become another's`);
    return { ...hpa, ...spec };
  };
  const known = intent.known ?? (await createHpa(kube, manage, spec, owner));
  return known !== undefined && (await updateHpa(kube, known, managed)) !== undefined;
}
