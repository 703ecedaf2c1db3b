// When a scale-up may be launched in two waves, and what the second is for. `wave-search.ts` says why.

import type { ClusterState } from '../cluster/cluster-state.ts';
import type { Pod } from '../cluster/pod.ts';
import { findTier } from '../drain/evictions.ts';
import { ModelNodes } from '../packing/model-nodes.ts';
import { PodGroups } from '../packing/pod-groups.ts';
import { countZones, SchedulerModel } from '../packing/scheduler-model.ts';
import { queuePods } from '../packing/scheduling-queue.ts';
import { Random } from '../primitives/random.ts';
import type { NodeInfo } from '../scheduling/node-info.ts';
import { Allowance } from '../scheduling/search-budget.ts';
import type { ScaleUpPlan } from './scale-up-plan.ts';
import { addUnlaunched, type UpcomingCluster } from './upcoming-nodes.ts';

/**
 * Waves make some pods wait to save moving them later, so they are only for a cluster that would move them. After a
 * first wave nothing is held back until its nodes are overdue, which takes room in the state to remember.
 */
export function findWave(state: ClusterState, placeless: Pod[], coming: number): 'first' | 'second' | undefined {
  const { config, scalablePools, snapshot, now } = state;
  if (!config.scaling.consolidation.enabled || snapshot.stored?.isFull) return undefined;
  const findLatest = (key: 'firstWaveAt' | 'scaledUpAt'): number =>
    Math.max(0, ...scalablePools.map(({ scaling }) => scaling.state[key] ?? 0));
  const firstWaveAt = findLatest('firstWaveAt');
  if (now < firstWaveAt + config.scaling.launchTimeout)
    return coming > 0 && findLatest('scaledUpAt') <= firstWaveAt ? 'second' : undefined;
  return coming === 0 && placeless.every((pod) => findTier(pod) === 0) ? 'first' : undefined;
}

/** Fills the nodes that are on their way as the scheduler is going to, and returns the pods that it will leave over. */
export function fillFirstWave(
  { scalablePools }: ClusterState,
  { simulator, ready, upcoming }: UpcomingCluster,
  floors: ScaleUpPlan,
  { pods, placements }: { pods: Pod[]; placements: ReadonlyMap<Pod, NodeInfo> },
): Pod[] {
  const placed = new Map([...placements].filter(([, nodeInfo]) => ready.has(nodeInfo)));
  for (const [pod, nodeInfo] of placed) simulator.place(pod, nodeInfo);
  const groups = new PodGroups(
    simulator,
    pods.filter((pod) => !placed.has(pod)),
  );

  const random = new Random();
  const coming = [...upcoming, ...addUnlaunched(simulator, scalablePools, floors).keys()];
  const modelNodes = new ModelNodes(groups, random, 0);
  const nodes = coming.map((nodeInfo) =>
    Object.assign(modelNodes.describe(nodeInfo.node, groups.toVector(nodeInfo.free), []), { nodeInfo }),
  );
  const model = new SchedulerModel(groups, countZones(coming), new Allowance(Number.POSITIVE_INFINITY));
  const [left, predicted] = model.runTrial(0, () => [
    model.schedule(queuePods(groups, random), nodes),
    [...model.placements],
  ]);
  for (const { pod, node } of predicted) if (node.nodeInfo) simulator.place(pod, node.nodeInfo);
  return left.map(({ pod }) => pod);
}
