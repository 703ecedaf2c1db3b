import type { Scene } from '../cluster/cluster-state.ts';
import { readClusterState } from '../cluster/formats/deployment-state.ts';
import { estatesOf } from '../cluster/node-pool.ts';
import { isEstateOf } from '../cluster/pool-resource.ts';
import type { Inventory } from '../cluster/scaling-data.ts';
import type { Snapshot } from '../cluster/snapshot.ts';
import type { Machine } from '../cluster/state-node.ts';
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

export function clusterBusy({ busy }: Inventory): Action | undefined {
  return busy === undefined ? undefined : hold('cluster-busy', busy);
}

/** The stage of each pool, and what there is to say about the cluster or about a listed pool that was not found. */
export function decideEstates(
  machines: Machine[],
  listingDoubt: Action | undefined,
  { snapshot, inventory, cluster }: { snapshot: Snapshot; inventory: Inventory; cluster: ClusterConfig },
  now: number,
): { estates: EstateDecision[]; remarks: { pool?: string; action: Action }[] } {
  const { register } = inventory;
  if (!register || !allowsRetirement(cluster)) return { estates: [], remarks: [] };
  const estates = estatesOf(register, machines, snapshot, cluster);
  const orphanage = findOrphans(estates, machines, register, cluster, now);
  const outlook = {
    cluster,
    register,
    orphanage,
    machines,
    listingDoubt,
    pauses: snapshot.pauses,
    busy: clusterBusy(inventory),
    now,
  };
  const unfound = cluster.pools
    .filter((pool) => pool.decommission && !(pool.karpenter && register.error))
    .filter((pool) => !estates.some(({ facts }) => isEstateOf(pool, facts)));
  return {
    estates: estates.map((estate) => decideEstate(estate, outlook)),
    remarks: [
      ...distinct([register.error]).map((error) => ({ action: hold('call-failed', error) })),
      ...distinct([orphanage.doubt]).map((action) => ({ action })),
      ...unfound.map(({ name }) => ({ pool: name, action: hold('pool-gone') })),
    ],
  };
}

/** Gathers the nodes that are to go, whether with their pool, by request, for a ceiling or in a roll, and decides on each. */
export function decideRetirement(
  scene: Scene,
  estates: EstateDecision[],
  snapshot: Snapshot,
  cluster: ClusterConfig,
): Batch {
  const { machines, supplies, inventory, now } = scene;
  const asked = inventory.register && allowsRetirement(cluster) ? machines : [];
  const requests = cohortsOfRequests(asked, {
    estates,
    supplies,
    cluster,
    pauses: snapshot.pauses,
    busy: clusterBusy(inventory),
    now,
  });
  const cohorts = [
    ...cohortsOfEstates(estates, cluster, now),
    ...requests.cohorts,
    ...distinct(
      supplies.flatMap(({ course, rolling }) => [inventory.busy ? undefined : course?.cohort, rolling?.cohort]),
    ),
  ];
  // A node that is to go for several reasons goes for the first.
  const claimed = new Set<Machine>();
  for (const { members } of cohorts) {
    for (const machine of members.keys()) claimed.has(machine) ? members.delete(machine) : claimed.add(machine);
  }

  const excuses = new Map([
    ...estates.flatMap(({ estate, actions: [action] }) =>
      action ? estate.machines.map((each) => [each, action] as const) : [],
    ),
    ...supplies.flatMap(({ pool, rolling }) =>
      rolling ? pool.machines.map((each) => [each, rolling.remark] as const) : [],
    ),
    ...requests.held.map(({ machine, action }) => [machine, action] as const),
  ]);
  const untouched = new Set(estates.flatMap(({ estate, nodes }) => (nodes === 'untouched' ? estate.machines : [])));
  const stored = readClusterState(inventory.register?.state);
  const state = stored instanceof InputError ? undefined : stored;
  const terms = { cohorts, untouched, excuses, state, pods: snapshot.pods };
  const batch = retireNodes(scene, terms, cluster);
  const held = requests.held.map(({ machine: { node }, pool, action }) => ({ node, pool, actions: [action] }));
  return { ...batch, nodes: [...batch.nodes, ...held].map((node) => ({ ...node, isRetiring: true })) };
}
