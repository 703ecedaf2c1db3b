import type { Node } from '../../cluster/node.ts';
import type { Kube } from '../../kube/client.ts';
import { findResourcePath } from '../../kube/discovery.ts';
import { parseProviderId } from '../../kube/nodes.ts';
import { GENERATIONS, type Generation, KARPENTER_GROUP, type NodeClaim } from './generations.ts';
import { deleteObject, listObjects, readClass } from './objects.ts';

export async function listNodeClaims(kube: Kube, generation: Generation): Promise<NodeClaim[]> {
  const { claim, pool, nodeClass, label, claimClassAt } = generation;
  return (await listObjects(kube, KARPENTER_GROUP, claim.resource)).map((object) => ({
    name: object.name,
    uid: object.uid,
    pool: { kind: pool.kind, name: object.labels[label] ?? '' },
    nodeClass: readClass(object, claimClassAt, nodeClass.kind),
    instanceId: parseProviderId(object.providerId),
    deletedAt: object.deletedAt,
  }));
}

export function deleteNodeClaim(
  kube: Kube,
  { claim }: Generation,
  meant: { name: string; uid: string },
): Promise<boolean> {
  return deleteObject(kube, KARPENTER_GROUP, claim.resource, meant);
}

/** Has Karpenter let go of the node and terminate its instance. Returns the claim's name, if there was one. */
export async function deleteOwningClaim(kube: Kube, node: Node): Promise<string | undefined> {
  const owning = GENERATIONS.find(({ claim }) => claim.kind === node.claim?.kind);
  for (const generation of owning ? [owning] : GENERATIONS) {
    if (!(await findResourcePath(kube, KARPENTER_GROUP, generation.claim.resource))) continue;
    // A Node has no owner until Karpenter has registered it.
    const claim = owning
      ? node.claim
      : (await listNodeClaims(kube, generation)).find(({ instanceId }) => instanceId === node.instanceId);
    if (!claim) continue;
    await deleteNodeClaim(kube, generation, claim);
    return `${generation.claim.kind} ${claim.name}`;
  }
  return undefined;
}
