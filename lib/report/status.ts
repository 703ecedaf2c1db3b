import { type Cost, sumCost } from '../cluster/cost.ts';
import { findRecord } from '../cluster/formats/drain-record.ts';
import { readPoolState } from '../cluster/formats/pool-state.ts';
import type { Group } from '../cluster/group.ts';
import type { Node } from '../cluster/node.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { selectsGroups } from '../config/settings.ts';
import type { Entry } from '../planner/plan.ts';
import { compareBy, groupBy, sumBy } from '../primitives/collections.ts';
import { ignoreUnreadable } from '../primitives/errors.ts';
import { formatTime } from '../primitives/time.ts';
import { identifyGroup } from '../providers/kinds.ts';
import { isPending } from '../provisioning/pending-pods.ts';
import { narrowLimits } from '../provisioning/pool-settings.ts';
import { isConsolidation } from './cost.ts';
import { type DrainSummary, summarizeDrain } from './drain-summary.ts';
import { type Holds, summarizeHolds } from './holds.ts';
import type { NodeStatus } from './node-status.ts';
import type { ShownPool } from './pools.ts';
import { listShownPools, measureRequests } from './pools.ts';
import { listUnhealthy, type UnhealthyNode } from './unhealthy.ts';

interface GroupStatus {
  name: string;
  nodes: number;
  desired: number;
}

export interface PoolStatus {
  name: string;
  nodes: number;
  ready: number;
  desired?: number | undefined;
  min?: number | undefined;
  max?: number | undefined;
  /** Those that its pattern or its tags match. The sizes above are their sums. */
  groups?: GroupStatus[] | undefined;
  /** Shares of what its nodes offer. */
  requested: { cpu: number; memory: number };
  cost?: Cost | undefined;
  backoff?: { until: string; cause: string } | undefined;
  lastChange?: { at: string; text: string } | undefined;
  /** What a pass would say of it now. */
  decisions: Entry[];
}

export interface ClusterStatus extends Holds {
  id: string;
  mode: ClusterConfig['mode'];
  modes: ClusterConfig['modes'];
  nodes: number;
  ready: number;
  pendingPods: number;
  /** Absent if prices are not read, or none of its nodes has one. */
  cost?: Cost | undefined;
  currency?: string | undefined;
  /** The moves that are under way, or that the next pass begins. */
  consolidations?: Entry[] | undefined;
  unhealthy?: UnhealthyNode[] | undefined;
  pools: PoolStatus[];
  /** Only if it was asked for. */
  nodeList?: NodeStatus[] | undefined;
  drains: DrainSummary[];
  workloads: { name: string; replicas: number | undefined; decisions: Entry[] }[];
  /** What is wrong with the cluster as a whole. */
  problems: Entry[];
}

/** The cluster at a glance, given what a pass would do there. */
export function summarizeCluster(
  snapshot: ClusterSnapshot,
  cluster: ClusterConfig,
  entries: Entry[],
  now: number,
  pools = listShownPools(snapshot, cluster, now),
): ClusterStatus {
  const { nodes, pods, workloads } = snapshot;
  const podsOn = groupBy(
    pods.filter(({ finished }) => !finished),
    ({ node }) => node,
  );
  const draining = new Set(nodes.filter(findRecord).map(({ name }) => name));
  const needsSomeone = ({ status }: Entry): boolean => status === 'failed' || status === 'blocked';
  // A drain shows its own waits. Any other machine is shown only if it waits for someone, or is in no pool's care.
  const general = entries.filter((entry) =>
    (entry.node ?? entry.instanceId)
      ? (needsSomeone(entry) || entry.reason === 'instance-left-behind') && !draining.has(entry.node ?? '')
      : !(entry.signal && entry.status === 'held'),
  );

  const isShown = ({ pool, workload }: Entry): boolean =>
    pools.some(({ name }) => name === pool) || (workloads?.targets ?? []).some(({ name }) => name === workload);
  const currency = snapshot.scalingData?.prices?.currency;
  const findCost = (some: StateNode[]): Cost | undefined =>
    currency !== undefined || cluster.prices ? sumCost(some) : undefined;
  const consolidations = entries.filter((entry) => isConsolidation(entry) && !needsSomeone(entry));
  const unhealthy = listUnhealthy({ snapshot, cluster, now }, pools, entries);
  return {
    id: cluster.id,
    mode: cluster.mode,
    modes: cluster.modes,
    ...summarizeHolds({ snapshot, cluster, now }),
    ...countNodes(nodes),
    pendingPods: pods.filter(isPending).length,
    cost: findCost(pools.flatMap((pool) => pool.nodes)),
    currency,
    consolidations: consolidations.length > 0 ? consolidations : undefined,
    unhealthy: unhealthy.length > 0 ? unhealthy : undefined,
    pools: pools.map((pool) => ({
      ...summarizePool(pool, snapshot, now),
      cost: findCost(pool.nodes),
      decisions: general.filter((entry) => entry.pool === pool.name),
    })),
    drains: nodes
      .flatMap((node) => summarizeDrain(node, podsOn.get(node.name) ?? [], entries, now))
      .sort(
        compareBy(
          ({ secondsLeft = Number.MAX_VALUE }) => secondsLeft,
          ({ node }) => node,
        ),
      ),
    workloads: (workloads?.targets ?? []).map(({ name, scale }) => ({
      name,
      replicas: scale?.desired ?? scale?.observed,
      decisions: general.filter(({ workload }) => workload === name),
    })),
    problems: general.filter(
      (entry) => !isShown(entry) && (needsSomeone(entry) || entry.instanceId || entry.reason === 'right-missing'),
    ),
  };
}

function countNodes(nodes: Node[]): { nodes: number; ready: number } {
  return { nodes: nodes.length, ready: nodes.filter(({ kubelet }) => kubelet === 'ready').length };
}

function summarizePool(
  { name, config, groups, nodes }: ShownPool,
  { scalingData }: ClusterSnapshot,
  now: number,
): Omit<PoolStatus, 'decisions'> {
  const states = (scalingData?.pools ?? [])
    .filter((pool) => pool.name === name)
    .flatMap((pool) => ignoreUnreadable(readPoolState(pool.state, name)) ?? []);
  const [backoff] = states.flatMap((state) => (state.backoff && now < state.backoff.until ? state.backoff : []));
  const [decided] = states.flatMap((state) => state.decided ?? []).sort(compareBy(({ at }) => -at));
  const sum = (key: 'desired' | 'min' | 'max'): number => sumBy(groups, (group) => group[key]);
  const summarizeGroup = (group: Group): GroupStatus => ({
    name: identifyGroup(group).name,
    nodes: nodes.filter((each) => each.group === group).length,
    desired: group.desired,
  });
  return {
    name,
    ...countNodes(nodes.map(({ node }) => node)),
    ...(groups.length > 0 && {
      desired: sum('desired'),
      ...narrowLimits({ min: sum('min'), max: sum('max') }, config ?? {}),
    }),
    groups: config && selectsGroups(config) ? groups.map(summarizeGroup) : undefined,
    requested: measureRequests(nodes),
    backoff: backoff && { until: formatTime(backoff.until), cause: backoff.cause },
    lastChange: decided && { at: formatTime(decided.at), text: decided.text },
  };
}
