import type { Kube } from '../kube/client.ts';
import { getNode, listNodes } from '../kube/nodes.ts';
import { Cached } from '../model/cached.ts';
import type { Instance } from '../model/instance.ts';
import type { Node } from '../model/node.ts';

/** Finds Nodes by providerID. The DNS name is only a shortcut, and all of a batch's misses share one listing. */
export function nodeFinder(kube: Kube): (instance: Instance) => Promise<Node | undefined> {
  const all = new Cached(() => listNodes(kube));
  return async ({ id, dnsName }) => {
    const named = dnsName === undefined ? undefined : await getNode(kube, dnsName);
    return named?.instanceId === id ? named : (await all.get()).find(({ instanceId }) => instanceId === id);
  };
}
