import pMap from 'p-map';
import * as z from 'zod';
import type { Pod } from '../cluster/pod.ts';
import type { Volume } from '../cluster/snapshot.ts';
import { joinPath, type Kube } from './client.ts';

const attachment = z.object({
  metadata: z.object({ name: z.string() }),
  spec: z.object({ nodeName: z.string(), source: z.object({ persistentVolumeName: z.string().optional() }) }),
});
const claim = z.object({ spec: z.object({ volumeName: z.string().optional() }) });

export async function listAttachedVolumes(kube: Kube): Promise<Volume[]> {
  const attachments = await kube.list('/apis/storage.k8s.io/v1/volumeattachments', attachment);
  return attachments.map(({ metadata, spec }) => ({
    node: spec.nodeName,
    name: spec.source.persistentVolumeName ?? metadata.name,
  }));
}

export async function listUsedVolumes(kube: Kube, pods: Pod[]): Promise<Volume[]> {
  const uses = pods.flatMap(({ node = '', namespace, volumeClaims }) =>
    volumeClaims.map((name) => ({
      node,
      path: joinPath('/api/v1/namespaces', namespace, 'persistentvolumeclaims', name),
    })),
  );
  const found = await pMap(
    uses,
    async ({ node, path }) => ({ node, name: (await kube.get(path, claim))?.spec.volumeName }),
    {
      concurrency: 10,
    },
  );
  return found.flatMap(({ node, name }) => (name ? [{ node, name }] : []));
}
