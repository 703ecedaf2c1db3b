import type { ClusterState } from '../cluster/cluster-state.ts';
import { explainForeignness } from '../cluster/formats/deployment-state.ts';
import type { Retirement } from '../cluster/formats/retirement.ts';
import { ENABLED_TAG, isDiscoverable } from '../cluster/group-tags.ts';
import type { RetirablePool } from '../cluster/node-pool.ts';
import { exists, listLiveNodes } from '../cluster/node-pool.ts';
import type { PoolListing } from '../cluster/pool-resource.ts';
import { withAllJobs } from '../config/jobs.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { selectsGroups } from '../config/settings.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { sumBy } from '../primitives/collections.ts';
import { formatTime } from '../primitives/time.ts';

interface Orphan {
  record: Retirement['orphan'];
  /** Why it is not retired yet. */
  wait: Blocker | undefined;
}

export interface Orphans {
  found: Map<RetirablePool, Orphan>;
  /** Why no orphan is retired. */
  doubt: Blocker | undefined;
  /** This run's settings are not the functions', so it neither takes up an orphan nor restores one. */
  isForeign: boolean;
}

export function findOrphans(
  pools: RetirablePool[],
  listing: PoolListing,
  { config, nodes, sleep, now }: ClusterState,
): Orphans {
  const foreignness = explainForeignness(listing.state, config.fingerprint);
  const isForeign = foreignness !== undefined;
  if (!config.orphans.enabled) return { found: new Map(), doubt: undefined, isForeign };
  const why = foreignness ?? findDoubt(pools, listing, config);
  const doubt = why === undefined ? undefined : hold('orphans-in-doubt', why);

  const found = pools.filter((pool) => {
    const { resource, state } = pool.lifecycle;
    // Asleep, the cluster's main pool would hold too few nodes to need confirming. So none is taken up before it has woken.
    const isTakenUp = state.confirmedAt !== undefined || (state.retirement?.orphan && state.retirement.isStopped);
    if (!isTakenUp && (sleep || state.sleep?.isAsleep || state.retirement?.isAsleep)) return false;
    // A pool that could not be read stays what it was.
    return resource.error ? state.retirement?.orphan : isOrphan(pool, withAllJobs(config));
  });
  const unconfirmed = found.filter(({ lifecycle }) => lifecycle.state.confirmedAt === undefined);
  // A pool that has just woken has instances, and no nodes yet.
  const joining = sumBy(unconfirmed, (pool) =>
    Math.max(0, pool.lifecycle.instances.length - listLiveNodes(pool).length),
  );
  const share = joining + sumBy(unconfirmed, (pool) => listLiveNodes(pool).length);
  const total =
    joining + nodes.filter(({ node, instance }) => node.compute === 'ec2' && instance?.state !== 'terminated').length;

  const judge = (pool: RetirablePool): Orphan => {
    const { resource, state } = pool.lifecycle;
    const isSame = !exists(pool) || state.retirement?.identity === resource.identity;
    const stored = isSame ? state.retirement?.orphan : undefined;
    if (doubt) return { record: stored, wait: doubt };
    // It stays held, or a scale-up elsewhere in the cluster would confirm it.
    const isHeld =
      unconfirmed.includes(pool) && (stored?.isHeld || (share > total / 2 && !state.retirement?.isStopped));
    const record = { since: stored?.since ?? now, isHeld: isHeld || undefined };
    if (isHeld) return { record, wait: hold('needs-confirmation', 'run "poolkeeper decommission --orphans"') };
    const dueAt = record.since + config.orphans.after;
    return { record, wait: now < dueAt ? hold('orphan', `it is retired from ${formatTime(dueAt)}`) : undefined };
  };
  return { found: new Map(found.map((pool) => [pool, judge(pool)])), doubt, isForeign };
}

function isOrphan(pool: RetirablePool, { name, owner, scaling }: ClusterConfig): boolean {
  const { resource, saved, instances, claims, state } = pool.lifecycle;
  if (!exists(pool)) {
    const hasNodes = listLiveNodes(pool).some(({ node }) => node.compute === 'ec2');
    const isUnfinished = state.retirement?.orphan !== undefined && instances.length + claims.length > 0;
    return hasNodes || isUnfinished;
  }
  // The tag that we have taken off ourselves still counts.
  const tags = { ...(saved?.autoscaler && { [ENABLED_TAG]: saved.autoscaler.value }), ...pool.group?.tags };
  const isDiscovered = scaling.enabled && scaling.discover && isDiscoverable({ tags }, name);
  return resource.owner === owner && !pool.config && !isDiscovered;
}

function findDoubt(
  found: RetirablePool[],
  { error, resources }: PoolListing,
  { pools }: ClusterConfig,
): string | undefined {
  if (pools.length === 0) return 'the configuration lists no pool';
  // The group that a misspelt pattern was meant for looks like an orphan.
  const unmatched = pools.find(
    (pool) => selectsGroups(pool) && !pool.decommission && !found.some(({ config }) => config === pool),
  );
  return (
    error ?? resources.find((each) => each.error)?.error ?? (unmatched && `the pool ${unmatched.name} matches no group`)
  );
}
