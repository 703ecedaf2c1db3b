import { indexDisruptionPauses } from '../cluster/formats/pause.ts';
import { listTags } from '../cluster/group.ts';
import type { NodePool } from '../cluster/node-pool.ts';
import type { PoolId, PoolResource } from '../cluster/pool-resource.ts';
import { indexPrices } from '../cluster/prices.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { buildStateNodes } from '../cluster/state-node.ts';
import { reviewZonalShifts } from '../cluster/zonal-shifts.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { findListedPool, selectsGroups } from '../config/settings.ts';
import { addLifecycle, blockAmbiguous } from '../decommission/lifecycle.ts';
import { groupBy } from '../primitives/collections.ts';
import { findEarliest } from '../primitives/time.ts';
import { findPoolName, identifyGroup, isMeantBy } from '../providers/kinds.ts';
import { findUsualAttachLimits } from '../provisioning/offerings.ts';
import { isPending } from '../provisioning/pending-pods.ts';
import type { ScalingInputs } from '../provisioning/pool-scaling.ts';
import { resolveScaling } from '../provisioning/pool-scaling.ts';
import { findSleep } from '../sleep/schedule.ts';
import { spareUnlisted } from '../sleep/unlisted.ts';

const BLANK: Omit<NodePool, 'name'> = {
  id: undefined,
  config: undefined,
  group: undefined,
  nodes: [],
  offerings: [],
  scaling: undefined,
  scalingFailure: undefined,
  lifecycle: undefined,
};

/** Every pool that a provider lists, that has a group or nodes, or that the configuration names. */
export function buildNodePools(
  snapshot: ClusterSnapshot,
  nodes: StateNode[],
  config: ClusterConfig,
  now: number,
): NodePool[] {
  const { scalingData } = snapshot;
  const known = markSeveral(listKnownPools(snapshot, nodes, config));
  const unfound = config.pools
    .filter((listed) => !known.some((pool) => pool.config === listed))
    .map((listed): NodePool => ({ ...BLANK, name: listed.name, config: listed }));
  const pools = [...known, ...unfound];
  const podsWaitingSince = findEarliest(snapshot.pods.filter(isPending).map(({ createdAt }) => createdAt));
  const findPrice = indexPrices(scalingData?.prices, config);
  const usualAttachLimits = findUsualAttachLimits(scalingData?.attachLimits ?? []);
  const inputs = scalingData && {
    snapshot,
    scalingData,
    config,
    nodes,
    podsWaitingSince,
    findPrice,
    usualAttachLimits,
    sleep: spareUnlisted(findSleep(config, snapshot.pauses, now), pools, config),
    zonalShifts: reviewZonalShifts(snapshot, config, now),
    findDisruptionPause: indexDisruptionPauses(snapshot.pauses, config, now),
    now,
  };
  return [...(inputs ? addScaling(pools, inputs) : pools), ...listUnknownPools(pools, nodes, config)];
}

/** The pools as of the snapshot's own time, for a caller that has no StateNodes yet. */
export function listNodePools(snapshot: ClusterSnapshot, config: ClusterConfig): NodePool[] {
  const { takenAt } = snapshot;
  return buildNodePools(snapshot, buildStateNodes(snapshot, config, takenAt), config, takenAt);
}

function listKnownPools(snapshot: ClusterSnapshot, nodes: StateNode[], config: ClusterConfig): NodePool[] {
  const listing = snapshot.scalingData?.listing;
  // One that was detached for a replacement still needs the pool's role and security groups until it is gone.
  const byGroup = groupBy(
    nodes,
    ({ group, record }) => group?.name ?? (record?.replacement?.method === 'detach' ? record.group : undefined),
  );
  const toPool = (
    { kind, name, tags }: Pick<PoolResource, 'kind' | 'name' | 'tags'>,
    groupName: string | undefined,
  ): NodePool & { id: PoolId } => {
    const group = snapshot.groups.find((each) => each.name === groupName);
    // A group need not carry the tag that names its node group, so what was read for scaling counts too.
    const scaledAs = group && snapshot.scalingData?.pools.find((observed) => observed.group === group.name)?.name;
    const listed =
      config.pools.find((pool) => isMeantBy(pool, { kind, name, group: groupName, tags })) ??
      findListedPool(config, scaledAs);
    const own = (group && byGroup.get(group.name)) ?? [];
    return { ...BLANK, name: listed?.name ?? name, id: { kind, name }, config: listed, group, nodes: own };
  };

  const cluster = listing && { nodes, instances: snapshot.instances, listing };
  const retirable =
    cluster?.listing.resources.map((resource) => addLifecycle(toPool(resource, resource.group), resource, cluster)) ??
    [];
  const unlisted = snapshot.groups.filter((group) => !retirable.some((pool) => pool.group === group));
  return [
    ...blockAmbiguous(retirable, config),
    ...unlisted.map((group) => toPool({ ...identifyGroup(group), tags: listTags(group) }, group.name)),
  ];
}

function markSeveral(pools: NodePool[]): NodePool[] {
  const byConfig = groupBy(pools, ({ config }) => (config && selectsGroups(config) ? config : undefined));
  return pools.map((pool) =>
    pool.config && (byConfig.get(pool.config)?.length ?? 0) > 1 ? { ...pool, isOneOfSeveral: true } : pool,
  );
}

function addScaling(given: NodePool[], inputs: ScalingInputs): NodePool[] {
  const pools = [...given];
  for (const observed of inputs.scalingData.pools) {
    const holder = given.find(({ group }) => group !== undefined && group.name === observed.group);
    const listed = [holder, ...given].find((pool) => pool?.config?.name === observed.name);
    // A group that is listed twice is scaled under the name that asks for that.
    const [own, pool] = listed ? [listed, { ...listed, ...pickMembers(holder) }] : [holder, holder ?? BLANK];
    const named = { ...pool, name: pool.config?.name ?? observed.name };
    pools[own ? given.indexOf(own) : pools.length] = { ...named, ...resolveScaling(named, observed, inputs) };
  }
  return pools;
}

function pickMembers(pool: NodePool | undefined): Partial<NodePool> {
  return pool ? { id: pool.id, group: pool.group, nodes: pool.nodes } : {};
}

/** Those that only their nodes tell of. */
function listUnknownPools(pools: NodePool[], nodes: StateNode[], config: ClusterConfig): NodePool[] {
  const placed = new Set(pools.flatMap((pool) => pool.nodes));
  const byName = groupBy(
    nodes.filter((stateNode) => !placed.has(stateNode)),
    ({ record, instance, node }) => record?.pool ?? findPoolName(config, instance, node),
  );
  return [...byName].flatMap(([name, own]) => (name === undefined ? [] : { ...BLANK, name, nodes: own }));
}
