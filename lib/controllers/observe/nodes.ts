import pMap from 'p-map';
import type { Instance } from '../../cluster/instance.ts';
import type { Node } from '../../cluster/node.ts';
import { mayHaveWork } from '../../drain/termination.ts';
import type { Kube } from '../../kube/client.ts';
import { getNode, listCachedNodes, listNodes } from '../../kube/nodes.ts';
import { listPods } from '../../kube/pods.ts';
import { Cached } from '../../primitives/cached.ts';
import { listDistinct } from '../../primitives/collections.ts';

export function cacheNodes(kube: Kube): Cached<Node[]> {
  return new Cached(() => listNodes(kube));
}

/** Reads a storm's Nodes in one call. It is only a shortcut, so one that it misses, for whatever cause, is read by itself. */
export async function peekNodes(kube: Kube, names: string[]): Promise<Node[]> {
  return names.length > 1 ? listCachedNodes(kube, names).catch(() => []) : [];
}

/** Finds Nodes by providerID. The DNS name is only a shortcut, and all of a batch's misses share one listing. */
export function createNodeFinder(
  kube: Kube,
  all = cacheNodes(kube),
): (instance: Instance) => Promise<Node | undefined> {
  return async ({ id, dnsName }) => {
    const named = dnsName === undefined ? undefined : await getNode(kube, dnsName);
    if (named?.instanceId === id && named.kubelet !== 'silent') return named;
    // A kubelet that came back under another name has left a silent Node behind, and the pods are on the new one.
    const own = (await all.get()).filter(({ instanceId }) => instanceId === id);
    return own.find(({ kubelet }) => kubelet !== 'silent') ?? (named?.instanceId === id ? named : own[0]);
  };
}

/** Tells whether pods may be at work on an instance whose Node was not found. A batch shares its listings. */
export function createWorkFinder(
  kube: Kube,
  allNodes: Cached<Node[]>,
): (instance: Instance, now: number) => Promise<boolean> {
  const allPods = new Cached(() => listPods(kube));
  return async (instance, now) => {
    if (instance.state !== 'running') return false;
    const nodes = await allNodes.get();
    const names = listDistinct([instance.dnsName, instance.id]);
    const pods = nodes.length === 0 ? await allPods.get() : (await pMap(names, (name) => listPods(kube, name))).flat();
    return mayHaveWork(instance, nodes, pods, now);
  };
}
