import { describeInstances } from '../aws/ec2.ts';
import { describeCluster } from '../aws/eks.ts';
import { namesOtherClusters } from '../cluster/instance.ts';
import type { ClusterConfig } from '../config/schema.ts';
import type { ClientCache, Cluster } from '../controllers/client-cache.ts';
import { owns } from '../controllers/cluster-registry.ts';
import { startTimeLimit } from '../controllers/time-limit.ts';
import { listNodes } from '../kube/nodes.ts';
import { listDistinct } from '../primitives/collections.ts';
import { InputError } from '../primitives/errors.ts';
import { MINUTE } from '../primitives/time.ts';
import type { CommonOptions } from './options.ts';

/** Has the one cluster reached through a kubeconfig, if the options name one or a context. */
export async function applyKubeContext(
  clients: ClientCache,
  clusters: ClusterConfig[],
  { kubeconfig, context: wanted }: CommonOptions,
): Promise<void> {
  if (kubeconfig === undefined && wanted === undefined) return;
  const [config, ...others] = clusters;
  if (!config || others.length > 0) {
    const known = clusters.map(({ id }) => id).join(', ') || 'none';
    throw new InputError(`A context leads to one cluster. Choose it with --cluster: ${known}.`);
  }
  const { loadKubeContext } = await import('../kube/kubeconfig.ts');
  const { name, endpoint, credentials } = await loadKubeContext(kubeconfig, wanted);
  clients.connect(config, credentials);
  const doubt = await findMismatch(clients.open(config, startTimeLimit(MINUTE)), endpoint);
  if (doubt) throw new InputError(`The context "${name}" does not seem to lead to ${config.id}: ${doubt}.`);
}

/**
 * Beside another cluster's Nodes, every instance of this one would look as if it had never joined. A tunnel hides the
 * address, and a proxy the certificate too, so it is the Nodes that tell.
 */
async function findMismatch({ config, aws, kube }: Cluster, endpoint: string): Promise<string | undefined> {
  const own = await describeCluster(aws, config.name);
  if (own.endpoint.toLowerCase() === endpoint.toLowerCase()) return undefined;
  const nodes = await listNodes(kube);
  const instances = await describeInstances(aws, listDistinct(nodes.map(({ instanceId }) => instanceId)));
  const others = instances.filter(({ clusters }) => namesOtherClusters(clusters, config.name));
  // One that is tagged for several clusters could have joined any of them.
  const ours = instances.filter((instance) => owns(config, instance) && instance.clusters.length <= 1);
  if (ours.length > others.length) return undefined;
  return others.length > 0
    ? `its nodes are tagged for ${listDistinct(others.flatMap(({ clusters }) => clusters)).join(', ')}`
    : 'it has another address, and no node that is tagged for that cluster alone';
}
