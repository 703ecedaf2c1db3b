import { type Cost, sumCost } from '../cluster/cost.ts';
import { findRecord } from '../cluster/formats/drain-record.ts';
import type { Pause } from '../cluster/formats/pause.ts';
import { readPoolState } from '../cluster/formats/pool-state.ts';
import type { Node } from '../cluster/node.ts';
import type { Pod } from '../cluster/pod.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { ClusterConfig } from '../config/schema.ts';
import type { Entry } from '../planner/plan.ts';
import { compareBy, groupBy, sumBy } from '../primitives/collections.ts';
import { InputError } from '../primitives/errors.ts';
import { formatTime } from '../primitives/time.ts';
import { isPending } from '../provisioning/pending-pods.ts';
import { narrowLimits } from '../provisioning/pool-settings.ts';
import { isConsolidation } from './cost.ts';
import { type DrainSummary, summarizeDrain } from './drain-summary.ts';
import type { ShownPool } from './pools.ts';
import { listShownPools } from './pools.ts';

export interface PoolStatus {
  name: string;
  nodes: number;
  ready: number;
  desired?: number | undefined;
  min?: number | undefined;
  max?: number | undefined;
  /** Shares of what its nodes offer. */
  requested: { cpu: number; memory: number };
  cost?: Cost | undefined;
  backoff?: { until: string; cause: string } | undefined;
  lastChange?: { at: string; text: string } | undefined;
  /** What a pass would say of it now. */
  decisions: Entry[];
}

export interface ClusterStatus {
  id: string;
  mode: ClusterConfig['mode'];
  pauses: (Omit<Pause, 'since'> & { since: string })[];
  nodes: number;
  ready: number;
  pendingPods: number;
  /** Absent if prices are not read, or none of its nodes has one. */
  cost?: Cost | undefined;
  currency?: string | undefined;
  /** The moves that are under way, or that the next pass begins. */
  consolidations?: Entry[] | undefined;
  pools: PoolStatus[];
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
): ClusterStatus {
  const { nodes, pods, pauses = [], workloads } = snapshot;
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
  const pools = listShownPools(snapshot, cluster, now);
  const isShown = ({ pool, workload }: Entry): boolean =>
    pools.some(({ name }) => name === pool) || (workloads?.targets ?? []).some(({ name }) => name === workload);
  const currency = snapshot.scalingData?.prices?.currency;
  const findCost = (some: StateNode[]): Cost | undefined =>
    currency !== undefined || cluster.prices ? sumCost(some) : undefined;
  const consolidations = entries.filter((entry) => isConsolidation(entry) && !needsSomeone(entry));
  return {
    id: cluster.id,
    mode: cluster.mode,
    pauses: pauses.map((pause) => ({ ...pause, since: formatTime(pause.since) })),
    ...countNodes(nodes),
    pendingPods: pods.filter(isPending).length,
    cost: findCost(pools.flatMap((pool) => pool.nodes)),
    currency,
    consolidations: consolidations.length > 0 ? consolidations : undefined,
    pools: pools.map((pool) => ({
      ...summarizePool(pool, podsOn, snapshot, now),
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
    problems: general.filter((entry) => !isShown(entry) && (needsSomeone(entry) || entry.instanceId)),
  };
}

function countNodes(nodes: Node[]): { nodes: number; ready: number } {
  return { nodes: nodes.length, ready: nodes.filter(({ kubelet }) => kubelet === 'ready').length };
}

function summarizePool(
  { name, config, group, nodes: stateNodes }: ShownPool,
  podsOn: Map<string | undefined, Pod[]>,
  { scalingData }: ClusterSnapshot,
  now: number,
): Omit<PoolStatus, 'decisions'> {
  const nodes = stateNodes.map(({ node }) => node);
  const state = readPoolState(scalingData?.pools.find((pool) => pool.name === name)?.state, name);
  const { backoff, decided } = state instanceof InputError ? { backoff: undefined, decided: undefined } : state;
  const computeShare = (resource: string): number => {
    const requested = sumBy(nodes, (node) =>
      sumBy(podsOn.get(node.name) ?? [], ({ requirements }) => requirements.requests[resource] ?? 0),
    );
    const offered = sumBy(nodes, ({ allocatable }) => allocatable[resource] ?? 0);
    return Math.round((1000 * requested) / Math.max(1, offered)) / 1000;
  };
  return {
    name,
    ...countNodes(nodes),
    desired: group?.desired,
    ...(group && narrowLimits(group, config ?? {})),
    requested: { cpu: computeShare('cpu'), memory: computeShare('memory') },
    backoff: backoff && now < backoff.until ? { until: formatTime(backoff.until), cause: backoff.cause } : undefined,
    lastChange: decided && { at: formatTime(decided.at), text: decided.text },
  };
}
