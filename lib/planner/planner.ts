import { isUnstored } from '../cluster/formats/pool-state.ts';
import { findHealthGate, findListingDoubt, findUnlistedNodes } from '../cluster/health.ts';
import { isPresent, podName } from '../cluster/pod.ts';
import type { ScalingData } from '../cluster/scaling-data.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { buildStateNodes } from '../cluster/state-node.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { plansRetirement, sizesPools } from '../config/settings.ts';
import { clusterBusy, decideEstates, decideRetirement } from '../decommission/decommission.ts';
import type { Batch } from '../disruption/engine.ts';
import { bindingOf } from '../disruption/method.ts';
import { planRoll, type RollTerms } from '../disruption/roll.ts';
import { by, groupBy } from '../primitives/collections.ts';
import { reviewLaunches } from '../provisioning/backoff.ts';
import { Supply } from '../provisioning/next-nodes.ts';
import { awaitedFrom, exclusionOf, isPending } from '../provisioning/pending-pods.ts';
import { resolvePool } from '../provisioning/pool-scaling.ts';
import type { Growth } from '../provisioning/scale-up.ts';
import { SchedulingSimulator } from '../scheduling/simulator.ts';
import { steerPool } from '../signals/pools.ts';
import { measuresOf, UNMET } from './measures.ts';
import { asBlocked, type Entry, entryFor, hold, previewStatus } from './plan.ts';
import type { NodeDecision } from './pool-plan.ts';
import { type Decision, entriesOf, movesNode } from './pool-plan.ts';
import { decidePool } from './scaling-plan.ts';
import { settle } from './settle.ts';

/** What a pass would do about pools, as the lines of a plan. */
export function previewScaling(snapshot: ClusterSnapshot, cluster: ClusterConfig, now: number): Entry[] {
  const { scalingData } = snapshot;
  const isLacking = (sizesPools(cluster) && !scalingData) || (plansRetirement(cluster) && !scalingData?.listing);
  if (isLacking) return [entryFor({ cluster: cluster.id }, hold('not-in-snapshot'), 'blocked')];
  if (!scalingData || !(sizesPools(cluster) || scalingData.listing)) return [];
  return entriesOf(decideScaling(snapshot, scalingData, cluster, now), previewStatus(cluster));
}

/** Retiring comes first, since it says which pools are left to size and which pods will need room in them. */
export function decideScaling(
  snapshot: ClusterSnapshot,
  scalingData: ScalingData,
  cluster: ClusterConfig,
  now: number,
): Decision {
  const { scaling, retirement } = cluster;
  const given = { snapshot, scalingData, cluster };
  const stateNodes = buildStateNodes(snapshot, scalingData, scaling, now).sort(by(({ node }) => node.name));
  const unlisted = findUnlistedNodes(snapshot, now);
  const onEc2 = stateNodes.filter(({ node }) => node.compute === 'ec2');
  const healthGate = findHealthGate(onEc2, unlisted.length, scaling);
  const listingDoubt = findListingDoubt(stateNodes, unlisted);
  const { estates, remarks } = decideEstates(stateNodes, listingDoubt, given, now);
  const retiring = estates.filter(({ isRetiring }) => isRetiring).map(({ estate }) => estate);
  for (const stateNode of retiring.flatMap((estate) => estate.stateNodes)) stateNode.isRetiring = true;
  const isRetired = (name: string, group: string | undefined): boolean =>
    retiring.some((estate) => estate.listed?.name === name || (group && estate.group?.name === group)) ||
    remarks.some(({ pool }) => pool === name);

  const byGroup = groupBy(stateNodes, ({ group }) => group?.name ?? '');
  const resolved = scalingData.pools
    .filter(({ name, group }) => !isRetired(name, group))
    .sort(by(({ name }) => name))
    .map((facts) => resolvePool(facts, byGroup.get(facts.group ?? facts.name) ?? [], given, now));
  const rules = new SchedulingSimulator([], scalingData);
  const rollTerms: RollTerms = {
    cluster,
    obstacle: clusterBusy(scalingData) ?? healthGate,
    isBound: (stateNode) => !!bindingOf(stateNode, 'roll', given, retirement.waitForRoom ? rules : undefined),
    now,
  };
  const supplies = resolved.flatMap((pool) => {
    if ('problem' in pool) return [];
    const launches = reviewLaunches(pool, stateNodes, scaling, now);
    return new Supply(pool, launches, scalingData.daemons, pool.roll && planRoll(pool, pool.roll, launches, rollTerms));
  });

  const unknown = resolved.filter((pool) => 'problem' in pool);
  const unbound = snapshot.pods.filter((pod) => isPresent(pod) && !pod.node && !pod.nominatedNode);
  const waiting = unbound
    .filter(isPending)
    .map((pod) => ({ pod, action: exclusionOf(pod, rules, scaling, now) ?? awaitedFrom(unknown, pod) }));
  const counting = waiting.filter(({ action }) => !action).map(({ pod }) => pod);
  const pending = scaling.enabled ? counting : [];
  const unplaced = unbound.filter((pod) => !isPending(pod));

  const scene = { stateNodes, supplies, pending, unplaced, scalingData, scaling, cluster, healthGate, now };
  for (const supply of supplies) supply.course = steerPool(supply, scene, counting, rules, cluster);
  const batch = decideRetirement(scene, estates, snapshot, cluster);
  const { growth, nodes } = settle(batch.scene, healthGate ?? clusterBusy(scalingData));
  const doubt = healthGate ?? listingDoubt;
  // Where no pool is sized, what becomes of the timers on nodes is for the clean-up to say.
  const removals = [
    ...blockWithoutRoom(batch, growth),
    ...nodes.filter((each) => sizesPools(cluster) || movesNode(each)),
  ];
  const pods = [
    ...waiting.flatMap(({ pod, action }) => (action && scaling.enabled ? [{ pod, action }] : [])),
    ...growth.unhelped,
  ];

  return {
    cluster: cluster.id,
    measures: measuresOf(scene, growth, { pending: waiting.length, actions: pods.map(({ action }) => action) }),
    unknown,
    remarks: [...remarks, ...(healthGate ? [{ action: healthGate }] : [])],
    estates: estates.filter(({ estate, actions, change }) => actions.length > 0 || isUnstored(change, estate.state)),
    pools: supplies.map((supply) =>
      decidePool(supply, { growth, nodes, removals, doubt, stranded: batch.stranded }, cluster, now),
    ),
    nodes: removals.sort(
      by(
        ({ pool = '' }) => pool,
        ({ node }) => node.name,
      ),
    ),
    pods: pods.sort(by(({ pod }) => podName(pod))),
  };
}

/** A node that waits for room is blocked unless that room is being bought. */
function blockWithoutRoom({ nodes, stranded, scene }: Batch, { unhelped }: Growth): NodeDecision[] {
  const helped = new Set(scene.pending.map(({ uid }) => uid));
  for (const { pod, action } of unhelped) if (UNMET.has(action.reason)) helped.delete(pod.uid);
  const stuck = [...stranded].filter(([, pods]) => pods.some(({ uid }) => !helped.has(uid))).map(([{ pool }]) => pool);
  return nodes.map((node) => ({
    ...node,
    actions: node.actions.map((action) =>
      action.reason === 'no-room-elsewhere' ? asBlocked(action, stuck.includes(node.pool)) : action,
    ),
  }));
}
