import { findOwnedInstances, terminateInstance } from '../../aws/ec2.ts';
import type { RetirablePool } from '../../cluster/node-pool.ts';
import { countLiveClaims } from '../../cluster/node-pool.ts';
import { encodeSaved } from '../../cluster/pool-resource.ts';
import type { HeldLease } from '../../controllers/lease.ts';
import { toMessage } from '../../primitives/errors.ts';
import type { Provider } from '../provider.ts';
import { listClaimedNodes } from './claimed-nodes.ts';
import { deleteNodeClaim, listNodeClaims } from './claims.ts';
import {
  CLASS_GROUP,
  findGeneration,
  findKarpenterPool,
  GENERATIONS,
  isSamePool,
  KARPENTER_GROUP,
} from './generations.ts';
import { deleteObject } from './objects.ts';
import type { Settings } from './pools.ts';
import { listKarpenter, updatePool } from './pools.ts';
import { freezeLimits, isFrozen, karpenterRules } from './rules.ts';

export const karpenterProvider: Provider = {
  rules: karpenterRules,

  async list({ kube }, { nodes }) {
    try {
      const listed = await listKarpenter(kube);
      // Nodes can outlive their pool, which is then listed as gone.
      const labelled = nodes.flatMap(({ compute, labels }) => (compute === 'ec2' && findKarpenterPool(labels)) || []);
      return { ...listed, resources: [...listed.resources, ...labelled.map((pool) => ({ ...pool, limits: {} }))] };
    } catch (error) {
      return { resources: [], error: toMessage(error) };
    }
  },

  // Whether or not a claim or a Node is left of them.
  findInstances: ({ aws, config }) =>
    findOwnedInstances(
      aws,
      config.name,
      GENERATIONS.map(({ label }) => label),
    ),

  listClaimedNodes: ({ kube }) => listClaimedNodes(kube),

  async remove(_cluster, lease, { instanceId = '', claim }) {
    const generation = claim && findGeneration(claim.pool.kind);
    if (claim && generation) return deleteNodeClaim(lease.kube, generation, claim);
    await lease.write((aws) => terminateInstance(aws, instanceId));
    return true;
  },

  freeze: (cluster, lease, pool) =>
    changeLimits(lease, pool, ({ limits, saved }) => ({
      limits: freezeLimits(limits, countLiveClaims(pool)),
      saved: saved ?? encodeSaved(cluster.config.owner, limits),
    })),

  unfreeze: (_cluster, lease, pool, { limit, replicas }) =>
    changeLimits(lease, pool, ({ limits }) => ({
      limits: isFrozen(limits) ? { limit, replicas: replicas && Math.max(replicas, limits.replicas ?? 0) } : limits,
      saved: undefined,
    })),

  async delete({ kube }, lease, { id, lifecycle }) {
    const [generation, uid] = [findGeneration(id.kind), lifecycle.resource.identity];
    if (!generation || !uid) return false;
    const claims = await listNodeClaims(kube, generation);
    if (claims.some(({ pool, deletedAt }) => isSamePool(pool, id) && deletedAt === undefined)) return false;
    return deleteObject(lease.kube, KARPENTER_GROUP, generation.pool.resource, { name: id.name, uid });
  },

  async deleteClass(_cluster, lease, { id, lifecycle }, { classes }) {
    const nodeClass = classes.find(({ of, name }) => of === id.kind && name === lifecycle.state.retirement?.nodeClass);
    const resource = findGeneration(id.kind)?.nodeClass.resource;
    return !!nodeClass && !!resource && deleteObject(lease.kube, CLASS_GROUP, resource, nodeClass);
  },
};

async function changeLimits(
  lease: HeldLease,
  { id, lifecycle }: RetirablePool,
  change: (current: Settings) => Settings,
): Promise<boolean> {
  const generation = findGeneration(id.kind);
  return generation !== undefined && updatePool(lease.kube, generation, lifecycle.resource, change);
}
