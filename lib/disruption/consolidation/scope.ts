// The nodes that consolidation may remove, send pods to and launch.

import type { ClusterState } from '../../cluster/cluster-state.ts';
import { findScalablePool } from '../../cluster/cluster-state.ts';
import { sumCost } from '../../cluster/cost.ts';
import type { ScalablePool } from '../../cluster/node-pool.ts';
import { canLaunch } from '../../cluster/node-pool.ts';
import type { Pod } from '../../cluster/pod.ts';
import { isPresent } from '../../cluster/pod.ts';
import { mayBeStarting } from '../../cluster/startup.ts';
import type { StateNode } from '../../cluster/state-node.ts';
import { listExpectedPods, takesEvictedPods, takesPods, weighNodes } from '../../cluster/state-node.ts';
import { isMarkedRetiring, isMarkedUnneeded } from '../../cluster/taints.ts';
import type { Blocker } from '../../planner/blocker.ts';
import { hold } from '../../planner/blocker.ts';
import { groupBy, sumBy } from '../../primitives/collections.ts';
import { MINUTE } from '../../primitives/time.ts';
import { findUpcomingNode } from '../../provisioning/upcoming-nodes.ts';
import { findBlocker } from '../blockers.ts';
import { findPoolGate, findWindowWait } from '../gates.ts';
import { isRemovable, measureSurplus } from '../graceful.ts';
import type { DisruptionContext } from '../method.ts';
import { CONSOLIDATION_RULES } from './rules.ts';

/** About how long each takes. */
const LAUNCH_TIME = 3 * MINUTE;
const DRAIN_TIME = 2 * MINUTE;

/** A node that runs pods, has a price, and is in a pool that may lose it. */
export interface Source {
  stateNode: StateNode;
  pool: ScalablePool;
  price: number;
  /** How many drains its pool's window leaves time for, after a launch. */
  drainsInWindow: number;
}

export interface Scope {
  state: ClusterState;
  nominated: ReadonlyMap<string, Pod[]>;
  sources: Source[];
  /** The nodes that would be sources, but for what keeps them. */
  blocked: Map<StateNode, Blocker>;
  /** Those that are left to scale-down, and why. */
  passedOver: Map<StateNode, Blocker>;
  /** Without the empty nodes that scale-down is going to remove. */
  targets: StateNode[];
  /** How much of each pool's size may go, beside those. */
  surplus: Map<ScalablePool, number>;
  launching: ScalablePool[];
}

export function isEmpty(stateNode: StateNode): boolean {
  return !listExpectedPods(stateNode).some(isPresent);
}

/** The nodes that are on their way. */
export function countComing(pools: ScalablePool[]): number {
  return sumBy(pools, ({ nodes, scaling: { launches, template } }) => {
    const isStarting = (each: StateNode): boolean =>
      each.condition === 'starting' ||
      (each.condition !== 'leaving' && isEmpty(each) && mayBeStarting(each, template.taints));
    return launches.expected + launches.joining.length + nodes.filter(isStarting).length;
  });
}

export function measureClusterCost({ nodes }: ClusterState): number {
  return sumCost(nodes.filter(({ condition }) => condition !== 'leaving'))?.hourly ?? 0;
}

/** The empty nodes of the groups that a move `countsOn` stay, unless they were on their way out before. */
export function findScope(context: DisruptionContext, nominated: Scope['nominated'], countsOn: string[] = []): Scope {
  const { state } = context;
  const scope: Scope = {
    state,
    nominated,
    sources: [],
    blocked: new Map(),
    passedOver: new Map(),
    targets: [],
    surplus: new Map(),
    launching: [],
  };
  const unneeded = new Set<StateNode>();
  const claims = new Map<string, number>();
  const byGroup = groupBy(state.nodes, ({ group }) => group);
  for (const pool of state.scalablePools.filter((each) => isOpen(each, context))) {
    if (canLaunch(pool)) scope.launching.push(pool);
    const nodes = byGroup.get(pool.group) ?? [];
    const removable = nodes.filter((each) => isRemovable(each) && takesPods(each) && !findUpcomingNode(each, state));
    // The groups of one pool each have its whole surplus, and a move must not count on that twice.
    const claimed = (pool.scaling.hasSiblings && claims.get(pool.name)) || 0;
    let surplus = measureSurplus(context, pool, nodes) - claimed;
    claims.set(pool.name, claimed + Math.max(0, Math.min(surplus, weighNodes(removable))));
    for (const each of removable.filter(isEmpty)) {
      const isCountedOn =
        nominated.has(each.node.name) || (countsOn.includes(pool.group.name) && !isMarkedUnneeded(each.node));
      if (isCountedOn || weighNodes([each]) > surplus || each.node.protectedBy) continue;
      unneeded.add(each);
      surplus -= weighNodes([each]);
    }
    scope.surplus.set(pool, surplus);
    const window = {
      wait: findWindowWait(state.config, pool.name, state.now),
      drains: countDrainsInWindow(pool, state),
    };
    for (const each of removable.filter((stateNode) => !isEmpty(stateNode))) addNode(scope, pool, each, window);
  }
  scope.targets = state.nodes.filter(
    (each) => takesEvictedPods(each) && !unneeded.has(each) && !isMarkedRetiring(each.node),
  );
  return scope;
}

/** A replacement in a pool that is not scaled down would stay for good, even if its move failed. */
function isOpen(pool: ScalablePool, { surges }: DisruptionContext): boolean {
  const { isSized, scaleDown, blocker } = pool.scaling;
  return isSized && scaleDown.enabled && !blocker && surges.get(pool)?.state === undefined;
}

function countDrainsInWindow({ name, nodes }: ScalablePool, { config, now }: ClusterState): number {
  const outlasts = (drains: number): boolean =>
    findWindowWait(config, name, now + LAUNCH_TIME + drains * DRAIN_TIME) === undefined;
  const tooMany = nodes.length > 0 ? [1, 2, 4, 8, 16, 32, 64].find((drains) => !outlasts(drains)) : undefined;
  return tooMany === undefined ? Number.POSITIVE_INFINITY : tooMany >> 1;
}

function addNode(
  scope: Scope,
  pool: ScalablePool,
  stateNode: StateNode,
  { wait, drains }: { wait: Blocker | undefined; drains: number },
): void {
  const { state, nominated } = scope;
  const { price, node } = stateNode;
  if (price === undefined || wait) {
    scope.passedOver.set(stateNode, wait ?? hold('no-price'));
    return;
  }
  const [expected] = nominated.get(node.name) ?? [];
  const blocker =
    findLastingGate(stateNode, state) ??
    findBlocker(stateNode, { rules: CONSOLIDATION_RULES, needsRoom: true }, state) ??
    (expected && hold('pod-expected', undefined, expected));
  if (blocker) scope.blocked.set(stateNode, blocker);
  else scope.sources.push({ stateNode, pool, price, drainsInWindow: drains });
}

/** A group that is yet to be asked about instance refreshes is asked before its drain, which the engine sees to. */
function findLastingGate(stateNode: StateNode, state: ClusterState): Blocker | undefined {
  const gate = findPoolGate(findScalablePool(state, stateNode), state);
  return gate?.reason === 'waiting-for-turn' ? undefined : gate;
}
