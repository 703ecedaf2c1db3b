import type { ClusterState } from '../cluster/cluster-state.ts';
import type { Pod } from '../cluster/pod.ts';
import { sumPodRequests } from '../cluster/pod-requirements.ts';
import { subtractResources } from '../cluster/resources.ts';
import { takesPods, toSimulatedNode } from '../cluster/state-node.ts';
import { isMarkedUnneeded } from '../cluster/taints.ts';
import { ModelNodes } from '../packing/model-nodes.ts';
import { PodGroups } from '../packing/pod-groups.ts';
import { countZones, indexQueuedPods, SchedulerModel } from '../packing/scheduler-model.ts';
import { listDistinct } from '../primitives/collections.ts';
import { Random } from '../primitives/random.ts';
import { Allowance } from '../scheduling/search-budget.ts';
import { SchedulingSimulator } from '../scheduling/simulator.ts';

/** The names of the nodes that kube-scheduler would give to some pods without one, which it takes in their order. */
export function schedulePods(
  { nodes, scalingData, requirements }: ClusterState,
  pods: Pod[],
): Map<Pod, string | undefined> {
  const all = listDistinct([...requirements, ...pods.map((pod) => pod.requirements)]);
  const simulator = new SchedulingSimulator(all, scalingData);
  const groups = new PodGroups(simulator, pods);
  const modelNodes = new ModelNodes(groups, new Random(), 0);
  const needsSimulator = groups.all.some(({ dependsOnPods }) => dependsOnPods);

  const targets = nodes.flatMap((stateNode) => {
    const [simulated, held] = [toSimulatedNode(stateNode), stateNode.pods];
    const nodeInfo = needsSimulator ? simulator.add(simulated, held, { open: false }) : undefined;
    modelNodes.addToZone(simulated, held);
    if (!takesPods(stateNode)) return [];
    const free = subtractResources(simulated.allocatable, sumPodRequests(held));
    const model = Object.assign(modelNodes.describe(simulated, groups.toVector(free), held), { nodeInfo });
    return { model, node: stateNode.node };
  });

  const scheduler = new SchedulerModel(groups, countZones(nodes), new Allowance(Number.POSITIVE_INFINITY));

  // Our taint makes a node the last choice.
  const choices = [targets.filter(({ node }) => !isMarkedUnneeded(node)), targets];
  choices.reduce(
    (queue, some) =>
      scheduler.schedule(
        queue,
        some.map(({ model }) => model),
      ),
    indexQueuedPods(groups)(pods),
  );
  const names = new Map(targets.map(({ model, node }) => [model, node.name]));
  return new Map(scheduler.placements.map(({ pod, node }) => [pod, names.get(node)]));
}
