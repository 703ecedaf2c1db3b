import type { Scene } from '../cluster/cluster-state.ts';
import { readDeploymentState } from '../cluster/formats/deployment-state.ts';
import { estatesOf } from '../cluster/node-pool.ts';
import { isEstateOf } from '../cluster/pool-resource.ts';
import type { ScalingData } from '../cluster/scaling-data.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { allowsRetirement } from '../config/settings.ts';
import type { Batch } from '../disruption/engine.ts';
import { cohortsOfEstates, cohortsOfRequests } from '../disruption/methods/decommission.ts';
import { retireNodes } from '../disruption/nodes.ts';
import { type Action, hold } from '../planner/plan.ts';
import { distinct } from '../primitives/collections.ts';
import { InputError } from '../primitives/errors.ts';
import type { EstateDecision } from './decommission-plan.ts';
import { findOrphans } from './orphans.ts';
import { decideEstate } from './stages.ts';

export function clusterBusy({ busy }: ScalingData): Action | undefined {
  return busy === undefined ? undefined : hold('cluster-busy', busy);
}

/** The stage of each pool, and what there is to say about the cluster or about a listed pool that was not found. */
export function decideEstates(
  stateNodes: StateNode[],
  listingDoubt: Action | undefined,
  { snapshot, scalingData, cluster }: { snapshot: ClusterSnapshot; scalingData: ScalingData; cluster: ClusterConfig },
  now: number,
): { estates: EstateDecision[]; remarks: { pool?: string; action: Action }[] } {
  const { listing } = scalingData;
  if (!listing || !allowsRetirement(cluster)) return { estates: [], remarks: [] };
  const estates = estatesOf(listing, stateNodes, snapshot, cluster);
  const orphanage = findOrphans(estates, stateNodes, listing, cluster, now);
  const outlook = {
    cluster,
    listing,
    orphanage,
    stateNodes,
    listingDoubt,
    pauses: snapshot.pauses,
    busy: clusterBusy(scalingData),
    now,
  };
  const unfound = cluster.pools
    .filter((pool) => pool.decommission && !(pool.karpenter && listing.error))
    .filter((pool) => !estates.some(({ facts }) => isEstateOf(pool, facts)));
  return {
    estates: estates.map((estate) => decideEstate(estate, outlook)),
    remarks: [
      ...distinct([listing.error]).map((error) => ({ action: hold('call-failed', error) })),
      ...distinct([orphanage.doubt]).map((action) => ({ action })),
      ...unfound.map(({ name }) => ({ pool: name, action: hold('pool-gone') })),
    ],
  };
}

/** Gathers the nodes that are to go, whether with their pool, by request, for a ceiling or in a roll, and decides on each. */
export function decideRetirement(
  scene: Scene,
  estates: EstateDecision[],
  snapshot: ClusterSnapshot,
  cluster: ClusterConfig,
): Batch {
  const { stateNodes, supplies, scalingData, now } = scene;
  const asked = scalingData.listing && allowsRetirement(cluster) ? stateNodes : [];
  const requests = cohortsOfRequests(asked, {
    estates,
    supplies,
    cluster,
    pauses: snapshot.pauses,
    busy: clusterBusy(scalingData),
    now,
  });
  const cohorts = [
    ...cohortsOfEstates(estates, cluster, now),
    ...requests.cohorts,
    ...distinct(
      supplies.flatMap(({ course, rolling }) => [scalingData.busy ? undefined : course?.cohort, rolling?.cohort]),
    ),
  ];
  // A node that is to go for several reasons goes for the first.
  const claimed = new Set<StateNode>();
  for (const { members } of cohorts) {
    for (const stateNode of members.keys()) claimed.has(stateNode) ? members.delete(stateNode) : claimed.add(stateNode);
  }

  const excuses = new Map([
    ...estates.flatMap(({ estate, actions: [action] }) =>
      action ? estate.stateNodes.map((each) => [each, action] as const) : [],
    ),
    ...supplies.flatMap(({ pool, rolling }) =>
      rolling ? pool.stateNodes.map((each) => [each, rolling.remark] as const) : [],
    ),
    ...requests.held.map(({ stateNode, action }) => [stateNode, action] as const),
  ]);
  const untouched = new Set(estates.flatMap(({ estate, nodes }) => (nodes === 'untouched' ? estate.stateNodes : [])));
  const stored = readDeploymentState(scalingData.listing?.state);
  const state = stored instanceof InputError ? undefined : stored;
  const terms = { cohorts, untouched, excuses, state, pods: snapshot.pods };
  const batch = retireNodes(scene, terms, cluster);
  const held = requests.held.map(({ stateNode: { node }, pool, action }) => ({ node, pool, actions: [action] }));
  return { ...batch, nodes: [...batch.nodes, ...held].map((node) => ({ ...node, isRetiring: true })) };
}
