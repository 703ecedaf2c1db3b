import { terminateInstance } from '../../aws/ec2.ts';
import { deleteGroup } from '../../aws/group-writes.ts';
import { deleteNodeGroup } from '../../aws/node-groups.ts';
import type { StateChange } from '../../cluster/formats/pool-state.ts';
import { isWarm } from '../../cluster/group.ts';
import type { Estate } from '../../cluster/node-pool.ts';
import type { PoolListing } from '../../cluster/pool-resource.ts';
import type { EstateDecision } from '../../decommission/decommission-plan.ts';
import type { Leftover } from '../../decommission/unregistered.ts';
import type { Action, Outcome } from '../../planner/plan.ts';
import { restoreLimits, stopGrowth } from '../../providers/auto-scaling-group/provider.ts';
import { freshGroup, removeStray, withdrawRequest } from '../../providers/auto-scaling-group/sizes.ts';
import { deleteNodeClaim, listNodeClaims } from '../../providers/karpenter/claims.ts';
import { CLASS_GROUP, generationOf, isSamePool, KARPENTER_GROUP } from '../../providers/karpenter/generations.ts';
import { deleteObject } from '../../providers/karpenter/objects.ts';
import type { Cluster } from '../client-cache.ts';
import { type HeldLease, held } from '../lease.ts';
import { nodeFinder } from '../observe/nodes.ts';
import { attempt } from './drain.ts';
import type { PoolOutcome } from './scaling.ts';

export interface EstateOutcome extends PoolOutcome {
  /** Its growth was to be stopped and is not, so nothing is to be removed from it. */
  mayGrow: boolean;
}

/** Makes the calls of a pool's stage, one after another, and none after a stop that did not take. */
export async function applyToEstate(
  cluster: Cluster,
  lease: HeldLease | undefined,
  { estate, change, actions, leftovers }: EstateDecision,
  listing: PoolListing | undefined,
): Promise<EstateOutcome> {
  const outcomes: PoolOutcome['outcomes'] = [];
  const correction: StateChange = {};
  const answered = (action: Action, call: () => Promise<boolean>): Promise<Outcome> =>
    attempt(action, async () => ({ result: action.type === 'hold' || (await call()) ? 'done' : 'absent' }));

  for (const action of actions) {
    const outcome = await answered(action, () => perform(cluster, held(lease), estate, action, listing));
    outcomes.push(outcome);
    if (action.type !== 'stop-growth') continue;
    if (outcome.result !== 'done') return { outcomes, correction, mayGrow: true };
    correction.retirement = change.retirement && { ...change.retirement, isStopped: true };
  }
  const findNode = nodeFinder(cluster.kube);
  for (const leftover of leftovers) {
    const { instanceId, action } = leftover;
    const instance = estate.instances.find(({ id }) => id === instanceId);
    // It may have joined since the nodes were listed.
    const remove = async (): Promise<boolean> =>
      !(instance && (await findNode(instance))) && removeLeftover(cluster, held(lease), estate, leftover);
    outcomes.push({ instanceId, ...(await answered(action, remove)) });
  }
  return { outcomes, correction, mayGrow: false };
}

/** Returns whether things were still as they had been seen. */
async function perform(
  cluster: Cluster,
  lease: HeldLease,
  estate: Estate,
  action: Action,
  listing: PoolListing | undefined,
): Promise<boolean> {
  const { facts, group, saved, state } = estate;
  switch (action.type) {
    case 'stop-growth':
      return stopGrowth(cluster, lease, estate);
    case 'restore':
      return saved !== undefined && restoreLimits(cluster, lease, estate, saved);
    case 'withdraw':
      return group !== undefined && (await withdrawRequest(cluster, lease, group, action.size)) === 'done';
    case 'delete-pool':
      return group ? deleteEmptyGroup(cluster, lease, estate) : deleteKarpenterPool(cluster, lease, estate);
    case 'delete-class': {
      const nodeClass = listing?.classes.find(
        ({ of, name }) => of === facts.kind && name === state.retirement?.nodeClass,
      );
      const resource = generationOf(facts.kind)?.nodeClass.resource;
      lease.check();
      return !!nodeClass && !!resource && deleteObject(cluster.kube, CLASS_GROUP, resource, nodeClass);
    }
    default:
      return true;
  }
}

async function deleteEmptyGroup(cluster: Cluster, lease: HeldLease, { facts, group }: Estate): Promise<boolean> {
  const fresh = await freshGroup(cluster, facts.group ?? '');
  const isEmpty = fresh?.desired === 0 && fresh.members.every(isWarm);
  if (!isEmpty || fresh.createdAt !== group?.createdAt) return false;
  await lease.write((aws) =>
    facts.kind === 'NodeGroup' ? deleteNodeGroup(aws, cluster.config.name, facts.name) : deleteGroup(aws, fresh.name),
  );
  return true;
}

async function deleteKarpenterPool({ kube }: Cluster, lease: HeldLease, { facts }: Estate): Promise<boolean> {
  const generation = generationOf(facts.kind);
  if (!generation || !facts.identity) return false;
  const claims = await listNodeClaims(kube, generation);
  if (claims.some(({ pool, deletedAt }) => isSamePool(pool, facts) && deletedAt === undefined)) return false;
  lease.check();
  return deleteObject(kube, KARPENTER_GROUP, generation.pool.resource, { name: facts.name, uid: facts.identity });
}

async function removeLeftover(
  cluster: Cluster,
  lease: HeldLease,
  { facts }: Estate,
  { instanceId = '', claim, action }: Leftover,
): Promise<boolean> {
  const generation = generationOf(facts.kind);
  lease.check();
  if (claim && generation) return deleteNodeClaim(cluster.kube, generation, claim);
  if (action.type === 'remove') return (await removeStray(cluster, lease, instanceId, action)) === 'done';
  await terminateInstance(cluster.aws, instanceId);
  return true;
}
