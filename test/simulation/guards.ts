/**
 * The guards that the simulation has to fail without. Each is taken out by replacing some text of the
 * product's as it is bundled, and the files stay as they are.
 */
export const GUARDS: Record<string, [file: string, text: string, replacement: string][]> = {
  'lease-as-read': [
    [
      'lib/controllers/lease.ts',
      'const lease = seen.wasHeld ?',
      'const lease = seen.lease?.holder && now < seen.lease.renewedAt + LEASE_DURATION ?',
    ],
  ],
  'uncordon-first': [
    [
      'lib/controllers/execute/plan-executor.ts',
      "const cancellations = moves.filter((move) => does(move, 'uncordon'));",
      'return void (await this.#applyToNodes(moves)); const cancellations = [];',
    ],
  ],
  'resource-version': [['lib/kube/update.ts', 'resourceVersion: current.resourceVersion }', '}']],
  'empty-node': [
    ['lib/drain/evictions.ts', 'empty: present.length + leaving.length === 0', 'empty: true'],
    ['lib/drain/termination.ts', 'const pod = pods.find(isPresent);', 'const pod = undefined;'],
  ],
  'deadline-before-deletion': [['lib/drain/evictions.ts', '(isLastCall && deleteBlockedPods)', 'deleteBlockedPods']],
  'half-of-notice': [['lib/drain/deadlines.ts', 'holdsUntil: (start + deadline) / 2', 'holdsUntil: 0']],
  'grace-on-silent-kubelet': [['lib/drain/evictions.ts', 'silent: 0,', 'silent: Number.NEGATIVE_INFINITY,']],
  'retirement-budget': [
    ['lib/disruption/budgets.ts', '{ nodes: limit, covers', '{ nodes: Number.POSITIVE_INFINITY, covers'],
  ],
  'decrement-once': [['lib/aws/account.ts', 'credentials, maxAttempts: 1 }', 'credentials }']],
  'spot-warnings': [
    [
      'lib/interruption/intake.ts',
      'for (const event of events) {',
      "for (const event of events.filter(({ reason }) => reason !== 'spot-interruption')) {",
    ],
  ],
  'spot-evictions': [
    [
      'lib/drain/emptying.ts',
      '[...requests, ...evictions.actions]',
      "[...requests, ...(reason === 'spot-interruption' ? [] : evictions.actions)]",
    ],
  ],
  'cordon-before-eviction': [
    ['lib/drain/marks.ts', 'unschedulable: cordon.present,', 'unschedulable: !record?.removal && cordon.present,'],
  ],
  'tag-before-detach': [
    [
      'lib/controllers/execute/detach.ts',
      '=> tagAsDetached(aws, ids, toDetachedTag(config), node)',
      '=> Promise.resolve()',
    ],
  ],
  'search-for-detached': [
    [
      'lib/aws/ec2.ts',
      "Values: [by] },\n    { Name: 'instance-state-name'",
      "Values: ['nobody'] },\n    { Name: 'instance-state-name'",
    ],
  ],
};
