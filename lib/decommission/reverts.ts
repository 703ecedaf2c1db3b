import type { Retirement } from '../cluster/formats/pool-state.ts';
import { MAX_REVERTS } from '../cluster/formats/pool-state.ts';
import { type Estate, exists } from '../cluster/node-pool.ts';
import { isStopped } from '../cluster/pool-resource.ts';
import { type Action, hold } from '../planner/plan.ts';

/** Brings the record up to date with the pool, and counts it if another writer has let the pool grow again. */
export function withReverts(stored: Retirement, estate: Estate): Retirement {
  if (!exists(estate)) return stored;
  const { facts, group } = estate;
  const size = group?.desired ?? facts.limits.replicas;
  const isStoppedNow = isStopped(facts.limits);
  const isRemade = stored.identity !== undefined && stored.identity !== facts.identity;
  // EKS raises the size itself during an update.
  const hasGrown = !facts.busy && size !== undefined && size > (stored.size ?? size);
  const isReverted = isRemade ? stored.deletedAt !== undefined : stored.isStopped && (!isStoppedNow || hasGrown);
  const { kind, name, owner, since, orphan, reverts } = stored;
  return {
    ...(isRemade ? { kind, name, owner, since, orphan } : stored),
    identity: facts.identity,
    isStopped: isStoppedNow || undefined,
    size,
    reverts: isReverted ? (reverts ?? 0) + 1 : reverts,
  };
}

export function haltOf({ reverts = 0 }: Retirement, name: string): Action | undefined {
  const advice = `have it ignore the pool's size, limits and tags, then run "poolkeeper decommission ${name}"`;
  return reverts >= MAX_REVERTS ? hold('reverted', advice) : undefined;
}
