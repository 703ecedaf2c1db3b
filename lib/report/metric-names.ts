export const METRIC_NAMESPACE = 'Poolkeeper';

export type MetricName =
  | 'ActionsObserved'
  | 'DeadLetters'
  | 'EventsSkipped'
  | 'EvictionsBlocked'
  | 'Failures'
  | 'HooksCompleted'
  | 'HpasWritten'
  | 'WorkloadsScaled'
  | 'InstancesTerminated'
  | 'LaunchesFailed'
  | 'NodesRequested'
  | 'NodesCordoned'
  | 'NodesDrained'
  | 'NodesUncordoned'
  | 'NoticesReported'
  | 'PodsDeleted'
  | 'PodsEvicted'
  | 'PoolsDeleted'
  | 'PoolsEmptied'
  | 'ReplacementsRequested'
  | 'ScalingBlocked';
