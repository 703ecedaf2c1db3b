import type { ClusterState } from '../cluster/cluster-state.ts';
import { indexDisruptionPauses } from '../cluster/formats/pause.ts';
import { findHealthGate, findListingDoubt, findUnlistedNodes } from '../cluster/health.ts';
import { isScalable } from '../cluster/node-pool.ts';
import { isPresent } from '../cluster/pod.ts';
import type { PodRequirements } from '../cluster/pod-requirements.ts';
import type { ScalingData } from '../cluster/scaling-data.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { buildStateNodes } from '../cluster/state-node.ts';
import { reviewZonalShifts } from '../cluster/zonal-shifts.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { compareBy } from '../primitives/collections.ts';
import { findExclusion, findUnreadLaunch, isAboutToBeScheduled, isPending } from '../provisioning/pending-pods.ts';
import { indexPodDisruptionBudgets } from '../scheduling/pod-disruption-budgets.ts';
import { SEARCH_BUDGET } from '../scheduling/search-budget.ts';
import { SchedulingSimulator } from '../scheduling/simulator.ts';
import { indexSleepingPods } from '../sleep/pods.ts';
import { findSleep } from '../sleep/schedule.ts';
import { spareUnlisted } from '../sleep/unlisted.ts';
import { hold } from './blocker.ts';
import { buildNodePools } from './node-pools.ts';

/** The first stage: what was read, joined into nodes and pools. */
export function buildClusterState(
  snapshot: ClusterSnapshot,
  scalingData: ScalingData,
  config: ClusterConfig,
  now: number,
): ClusterState {
  const { scaling } = config;
  const nodes = buildStateNodes(snapshot, config, now).sort(compareBy(({ node }) => node.name));
  const pools = buildNodePools(snapshot, nodes, config, now);
  const emptySimulator = new SchedulingSimulator([], scalingData);

  const unbound = snapshot.pods.filter((pod) => isPresent(pod) && !pod.node && !pod.nominatedNode);
  const sleep = spareUnlisted(findSleep(config, snapshot.pauses, now), pools, config);
  const findSleepBlocker = indexSleepingPods(sleep, pools, emptySimulator);
  const unschedulable = unbound.filter(isPending).map((pod) => ({
    pod,
    blocker: findSleepBlocker(pod) ?? findExclusion(pod, emptySimulator, scaling, now) ?? findUnreadLaunch(pools, pod),
  }));
  const pendingPods = unschedulable.filter(({ blocker }) => !blocker).map(({ pod }) => pod);
  const newPods = unbound.filter((pod) => isAboutToBeScheduled(pod, scaling));

  const requirements = new Set<PodRequirements>();
  for (const some of [...nodes.map(({ pods }) => pods), pendingPods, newPods, scalingData.daemons]) {
    for (const pod of some) requirements.add(pod.requirements);
  }
  const unlisted = findUnlistedNodes(snapshot, now);
  return {
    config,
    now,
    snapshot,
    scalingData,
    nodes,
    pools,
    scalablePools: pools.filter(isScalable).sort(
      compareBy(
        ({ name }) => name,
        ({ group }) => group.name,
      ),
    ),
    pendingPods,
    ignoredPods: unschedulable.flatMap(({ pod, blocker }) => (blocker ? { pod, blocker } : [])),
    newPods,
    requirements: [...requirements],
    searchBudget: snapshot.searchBudget ?? SEARCH_BUDGET,
    emptySimulator,
    findPodDisruptionBudgets: indexPodDisruptionBudgets(scalingData.podDisruptionBudgets),
    sleep,
    zonalShifts: reviewZonalShifts(snapshot, config, now),
    findDisruptionPause: indexDisruptionPauses(snapshot.pauses, config, now),
    busy: scalingData.busy === undefined ? undefined : hold('cluster-busy', scalingData.busy),
    healthGate: findHealthGate(
      nodes.filter(({ node }) => node.compute === 'ec2'),
      unlisted.length,
      scaling,
    ),
    listingDoubt: findListingDoubt(nodes, unlisted),
  };
}
