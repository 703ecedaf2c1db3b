import { listBilledNodes, sumCost } from '../cluster/cost.ts';
import { roundPrice } from '../cluster/prices.ts';
import { identifyMachine } from '../cluster/products.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { compareBy, groupBy } from '../primitives/collections.ts';
import { isPending } from '../provisioning/pending-pods.ts';
import { findLowerBound } from './lower-bound.ts';
import type { SimulationResult } from './run-to-rest.ts';
import type { ScenarioName } from './scenarios.ts';
import { buildState } from './simulated-cluster.ts';

/** What a cluster comes to in one scenario. */
export interface Outcome {
  hourly: number;
  /** Negative if it comes to more, as it may where pods are pending. */
  saves: number;
  lowerBound: number;
  nodes: number;
  unpricedNodes: number;
  /** How many nodes of each type it ends with, the commonest first. */
  instanceTypes: { name: string; nodes: number }[];
  evictions: number;
  pendingPods: number;
  /** Those of them that have a node now. */
  strandedPods: number;
  isAtRest: boolean;
  /** The time for the simulation ran out. One that is neither this nor at rest kept making moves that failed. */
  isTimedOut: boolean;
}

/** `before` are the nodes that the cluster has now. A text says why there is no figure. */
export function measureOutcome(name: ScenarioName, result: SimulationResult, before: StateNode[]): Outcome | string {
  const [state, { evictions, isAtRest, isTimedOut = false }] = [buildState(result), result];
  const nodes = listBilledNodes(state.nodes);
  const { hourly = 0, unpricedNodes = nodes.length } = sumCost(nodes) ?? {};
  const byType = groupBy(nodes, (stateNode) => identifyMachine(stateNode)?.instanceType);
  const known = new Set(before.map(({ node }) => node.name));
  const unpriced = nodes.find(({ node, price }) => price === undefined && !known.has(node.name));
  if (unpriced) return `it would launch nodes in ${unpriced.group?.name} that have no price`;
  const running = new Set(before.flatMap(({ pods }) => pods.filter(({ node }) => node).map(({ uid }) => uid)));
  const pending = state.snapshot.pods.filter(isPending);
  return {
    hourly,
    saves: roundPrice((sumCost(before)?.hourly ?? 0) - hourly),
    lowerBound: roundPrice(findLowerBound(state, before, name !== 'scale-down')),
    nodes: nodes.length,
    unpricedNodes,
    instanceTypes: [...byType]
      .flatMap(([type, { length }]) => (type === undefined ? [] : { name: type, nodes: length }))
      .sort(
        compareBy(
          (each) => -each.nodes,
          (each) => each.name,
        ),
      ),
    evictions,
    pendingPods: pending.length,
    strandedPods: pending.filter(({ uid }) => running.has(uid)).length,
    isAtRest,
    isTimedOut,
  };
}
