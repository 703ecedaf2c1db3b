import type { Retirement } from '../cluster/formats/pool-state.ts';
import type { Estate } from '../cluster/node-pool.ts';
import type { PoolListing } from '../cluster/pool-resource.ts';
import { type Action, blocked, hold } from '../planner/plan.ts';
import { generationOf } from '../providers/karpenter/generations.ts';

export interface Stage {
  actions: Action[];
  retirement: Retirement;
}

/** For a pool that is empty. Deleted any sooner, a Karpenter pool or a node group would drain all its nodes at once. */
export function decideDeletion(
  { facts }: Estate,
  retirement: Retirement,
  pause: Action | undefined,
  now: number,
): Stage {
  if (facts.keeper) return { actions: [hold('not-ours-to-delete', facts.keeper)], retirement };
  if (facts.roleUsers) return { actions: [blocked('role-in-use', facts.roleUsers)], retirement };
  if (pause) return { actions: [pause], retirement };
  return {
    actions: [{ type: 'delete-pool', reason: 'decommission', target: `${facts.kind} ${facts.name}` }],
    retirement: { ...retirement, deletedAt: now, nodeClass: facts.nodeClass },
  };
}

/** For a pool that we have deleted. Its class is remembered until that is seen to be gone, or not to be ours. */
export function decideClass({ facts }: Estate, retirement: Retirement, listing: PoolListing, owner: string): Stage {
  const settled = { ...retirement, nodeClass: undefined };
  const nodeClass = listing.classes.find(({ of, name }) => of === facts.kind && name === retirement.nodeClass);
  if (!nodeClass) return { actions: [], retirement: settled };

  const target = `${generationOf(facts.kind)?.nodeClass.kind} ${nodeClass.name}`;
  const kept = (why: string): Action[] => [hold('not-ours-to-delete', `${target} ${why}`)];
  if (nodeClass.owner !== owner) return { actions: kept('is not marked as ours'), retirement: settled };
  const pool = listing.resources.find((each) => each.kind === facts.kind && each.nodeClass === nodeClass.name);
  if (pool) return { actions: kept(`is used by ${pool.name}`), retirement: settled };
  const claim = listing.claims.find((each) => each.pool.kind === facts.kind && each.nodeClass === nodeClass.name);
  if (claim) return { actions: kept(`is used by the claim ${claim.name}`), retirement };
  return { actions: [{ type: 'delete-class', reason: 'decommission', target }], retirement };
}
