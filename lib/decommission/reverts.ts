import { MAX_REVERTS } from '../cluster/formats/pool-state.ts';
import type { Retirement } from '../cluster/formats/retirement.ts';
import type { RetirablePool } from '../cluster/node-pool.ts';
import { exists } from '../cluster/node-pool.ts';
import { countUnattached } from '../cluster/unattached.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { findRules } from '../providers/kinds.ts';

/** Brings the record up to date with the pool, and counts it if another writer has let the pool scale up again. */
export function countReverts(stored: Retirement, pool: RetirablePool): Retirement {
  if (!exists(pool)) return stored;
  const { resource } = pool.lifecycle;
  const rules = findRules(pool.id);
  const [size, isFrozen] = [rules.findSize(pool), rules.isFrozen(resource.limits)];
  const isRemade = stored.identity !== undefined && stored.identity !== resource.identity;
  // EKS raises the size itself during an update.
  const isLarger = !resource.busy && size !== undefined && size - countUnattached(pool.group) > (stored.size ?? size);
  const isReverted = isRemade ? stored.deletedAt !== undefined : stored.isStopped && (!isFrozen || isLarger);

  const { kind, name, owner, since, orphan, reverts } = stored;
  return {
    ...(isRemade ? { kind, name, owner, since, orphan } : stored),
    identity: resource.identity,
    group: resource.group,
    isStopped: isFrozen || undefined,
    size,
    reverts: isReverted ? (reverts ?? 0) + 1 : reverts,
  };
}

/** A size that is set back before the next pass would otherwise look as if it had never fallen. */
export function noteRemovals(retirement: Retirement, size: number): Retirement {
  return { ...retirement, size: Math.max(0, Math.min(retirement.size ?? size, size)) };
}

export function findHalt({ reverts = 0 }: Retirement, name: string): Blocker | undefined {
  const advice = `have it ignore the pool's size, limits and tags, then run "poolkeeper decommission ${name}"`;
  return reverts >= MAX_REVERTS ? hold('reverted', advice) : undefined;
}
