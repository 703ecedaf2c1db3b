/** What AWS can have in store for a node. */
export const THREATS = [
  'spot-interruption',
  'rebalance-recommendation',
  'instance-state-change',
  'capacity-reservation-interruption',
  'scheduled-maintenance',
  'terminate-hook',
] as const;

export type Threat = (typeof THREATS)[number];

/** Why Poolkeeper itself takes a node away. */
const REMOVALS = ['scale-down', 'decommission', 'roll', 'ceiling'] as const;
export type RemovalReason = (typeof REMOVALS)[number];

/** Why a node is drained. */
export const DRAIN_REASONS = [...THREATS, ...REMOVALS] as const;
export type DrainReason = (typeof DRAIN_REASONS)[number];

export function isRemovalReason(reason: DrainReason): reason is RemovalReason {
  return REMOVALS.some((each) => each === reason);
}

/** The closed list of reasons. Every action carries one, and so does doing nothing. */
export const REASONS = {
  'spot-interruption': 'EC2 is taking the spot instance back',
  'rebalance-recommendation': 'the spot instance is at a raised risk of interruption',
  'instance-state-change': 'the instance is stopping or has stopped',
  'capacity-reservation-interruption': 'EC2 is taking the reserved capacity back',
  'scheduled-maintenance': 'AWS has scheduled maintenance for the instance',
  'terminate-hook': 'Auto Scaling is taking the instance out of service',
  'launch-hook': 'Auto Scaling is launching the instance',
  'scale-down': 'the cluster can do without the node',
  decommission: 'it is being decommissioned',
  roll: 'outdated nodes are being replaced',
  ceiling: 'the pool is larger than a window or its pin allows',

  'threat-passed': 'the threat is over or never came',
  'instance-off': 'EC2 says that the machine is off',
  'deadline-reached': 'the deadline leaves no more time',

  'waiting-for-start': 'it is too early to drain',
  'waiting-for-budget': 'other nodes fill the budget',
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
  'already-recorded': 'this event is already recorded',
  'test-notification': 'Auto Scaling is testing the queue',
  'stale-work': 'newer work has taken its place',
  'cluster-not-configured': 'the cluster has left the configuration',
  'cluster-deleted': 'the cluster no longer exists',

  'pods-pending': 'pods are waiting for room',
  'below-minimum': 'the pool is smaller than its minimum',
  'spare-nodes': 'the pool keeps spare nodes',
  'size-is-right': 'nothing calls for more nodes',
  'at-limit': 'the pool would grow if it might',
  'waiting-for-capacity': 'nodes are on their way',
  'launch-failed': 'the pool did not deliver the nodes that were asked for',
  'backing-off': 'the pool is rested after a failed launch',
  'never-joined': 'the instance did not join the cluster in time',
  'too-many-unready': 'too many nodes are not Ready',
  'pool-not-understood': 'the pool cannot be sized',
  'pool-busy': 'AWS is replacing the nodes of the pool',
  'cluster-autoscaler': 'Cluster Autoscaler is installed, and the pool is its own',
  'tag-ignored': "a tag of the pool's group is not used",
  'group-settled': 'the protection from scale-in has served its purpose',
  'changed-meanwhile': 'it changed after it was read',
  'waiting-for-lease': 'another run is changing sizes',
  'not-in-snapshot': 'the snapshot was taken with settings that did not need the pools',
  'cluster-busy': 'the control plane is being updated',

  'no-pool-fits': "no pool's next node would take the pod",
  'pools-cannot-grow': 'the pools that would take the pod cannot grow',
  'pod-not-modelled': 'the pod needs something that Poolkeeper does not model',
  'pod-expendable': "the pod's priority is too low to buy a node for",
  'pod-too-new': 'the pod has not waited long enough',
  'pod-fits': 'the pod fits on a node that is there',
  'pod-not-scheduled': 'the pod seems to fit on a node that is there, and the scheduler does not put it on it',

  'node-unneeded': "the node's pods fit elsewhere",
  'node-needed': 'the node is no longer to go',
  'node-in-use': 'too much of the node is requested',
  'do-not-disrupt': 'an annotation or label forbids it',
  'pod-not-replicated': 'nothing is known to replace the pod',
  'pod-has-local-storage': 'the pod keeps data on the node',
  'pod-would-return': 'the pod tolerates a cordon, so its replacement could land on the same node',
  'system-pod': 'a young kube-system pod has no disruption budget',
  'budget-exhausted': 'a disruption budget allows no eviction',
  'no-room-elsewhere': 'the pod fits on no node that stays',
  'pod-expected': 'a pending pod fits on the node',
  'at-minimum': 'the pool may get no smaller',
  'waiting-for-time': 'the node has not been unneeded for long enough',
  'waiting-for-cooldown': 'the cluster was resized a short while ago',
  'waiting-for-turn': 'other nodes are being removed',
  'waiting-for-release': 'a controller has asked for time before the node goes',
  'drain-failed': 'the drain could not be finished',

  'pool-wanted': 'the pool is no longer to be decommissioned',
  'pool-emptying': 'the pool still has machines',
  'pool-empty': 'the pool has no machines left',
  'pool-gone': 'the pool does not exist',
  'not-ours-to-delete': 'it is left for its owner to delete',
  'cannot-decommission': 'the pool cannot be decommissioned',
  reverted: 'another writer keeps undoing the change, so Poolkeeper has stopped',
  orphan: 'the pool is no longer listed',
  'orphans-in-doubt': 'it is not sure which pools are orphans, so none is retired',
  'needs-confirmation': 'more than half of the nodes would be retired as orphans',
  'waiting-for-window': 'no maintenance window is open',
  'waiting-for-drain': 'the node is being drained',
  'blocked-too-long': 'the eviction has been refused for longer than forceAfter',
  'request-refused': 'the event may not decommission the pool',
  'up-to-date': 'no node is outdated',
  'roll-failed': 'the new nodes did not come up as they should, so the old ones are kept',

  'signal-won': 'this signal wins',
  'signal-read': 'this signal does not decide',
  'no-data': 'the signal has no data',
  'signal-failed': 'the signal cannot be read',
  signals: 'the highest recommendation holds',
  'no-signal': 'no signal asks for anything',
  'signal-missing': 'nothing shrinks while a signal is missing',
  stabilizing: 'a recent recommendation still counts',
  'rate-limited': 'a rate policy allows no more',
  minimum: 'the minimum holds',
  maximum: 'the maximum holds',
  window: 'a window is open',
  'window-closed': 'no window holds the pool down any more',
  pinned: 'the size is pinned',
  'alarm-changed': 'an alarm that a signal follows has changed its state',
  'cannot-scale': 'the workload cannot be scaled',
  'hpa-configured': 'the configuration describes the HPA',
  'hpa-restored': "no signal needs more than the HPA's own minimum",
  'hpa-unlisted': 'the HPA has left the configuration',

  paused: 'an operator has paused it',
  resumed: 'an operator has resumed it',
  released: 'Poolkeeper is letting go of the cluster',
  'left-as-it-is': 'it stays as Poolkeeper has left it',
  'not-notified': 'a notification could not be sent',

  'instance-left-behind': 'the Node is gone, and its detached instance is in no group: terminate it or attach it',
  'record-unreadable': "the Node's annotation is damaged or from a newer Poolkeeper",
  'state-unreadable': 'the stored state is damaged or from a newer Poolkeeper',
  'bad-input': 'the input cannot be understood',
  'timed-out': 'the work is not finished, and goes on with the next pass or "poolkeeper apply"',
  'call-failed': 'a call to AWS or Kubernetes failed',
} as const satisfies Record<DrainReason, string> & Record<string, string>;

export type Reason = keyof typeof REASONS;
