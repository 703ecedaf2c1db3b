import type { Cause, DrainRecord } from '../../lib/cluster/formats/drain-record.ts';
import type { InterruptionEvent } from '../../lib/cluster/formats/interruption-event.ts';
import type { Group } from '../../lib/cluster/group.ts';
import type { Instance } from '../../lib/cluster/instance.ts';
import type { Node } from '../../lib/cluster/node.ts';
import type { Pod } from '../../lib/cluster/pod.ts';
import { NO_REQUIREMENTS } from '../../lib/cluster/pod-requirements.ts';
import { parseConfig } from '../../lib/config/load.ts';
import type { Signal } from '../../lib/config/signals.ts';
import type { NodeView } from '../../lib/drain/view.ts';
import { toCanonical } from '../../lib/primitives/collections.ts';
import { DAY, HOUR, MINUTE } from '../../lib/primitives/time.ts';
import { listRecommenders } from '../../lib/signals/sources/registry.ts';

export const NOW = Date.parse('2026-03-02T12:00:00Z');
export const SEED = { seed: 20260302, numRuns: 300 };

export const cluster = (interruptions: object = {}, rest: object = {}) =>
  parseConfig(
    JSON.stringify({ version: 1, mode: 'enforce', clusters: [{ name: 'prod', interruptions, ...rest }] }),
    'test',
  ).clusters[0];

export const settings = (interruptions: object = {}) => cluster(interruptions).interruptions;

export const node = (overrides: Partial<Node> = {}): Node => ({
  name: 'node-1',
  uid: 'uid-1',
  resourceVersion: '1',
  instanceId: 'i-1',
  compute: 'ec2',
  kubelet: 'ready',
  unschedulable: false,
  labels: {},
  taints: [],
  drain: undefined,
  createdAt: NOW - DAY,
  kubeletSince: NOW - DAY,
  capacity: {},
  allocatable: {},
  ...overrides,
});

export const pod = (name: string, overrides: Partial<Pod> = {}): Pod => ({
  namespace: 'shop',
  name,
  uid: `uid-${name}`,
  node: 'node-1',
  kind: 'ordinary',
  finished: false,
  priority: 0,
  graceSeconds: 30,
  createdAt: NOW - DAY,
  finalizers: [],
  toleratesCordon: false,
  volumeClaims: [],
  labels: {},
  requirements: NO_REQUIREMENTS,
  controller: 'ReplicaSet',
  ...overrides,
});

export const instance = (overrides: Partial<Instance> = {}): Instance => ({
  id: 'i-1',
  state: 'running',
  launchedAt: NOW - DAY,
  clusters: ['prod'],
  group: 'general',
  ...overrides,
});

export const group = (lifecycle: string | null = 'InService', overrides: Partial<Group> = {}): Group => ({
  name: 'general',
  desired: 1,
  min: 0,
  max: 100,
  zones: ['eu-west-1a'],
  tags: {},
  capacityRebalance: false,
  launchSuspended: false,
  members: lifecycle ? [{ id: 'i-1', lifecycle, weight: 1 }] : [],
  hooks: [],
  ...overrides,
});

export const HOOK = { name: 'poolkeeper-drain', group: 'general', token: 'token-1' };

export const event = (
  reason: InterruptionEvent['reason'],
  overrides: Partial<InterruptionEvent> = {},
): InterruptionEvent => ({
  reason,
  instanceId: 'i-1',
  time: NOW,
  eventId: 'event-1',
  ...(reason === 'spot-interruption' && { deadline: (overrides.time ?? NOW) + 2 * MINUTE }),
  ...(reason.endsWith('-hook') && { hook: HOOK }),
  ...overrides,
});

export const cause = (reason: Cause['reason'], overrides: Partial<Cause> = {}): Cause => ({
  reason,
  policy: 'drain',
  since: NOW,
  expiresAt: NOW + HOUR,
  ...(reason === 'spot-interruption' && { deadline: NOW + 2 * MINUTE }),
  ...overrides,
});

export const record = (causes: Cause[], overrides: Partial<DrainRecord> = {}): DrainRecord => ({
  version: 1,
  phase: 'draining',
  step: 1,
  due: NOW,
  instanceId: 'i-1',
  launchedAt: NOW - DAY,
  group: 'general',
  causes,
  hooks: [],
  ...overrides,
});

export const view = (overrides: Partial<NodeView> = {}): NodeView => ({
  node: node(),
  pods: [],
  instance: instance(),
  group: group(),
  volumes: [],
  nodes: [node()],
  ...overrides,
});

/** Actions as short words: the type, or for a hold its reason. */
export const words = (actions: { type: string; reason: string }[]) =>
  actions.map(({ type, reason }) => (type === 'hold' ? reason : type));

/** The key under which a snapshot holds a signal's reading. */
export const toSource = (signal: Signal) => toCanonical(listRecommenders([signal])[0].query);
