import { awaitsEviction, type Pod } from '../../cluster/pod.ts';
import type { Volume } from '../../cluster/snapshot.ts';
import type { Kube } from '../../kube/client.ts';
import { listAttachedVolumes, listUsedVolumes } from '../../kube/volumes.ts';

/** The attached volumes, less those that will stay attached because their pod is not going to be evicted. */
export async function observeVolumes(kube: Kube, pods: Pod[]): Promise<Volume[]> {
  const staying = pods.filter((pod) => !pod.finished && !awaitsEviction(pod));
  const [attached, kept] = await Promise.all([listAttachedVolumes(kube), listUsedVolumes(kube, staying)]);
  return attached.filter((volume) => !kept.some(({ node, name }) => node === volume.node && name === volume.name));
}
