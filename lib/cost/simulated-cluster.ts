import type { ClusterState } from '../cluster/cluster-state.ts';
import { encodeDeploymentState } from '../cluster/formats/deployment-state.ts';
import { findRecord, readRemovalReason } from '../cluster/formats/drain-record.ts';
import { encodePoolState } from '../cluster/formats/pool-state.ts';
import { sumWeights } from '../cluster/group.ts';
import type { Node } from '../cluster/node.ts';
import { findOffering } from '../cluster/node-pool.ts';
import type { Pod } from '../cluster/pod.ts';
import { indexPrices } from '../cluster/prices.ts';
import type { Stored } from '../cluster/snapshot.ts';
import { setUnneededSince } from '../cluster/taints.ts';
import type { ClusterConfig } from '../config/schema.ts';
import type { NodePlan } from '../disruption/candidate.ts';
import { compareForEviction, keepsOrder } from '../drain/evictions.ts';
import { applyRecord } from '../drain/marks.ts';
import { buildClusterState } from '../planner/build-state.ts';
import type { PoolsPlan, ScalingPlan } from '../planner/pools-plan.ts';
import { groupBy } from '../primitives/collections.ts';
import { MINUTE } from '../primitives/time.ts';
import { findUnmodelled, isExpendable } from '../provisioning/pending-pods.ts';
import { createNode } from './new-node.ts';
import { schedulePods } from './scheduler.ts';
import { comesBack, type ScaledSnapshot } from './starting-point.ts';

export const NOTHING_STORED: Stored = {
  isShared: false,
  isFull: false,
  unreadable: [],
  unfinished: [],
  raised: { key: '', hpas: [] },
};

export function buildState({ snapshot, config }: { snapshot: ScaledSnapshot; config: ClusterConfig }): ClusterState {
  return buildClusterState(snapshot, snapshot.scalingData, config, snapshot.takenAt);
}

/** Stands in for Auto Scaling, the drains and the scheduler. Every launch succeeds, and every pod is Ready at once. */
export class SimulatedCluster {
  #launched = 0;

  constructor(
    public snapshot: ScaledSnapshot,
    readonly config: ClusterConfig,
    public evictions = 0,
  ) {
    this.#schedule();
  }

  get now(): number {
    return this.snapshot.takenAt;
  }

  /** Does what a pass has planned, and lets the minute until the next go by. */
  carryOut({ consolidation, scaling, nodes }: PoolsPlan): void {
    if (consolidation)
      this.#change({ stored: { ...NOTHING_STORED, state: encodeDeploymentState({ version: 1, consolidation }) } });
    this.#mark(nodes);
    this.#drain(this.snapshot.nodes.filter((node) => findRecord(node)?.removal));
    for (const each of scaling) this.#scale(each);
    this.#schedule();
    this.#change({ takenAt: this.now + MINUTE });
  }

