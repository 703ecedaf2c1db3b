/** Why a node is drained. */
export const THREATS = [
  'spot-interruption',
  'rebalance-recommendation',
  'instance-state-change',
  'capacity-reservation-interruption',
  'scheduled-maintenance',
  'terminate-hook',
] as const;

export type Threat = (typeof THREATS)[number];

/** The closed list of reasons. Every action carries one, and so does doing nothing. */
export const REASONS = {
  'spot-interruption': 'EC2 is taking the spot instance back',
  'rebalance-recommendation': 'the spot instance is at a raised risk of interruption',
  'instance-state-change': 'the instance is stopping or has stopped',
  'capacity-reservation-interruption': 'EC2 is taking the reserved capacity back',
  'scheduled-maintenance': 'AWS has scheduled maintenance for the instance',
  'terminate-hook': 'Auto Scaling is taking the instance out of service',
  'launch-hook': 'Auto Scaling is launching the instance',

  'threat-passed': 'the threat is over or never came',
  'instance-off': 'EC2 says that the machine is off',
  'deadline-reached': 'the deadline leaves no more time',

  'waiting-for-start': 'it is too early to drain',
  'waiting-for-budget': "other nodes fill the cluster's budget",
  'waiting-for-replacement': 'new capacity is not Ready yet',
  'waiting-for-node': 'the instance has no Ready Node yet',
  'waiting-for-pods': 'pods are still shutting down',
  'waiting-for-volumes': 'volumes are still attached',
  'waiting-for-hook': 'Auto Scaling has not confirmed the hook yet',
  'waiting-for-instance': 'the node is drained, and its instance is still there',
  'cordon-only': 'the policy is to cordon and no more',

  'pod-blocked': 'the eviction was refused',
  'pod-stuck': 'the pod has outlived its grace period and is no longer waited for',
  'pod-tolerates-cordon': 'the pod came back to the cordoned node and would do so again',
  'replaced-by-aws': 'AWS launches the replacement itself',
  'cannot-replace': 'nothing can launch a replacement',

  'not-our-instance': 'the instance belongs to no configured cluster',
  'node-not-managed': 'Fargate, hybrid and Auto Mode nodes are left alone',
  'no-node': 'the instance has no Node',
  'hook-not-ours': 'the configuration does not name the hook',
  'hook-over': 'Auto Scaling no longer waits for the hook',
  'policy-ignore': 'the configuration ignores this kind of event',
  'event-not-relevant': 'the event asks for nothing',
  'event-expired': "the event's moment has passed",
  'already-recorded': 'the Node already records this event',
  'test-notification': 'Auto Scaling is testing the queue',
  'stale-work': 'newer work has taken its place',
  'cluster-not-configured': 'the cluster has left the configuration',
  'cluster-deleted': 'the cluster no longer exists',

  'instance-left-behind': 'the Node is gone, and its detached instance is in no group: terminate it or attach it',
  'record-unreadable': "the Node's annotation is damaged or from a newer Poolkeeper",
  'bad-input': 'the input cannot be understood',
  'timed-out': 'the work is not finished, and goes on with the next pass or "poolkeeper apply"',
  'call-failed': 'a call to AWS or Kubernetes failed',
} as const satisfies Record<Threat, string> & Record<string, string>;

export type Reason = keyof typeof REASONS;
