import type { Retirement } from '../../cluster/formats/retirement.ts';
import { countLiveClaims } from '../../cluster/node-pool.ts';
import type { Limits, PoolId, PoolListing } from '../../cluster/pool-resource.ts';
import { parseQuantity } from '../../cluster/quantity.ts';
import type { Blocker } from '../../planner/blocker.ts';
import { hold } from '../../planner/blocker.ts';
import type { DecommissionStage, PoolRules } from '../pool-rules.ts';
import { findGeneration, findKarpenterPool, isSamePool } from './generations.ts';

export const karpenterRules: PoolRules = {
  configKey: 'karpenter',
  sizedBy: 'Karpenter',
  drainsItself: true,
  identify: ({ labels = {} }) => findKarpenterPool(labels),
  // The configuration says `NAME`, or `nodepool/NAME` or `provisioner/NAME` where that is not enough.
  isMeantBy: ({ karpenter }, pool) => karpenter === pool.name || karpenter === qualifyName(pool),
  toStateName: qualifyName,
  findListingError: ({ error }) => error,

  // A group's machine may carry Karpenter's label or tag, and is the group's all the same.
  listMembers: (pool, { nodes, instances, listing }) => ({
    nodes: nodes.filter(
      ({ node, group, instance }) =>
        !group && instance?.group === undefined && isSamePool(findKarpenterPool(node.labels), pool),
    ),
    claims: listing.claims.filter((claim) => isSamePool(claim.pool, pool)),
    instances: instances.filter(({ karpenter, group }) => group === undefined && isSamePool(karpenter, pool)),
  }),

  chooseReplacement: () => ({ method: 'claim' }),
  // Karpenter may be gone, so the instance is not left to it.
  listCallsBeforeTermination: (reason) => [{ type: 'delete-claim', reason }],

  findSize: ({ lifecycle }) => lifecycle.resource.limits.replicas,
  isFrozen,
  planFreeze: (pool) => {
    const before = pool.lifecycle.resource.limits;
    const limits = freezeLimits(before, countLiveClaims(pool));
    const changes = [
      isFrozen(before) ? [] : `its limit goes from ${before.limit ?? 'none'} to 0`,
      limits.replicas === before.replicas ? [] : `its replicas go to ${limits.replicas}`,
    ];
    return { limits, changes: changes.flat() };
  },
  planAfterDeletion: planClassDeletion,
};

export function isFrozen({ limit }: Limits): boolean {
  return parseQuantity('cpu', String(limit)) === 0;
}

/** Karpenter would remove nodes of its own choice to reach fewer replicas, so they only follow the claims down. */
export function freezeLimits(limits: Limits, claims: number): Limits {
  const { limit, replicas } = limits;
  return {
    limit: isFrozen(limits) ? limit : '0',
    replicas: replicas === undefined ? undefined : Math.min(replicas, claims),
  };
}

function qualifyName({ kind, name }: PoolId): string {
  return `${kind.toLowerCase()}/${name}`;
}

/** The class is remembered until it is seen to be gone, or not to be ours. */
function planClassDeletion(
  { kind }: PoolId,
  retirement: Retirement,
  listing: PoolListing,
  owner: string,
): DecommissionStage {
  const settled = { ...retirement, nodeClass: undefined };
  const nodeClass = listing.classes.find(({ of, name }) => of === kind && name === retirement.nodeClass);
  if (!nodeClass) return { actions: [], retirement: settled };

  const target = `${findGeneration(kind)?.nodeClass.kind} ${nodeClass.name}`;
  const keep = (why: string): Blocker[] => [hold('not-ours-to-delete', `${target} ${why}`)];
  if (nodeClass.owner !== owner) return { actions: keep('is not marked as ours'), retirement: settled };
  const pool = listing.resources.find((each) => each.kind === kind && each.nodeClass === nodeClass.name);
  if (pool) return { actions: keep(`is used by ${pool.name}`), retirement: settled };
  const claim = listing.claims.find((each) => each.pool.kind === kind && each.nodeClass === nodeClass.name);
  if (claim) return { actions: keep(`is used by the claim ${claim.name}`), retirement };
  return { actions: [{ type: 'delete-class', reason: 'decommission', target }], retirement };
}
