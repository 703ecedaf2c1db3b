import { least } from 'd3-array';
import type { ClusterState } from '../cluster/cluster-state.ts';
import { listBilledNodes } from '../cluster/cost.ts';
import type { NodePool } from '../cluster/node-pool.ts';
import { isPresent, type Pod } from '../cluster/pod.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { type Blocker, hold } from '../planner/blocker.ts';
import type { PoolsPlan } from '../planner/pools-plan.ts';
import { compareBy, remember } from '../primitives/collections.ts';
import { findNodeRules } from '../providers/kinds.ts';
import { allocate, isMostlyIdle } from './allocation.ts';
import type { SimulationResult } from './run-to-rest.ts';
import { schedulePods } from './scheduler.ts';
import { buildState } from './simulated-cluster.ts';

/** For so many nodes, the pod that keeps it is looked for. Each takes a simulation of the whole cluster. */
const MAX_EXAMINED = 20;

export interface StayingNode {
  stateNode: StateNode;
  pool: string | undefined;
  /** What keeps it for good, if the planner has come to say. */
  blocker: Blocker | undefined;
}

/** The nodes that a simulation ends with. */
export function listStayingNodes(result: SimulationResult): StayingNode[] {
  const [state, holds] = [buildState(result), indexHolds(result.plan)];
  const pools = new Map(state.pools.flatMap((pool) => pool.nodes.map(({ node }) => [node.name, pool])));
  const nodes = listBilledNodes(state.nodes);
  const examined = new Set(
    nodes
      .filter(isMostlyIdle)
      .sort(compareBy((each) => -allocate(each).idle))
      .slice(0, MAX_EXAMINED),
  );
  const isShrinkable = new Map<NodePool | undefined, boolean>();
  const explain = (stateNode: StateNode, pool: NodePool | undefined): Blocker | undefined => {
    const said = holds.get(stateNode.node.name) ?? explainUnscaled(stateNode, pool);
    if (!said || isTemporary(said)) return undefined;
    // The planner looks no further than the minimum, though a pool that is well used would get no smaller without it.
    if (said.reason === 'at-minimum' && !isMostlyIdle(stateNode))
      return remember(isShrinkable, pool, () => couldLoseNode(pool, state)) ? said : hold('no-room-elsewhere');
    const [pod] = said.reason === 'nothing-cheaper' && examined.has(stateNode) ? listStranded(stateNode, state) : [];
    return pod ? hold('no-room-elsewhere', undefined, pod) : said;
  };
  return nodes.map((stateNode) => {
    const pool = pools.get(stateNode.node.name);
    return { stateNode, pool: pool?.name, blocker: explain(stateNode, pool) };
  });
}

/** By node. Scale-down only finds no room for a little-used node's pods, where consolidation may know of a cheaper node. */
function indexHolds({ nodes, standings }: PoolsPlan): Map<string, Blocker | undefined> {
  return new Map(
    nodes.map(({ node, actions }) => {
      const said = actions.find((each) => each.type === 'hold');
      const { blocker } = standings.get(node.name) ?? {};
      const knowsCheaper = said?.reason === 'no-room-elsewhere' && blocker?.hourly && !isTemporary(blocker);
      return [node.name, knowsCheaper ? blocker : said];
    }),
  );
}

function couldLoseNode(pool: NodePool | undefined, state: ClusterState): boolean {
  const emptiest = least(pool?.nodes ?? [], ({ utilization }) => utilization.withoutDaemons.share);
  return emptiest !== undefined && listStranded(emptiest, state).length === 0;
}

/** The node's pods that would find no room on the cluster's other nodes. */
function listStranded(stateNode: StateNode, state: ClusterState): Pod[] {
  const pods = stateNode.pods.filter(isPresent);
  const placed = schedulePods({ ...state, nodes: state.nodes.filter((each) => each !== stateNode) }, pods);
  return pods.filter((pod) => !placed.has(pod));
}

/** A simulation that was stopped early has such. */
function isTemporary({ reason }: Blocker): boolean {
  return reason.startsWith('waiting-for-') || reason === 'node-needed' || reason === 'pass-cut-short';
}

function explainUnscaled({ node }: StateNode, pool: NodePool | undefined): Blocker | undefined {
  const sizedBy = findNodeRules(node)?.sizedBy;
  if (pool?.scalingFailure) return pool.scalingFailure.blocker;
  if (!pool?.group) return hold('left-as-it-is', sizedBy ? `${sizedBy} sizes its pool` : 'it is in no group');
  if (!pool.scaling) return hold('left-as-it-is', 'its pool is not scaled');
  return pool.scaling.scaleDown.enabled ? undefined : hold('left-as-it-is', 'its pool has scaleDown: false');
}
