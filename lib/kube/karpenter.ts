import * as z from 'zod';
import type { Node } from '../model/node.ts';
import { type Kube, pathOf } from './client.ts';
import { resourcePath } from './discovery.ts';
import { unless } from './errors.ts';
import { instanceIdOf } from './nodes.ts';

export const KARPENTER_GROUP = 'karpenter.sh';

/** Newest first. One release installs both. */
export const CLAIM_KINDS = [
  { kind: 'NodeClaim', resource: 'nodeclaims' },
  { kind: 'Machine', resource: 'machines' },
];

const apiClaim = z.object({
  metadata: z.object({ name: z.string(), uid: z.string() }),
  status: z.object({ providerID: z.string().optional() }).optional(),
});

/** Has Karpenter replace the node and terminate its instance. Returns the claim's name, if there was one. */
export async function deleteClaim(kube: Kube, node: Node): Promise<string | undefined> {
  const owningKind = CLAIM_KINDS.find(({ kind }) => kind === node.claim?.kind);
  for (const { kind, resource } of owningKind ? [owningKind] : CLAIM_KINDS) {
    const collection = await resourcePath(kube, KARPENTER_GROUP, resource);
    if (!collection) continue;
    const claim = owningKind ? node.claim : await findByProviderId(kube, collection, node);
    if (!claim) continue;
    const body = { preconditions: { uid: claim.uid } };
    await unless([404, 409], kube.send({ method: 'DELETE', path: pathOf(collection, claim.name), body }, z.unknown()));
    return `${kind} ${claim.name}`;
  }
  return undefined;
}

/** A Node has no owner until Karpenter has registered it. */
async function findByProviderId(
  kube: Kube,
  collection: string,
  node: Node,
): Promise<{ name: string; uid: string } | undefined> {
  const claims = await kube.list(collection, apiClaim);
  return claims.find(({ status }) => instanceIdOf(status?.providerID ?? '') === node.instanceId)?.metadata;
}
