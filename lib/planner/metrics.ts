export const METRIC_NAMESPACE = 'Poolkeeper';

/** The metrics that tell of a cluster in trouble, each with the value above which it does. */
export const PROBLEM_THRESHOLDS = { Failures: 0, DrainAge: 3600, ScalingBlocked: 0, UnmetPods: 0 } as const;

/** Counts of entries, with what they count. Each is filed under the entry's cluster, pool and reason. */
export const COUNTS = {
  NodesCordoned: 'nodes',
  NodesDrained: 'nodes',
  NodesUncordoned: 'nodes',
  NodesRequested: 'nodes that pools scaled up by, or units where they have weights',
  PodsEvicted: 'pods',
  PodsDeleted: 'pods whose eviction was refused',
  EvictionsBlocked: 'refusals',
  ReplacementsRequested: 'detached instances and deleted claims',
  HooksCompleted: 'lifecycle actions',
  InstancesTerminated: 'instances',
  LaunchesFailed: 'backoffs that pools began',
  ScalingBlocked: 'whatever is `blocked` but evictions, in each pass or step',
  PoolsEmptied: 'pools',
  PoolsDeleted: 'pools',
  WorkloadsScaled: 'writes',
  HpasWritten: 'writes',
  NoticesReported: 'events under the policy `notify`',
  EventsSkipped: 'events that led to nothing',
  ActionsObserved: 'what observe mode held back',
  Failures: 'failed calls',
  DeadLetters: 'messages that were given up',
} as const;

/** Each is filed under a cluster and a pool, where it has them. */
export const MEASURES = {
  TimeToCordon: { unit: 'Seconds', meaning: "from an event's time to the cordon, where that was not made to wait" },
  DrainTime: { unit: 'Seconds', meaning: 'from the cordon until the node was empty' },
  DrainAge: { unit: 'Seconds', meaning: "how long a pool's oldest unfinished drain has taken, in each pass" },
  DeadlinesMissed: { unit: 'Count', meaning: 'nodes that were not empty by their deadline' },
  PendingPods: { unit: 'Count', meaning: 'in each pass that scales' },
  UnmetPods: { unit: 'Count', meaning: 'pending pods that no pool will scale up for, while there are any' },
  LimitUsage: {
    unit: 'Percent',
    meaning: "a pool's size against its maximum, or the cluster against its nearest limit",
  },
  HourlyCost: { unit: 'None', meaning: 'what the priced nodes of a pool or a cluster cost an hour, in each pass' },
  HourlySavings: { unit: 'None', meaning: 'what a consolidation takes off the cost of an hour, when it ends' },
  FailedStatusChecks: { unit: 'Count', meaning: 'instances that fail a status check, while there are any' },
  UnhealthyNodes: { unit: 'Count', meaning: 'nodes with a bad condition, while there are any and `repair` is on' },
  ShiftedZones: { unit: 'Count', meaning: 'zones that are shifted away or paused, while there are any' },
  Requests: {
    unit: 'None',
    meaning: "what a pool's pods request, in cores, GiB or pods, in each pass where `reserved` has a `forecast`",
  },
  Conflicts: { unit: 'Count', meaning: 'writes that met another writer and were made again' },
  Passes: { unit: 'Count', meaning: 'full passes, for the deployment and for each `Topic`' },
  Problems: {
    unit: 'Count',
    meaning: 'failures, blocked work, stuck drains and unmet demand together, for each `Topic` only',
  },
} as const;

export type CountName = keyof typeof COUNTS;
export type MetricName = CountName | keyof typeof MEASURES;

export interface Measure {
  name: keyof typeof MEASURES;
  value: number;
  cluster?: string | undefined;
  pool?: string | undefined;
  /** It is filed under these alone. */
  dimensions?: Record<string, string>;
}

/** Its `service` is the configuration's name and not the deployment's, so that the CLI finds it with nothing else. */
export function toRequestsDimensions(
  { id, owner }: { id: string; owner: string },
  { pool, resource }: { pool: string; resource: string },
): Record<string, string> {
  // CloudWatch drops a metric whose dimensions are not ASCII.
  return { service: owner, Cluster: id, Pool: pool.replace(/[^ -~]/gu, encodeURIComponent), Resource: resource };
}
