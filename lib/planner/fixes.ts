import type { Reason } from './reasons.ts';

/** What to do about each wait that lasts until someone sees to it. */
export const FIXES = {
  'pod-blocked': "Make the budget's other pods Ready, loosen the budget, or delete the pod",
  'do-not-disrupt': 'Let the pod finish, or take the annotation or label off',
  'pod-not-replicated':
    'Delete the pod, annotate it cluster-autoscaler.kubernetes.io/safe-to-evict=true, or set retirement.forceAfter',
  'pod-would-return':
    "Narrow the pod's tolerations or drop its nodeName. For a retirement, retirement.forceAfter moves it",
  'pod-not-modelled': 'Move the pod yourself, or set retirement.waitForRoom to false',
  'no-room-elsewhere': 'Add nodes that take the pod, or set retirement.waitForRoom to false',
  'node-set-aside': 'Uncordon the node and take the taint off, once whoever set it aside is done with it',
  'node-not-managed': 'Remove the node with whatever made it',
  'instance-in-doubt': 'Delete the Node that is stale or wrong',
  'waiting-for-instance': "Look at the instance's state in EC2 and in its group, and terminate it if it is stuck",
  'waiting-for-replacement': "Look at the group's scaling activities and at its new nodes",
  'pool-emptying': 'Look at what is left of the pool, such as an instance on standby, and remove it',
  'role-in-use': 'Give those nodes a role of their own, or delete the node group yourself and map its role again',
  'too-many-unready': 'Find out why the nodes failed. "poolkeeper decommission NODE" removes one that is not Ready',
  'nodes-missing': 'Restart their kubelets, or terminate the instances yourself if nothing runs on them',
  'never-joined': 'Terminate the instance yourself if it is no node',
  'at-limit': 'Raise the limit',
  'pod-too-new': "Correct the pod's annotation cluster-autoscaler.kubernetes.io/pod-scale-up-delay",
  'instance-left-behind': 'Attach it to a group, or drain and terminate it',
  'marks-left-behind': 'Run that command, or put the setting back',
  'waiting-for-lease': 'Find out what keeps writing the Lease poolkeeper/poolkeeper',
  'record-unreadable':
    'Upgrade Poolkeeper if the format is newer. Otherwise remove the annotation poolkeeper.dev/drain, and uncordon the node',
  'state-unreadable': 'Upgrade Poolkeeper if the format is newer. Otherwise remove the key or tag',
  'pass-cut-short': 'If it lasts, look for calls that are slow or throttled, or for a backlog of pending pods',
  'state-full': "Remove the keys that are not Poolkeeper's from the ConfigMap poolkeeper/poolkeeper-state",
  'pool-not-understood': 'Mend the pool, or list it with "scaling: false"',
  'cannot-decommission': 'Mend that, or call the decommission off',
  'cannot-scale': 'Mend that, or take the workload out of the configuration',
  reverted: 'Have the other writer ignore the fields that Poolkeeper writes',
  'orphans-in-doubt': 'Mend that, or switch orphans off',
  'needs-confirmation': 'Confirm them, or list the pools again',
  'roll-failed': 'Mend the launch template. A new version is tried at once',
  'too-many-unhealthy':
    'Mend what the nodes share. Then terminate those that stay dead, and "poolkeeper roll POOL" replaces the rest',
  'new-node-unhealthy': 'Mend the image or the launch template, and terminate the instance',
  'repair-failed':
    'Mend the image or the launch template, whose new version is tried at once. Or remove the unhealthy nodes with "poolkeeper decommission NODE"',
  'rebalancing-suspended':
    'Decommission nodes of the fullest zone until the zones are even, or resume the process yourself',
} as const satisfies Partial<Record<Reason, string>>;

export type BlockingReason = keyof typeof FIXES;

export function findFix(reason: Reason): string | undefined {
  const fixes: Partial<Record<Reason, string>> = FIXES;
  return fixes[reason];
}