  #change(change: Partial<ScaledSnapshot>): void {
    this.snapshot = { ...this.snapshot, ...change };
  }

  #mark(plans: NodePlan[]): void {
    const byName = groupBy(plans, ({ node }) => node.name);
    const apply = (node: Node, { actions, record }: NodePlan): Node =>
      actions.reduce((each, { type }) => {
        if (type === 'hold') return each;
        const timed = setUnneededSince(each, type === 'mark-unneeded' ? this.now : undefined);
        return type === 'cordon' || type === 'uncordon' ? applyRecord(timed, record) : timed;
      }, node);
    this.#change({ nodes: this.snapshot.nodes.map((node) => (byName.get(node.name) ?? []).reduce(apply, node)) });
  }

  /** The nodes are still there while their pods look for a place, which matters to topology spread. */
  #drain(nodes: Node[]): void {
    if (nodes.length === 0) return;
    const byNode = groupBy(this.snapshot.pods, ({ node }) => node);
    const evicted = nodes.flatMap((node) => {
      const pods = (byNode.get(node.name) ?? []).filter(comesBack).map((pod) => ({ ...pod, node: undefined }));
      return keepsOrder(readRemovalReason(findRecord(node)) ?? 'scale-down') ? pods.sort(compareForEviction) : pods;
    });
    const names = new Set<string | undefined>(nodes.map(({ name }) => name));
    const ids = new Set(nodes.map(({ instanceId }) => instanceId));
    this.evictions += evicted.length;
    this.#change({ pods: [...this.snapshot.pods.filter(({ node }) => !names.has(node)), ...evicted] });
    this.#schedule();

    const { nodes: all, instances, groups } = this.snapshot;
    this.#change({
      nodes: all.filter(({ name }) => !names.has(name)),
      instances: instances.filter(({ id }) => !ids.has(id)),
      groups: groups.map((group) => ({
        ...group,
        desired: group.desired - sumWeights(group.members.filter(({ id }) => ids.has(id))),
        members: group.members.filter(({ id }) => !ids.has(id)),
      })),
    });
  }

  #scale({ pool, actions, change }: ScalingPlan): void {
    const { nodes, pods, instances, groups, scalingData } = this.snapshot;
    const findPrice = indexPrices(scalingData.prices, this.config);
    const added = actions
      .flatMap((action) => (action.type === 'grow' ? (action.launches ?? []) : []))
      .flatMap(({ instanceType: type, zone, count }) =>
        Array.from({ length: count }, () => findOffering(pool, { type, zone }) ?? []).flat(),
      )
      .map((offering) => ({
        ...createNode(pool, offering, { name: `new-${this.now}-${++this.#launched}`, now: this.now, findPrice }),
        limits: offering.sample.attachLimits,
      }));
    const [{ name }, members] = [pool.group, added.map(({ member }) => member)];
    const state = encodePoolState({ ...pool.scaling.state, ...change });
    this.#change({
      nodes: [...nodes, ...added.map(({ node }) => node)],
      pods: added.length > 0 ? [...pods, ...added.flatMap((each) => each.pods)] : pods,
      instances: [...instances, ...added.map(({ instance }) => instance)],
      groups: groups.map((group) =>
        group.name === name
          ? { ...group, desired: group.desired + sumWeights(members), members: [...group.members, ...members] }
          : group,
      ),
      scalingData: {
        ...scalingData,
        pools: scalingData.pools.map((each) => (each.group === name ? { ...each, state } : each)),
        attachLimits: [...scalingData.attachLimits, ...added.map(({ node, limits }) => ({ node: node.name, limits }))],
      },
    });
  }

  /** Schedules the pods that have been waiting, and then those that have just been evicted. */
  #schedule(): void {
    const { scaling } = this.config;
    const left = this.#bind();
    const isPreemptible = (pod: Pod): boolean => pod.node !== undefined && comesBack(pod) && isExpendable(pod, scaling);
    if (left.every((pod) => isExpendable(pod, scaling)) || !this.snapshot.pods.some(isPreemptible)) return;
    // The scheduler preempts them, and they come back wherever room is left.
    const { pods } = this.snapshot;
    const preempted = pods.filter(isPreemptible).map((pod) => ({ ...pod, node: undefined }));
    this.#change({ pods: [...pods.filter((pod) => !isPreemptible(pod)), ...preempted] });
    this.#bind();
  }

  /** Returns the pods that find no node. */
  #bind(): Pod[] {
    const unbound = this.snapshot.pods.filter(({ node, kind, isGated }) => !node && kind === 'ordinary' && !isGated);
    if (unbound.length === 0) return [];
    const state = buildState(this);
    const queue = unbound
      .filter((pod) => !findUnmodelled(pod, state.emptySimulator, this.config.scaling))
      .sort((a, b) => b.priority - a.priority);
    const [tried, found] = [new Set(queue), schedulePods(state, queue)];
    const settle = (pod: Pod): Pod => {
      const node = found.get(pod);
      return { ...pod, node, unschedulableSince: node ? undefined : (pod.unschedulableSince ?? this.now) };
    };
    this.#change({ pods: this.snapshot.pods.map((pod) => (tried.has(pod) ? settle(pod) : pod)) });
    return queue.filter((pod) => !found.has(pod));
  }
}
