import { foreignnessOf } from '../cluster/formats/deployment-state.ts';
import type { Retirement } from '../cluster/formats/pool-state.ts';
import { ENABLED_TAG, isDiscoverable } from '../cluster/group-tags.ts';
import { type Estate, exists, liveMachines } from '../cluster/node-pool.ts';
import type { PoolListing } from '../cluster/pool-resource.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { type Action, hold } from '../planner/plan.ts';
import { sumOf } from '../primitives/collections.ts';
import { isoTime } from '../primitives/time.ts';
import { generationOf } from '../providers/karpenter/generations.ts';

interface Orphan {
  record: Retirement['orphan'];
  /** Why it is not retired yet. */
  wait: Action | undefined;
}

export interface Orphanage {
  orphans: Map<Estate, Orphan>;
  /** Why no orphan is retired. */
  doubt: Action | undefined;
  /** This run's settings are not the functions', so it neither takes up an orphan nor restores one. */
  isForeign: boolean;
}

export function findOrphans(
  estates: Estate[],
  stateNodes: StateNode[],
  listing: PoolListing,
  cluster: ClusterConfig,
  now: number,
): Orphanage {
  const foreignness = foreignnessOf(listing.state, cluster.fingerprint);
  const isForeign = foreignness !== undefined;
  if (!cluster.orphans.enabled) return { orphans: new Map(), doubt: undefined, isForeign };
  const why = foreignness ?? doubtAbout(listing, cluster);
  const doubt = why === undefined ? undefined : hold('orphans-in-doubt', why);

  // A pool that could not be read stays what it was.
  const found = estates.filter((each) => (each.facts.error ? each.state.retirement?.orphan : isOrphan(each, cluster)));
  const unconfirmed = found.filter(({ state }) => state.confirmedAt === undefined);
  const share = sumOf(unconfirmed, (each) => liveMachines(each).length);
  const total = stateNodes.filter(
    ({ node, instance }) => node.compute === 'ec2' && instance?.state !== 'terminated',
  ).length;

  const judge = (estate: Estate): Orphan => {
    const { facts, state } = estate;
    const isSame = !exists(estate) || state.retirement?.identity === facts.identity;
    const stored = isSame ? state.retirement?.orphan : undefined;
    if (doubt) return { record: stored, wait: doubt };
    // It stays held, or growth elsewhere in the cluster would confirm it.
    const isHeld =
      unconfirmed.includes(estate) && (stored?.isHeld || (share > total / 2 && !state.retirement?.isStopped));
    const record = { since: stored?.since ?? now, isHeld: isHeld || undefined };
    if (isHeld) return { record, wait: hold('needs-confirmation', 'run "poolkeeper decommission --orphans"') };
    const ripeAt = record.since + cluster.orphans.after;
    return { record, wait: now < ripeAt ? hold('orphan', `it is retired from ${isoTime(ripeAt)}`) : undefined };
  };
  return { orphans: new Map(found.map((estate) => [estate, judge(estate)])), doubt, isForeign };
}

function isOrphan(estate: Estate, { name, owner, scaling }: ClusterConfig): boolean {
  const { facts, listed, group, saved, instances, claims, state } = estate;
  if (!exists(estate)) {
    const hasNodes = liveMachines(estate).some(({ node }) => node.compute === 'ec2');
    const isUnfinished = state.retirement?.orphan !== undefined && instances.length + claims.length > 0;
    return generationOf(facts.kind) !== undefined && (hasNodes || isUnfinished);
  }
  // The tag that we have taken off ourselves still counts.
  const tags = { ...(saved?.autoscaler && { [ENABLED_TAG]: saved.autoscaler.value }), ...group?.tags };
  const isDiscovered = scaling.enabled && scaling.discover && isDiscoverable({ tags }, name);
  return facts.owner === owner && !listed && !isDiscovered;
}

function doubtAbout({ error, resources: estates }: PoolListing, { pools }: ClusterConfig): string | undefined {
  if (pools.length === 0) return 'the configuration lists no pool';
  return error ?? estates.find((each) => each.error)?.error;
}
