import { describe, expect, test } from 'vitest';
import { encodeDeploymentState } from '../../../lib/cluster/formats/deployment-state.ts';
import { encodePoolState } from '../../../lib/cluster/formats/pool-state.ts';
import { encodeSaved } from '../../../lib/cluster/pool-resource.ts';
import { summarizeState } from '../../../lib/controllers/observe/stored.ts';
import { applyRecord } from '../../../lib/drain/marks.ts';
import { toDeploymentKey, toStateKey } from '../../../lib/kube/state.ts';
import { previewAll } from '../../../lib/planner/preview.ts';
import { HOUR, MINUTE } from '../../../lib/primitives/time.ts';
import { summarizeCluster } from '../../../lib/report/status.ts';
import { cause, cluster, group, instance, NOW, node, pod, record } from '../builders.ts';

const [ENFORCING, OBSERVING, IDLE] = [cluster(), cluster({}, { mode: 'observe' }), cluster(false)];
const TAGS = { 'kubernetes.io/cluster/prod': 'owned' };
const own = (state: object, owner = 'poolkeeper') => ({
  [toDeploymentKey(owner)]: encodeDeploymentState({ version: 1, ...state }),
});
const ofPool = (name: string, state: object) => ({ [toStateKey(name)]: encodePoolState({ version: 1, ...state }) });

function decide({ data = {}, ...parts }, config = ENFORCING) {
  const base = { version: 1, cluster: 'prod', takenAt: NOW, nodes: [], pods: [], instances: [], groups: [], ...parts };
  const snapshot = { ...base, stored: summarizeState(data, base.groups, config) };
  const entries = previewAll(snapshot, config, NOW);
  const blocked = entries.filter(({ status }) => status === 'blocked');
  // Whatever is blocked is somewhere in the status, with what to do.
  const status = JSON.stringify(summarizeCluster(snapshot, config, entries, NOW));
  for (const entry of blocked)
    expect([entry.fix, status]).toEqual([expect.any(String), expect.stringContaining(JSON.stringify(entry))]);
  return { entries, blocked };
}

describe('a detached instance', () => {
  const detached = (more = {}) =>
    instance({ group: undefined, detached: { by: 'poolkeeper/prod', node: 'node-1' }, ...more });
  const other = node({ name: 'node-2', instanceId: 'i-2' });
  const seen = (ago: number) => own({ detached: [{ id: 'i-1', since: NOW - ago }] });
  const gone = { instances: [detached()], nodes: [other], data: seen(15 * MINUTE) };

  test.each([
    ['has long had no Node', {}, ['terminate', 'planned']],
    ['has stopped', { instances: [detached({ state: 'stopped' })], data: {} }, ['terminate', 'planned']],
    ['has only just lost its Node', { data: seen(14 * MINUTE) }, ['hold', 'held']],
    ['is seen for the first time', { data: {} }, ['hold', 'held']],
    ['has a pod', { pods: [pod('db')] }, ['hold', 'blocked']],
    ['has a pod in its grace period', { pods: [pod('db', { goneBy: NOW + HOUR })] }, ['hold', 'blocked']],
    ['is missing from an empty listing', { nodes: [] }, ['hold', 'blocked']],
    ['is a node without a drain', { nodes: [node()] }, ['hold', 'blocked']],
    ['is in a paused cluster', { pauses: [{ since: NOW, covers: 'voluntary' }] }, ['hold', 'held']],
    ['is attached again', { nodes: [node()], groups: [group()] }, ['untag', 'planned']],
    ["is another deployment's", { instances: [detached({ detached: { by: 'acme/prod' } })] }, []],
  ])('that %s', (_name, parts, expected) => {
    expect(decide({ ...gone, ...parts }).entries.flatMap(({ action, status }) => [action, status])).toEqual(expected);
  });

  test.each([OBSERVING, IDLE])('is left to the operator where the right to end it is gone (%#)', (config) => {
    expect(decide(gone, config).blocked).toMatchObject([
      { instanceId: 'i-1', detail: expect.stringContaining('aws ec2 terminate-instances --instance-ids i-1') },
    ]);
  });
});

const unneeded = node({ taints: [{ key: 'poolkeeper.dev/unneeded', value: '1', effect: 'PreferNoSchedule' }] });
const retiring = node({ taints: [{ key: 'poolkeeper.dev/retiring', effect: 'PreferNoSchedule' }] });

test('taints come off where no setting needs them, unless another deployment may have set them', () => {
  const actionsWith = (data: object) =>
    decide({ nodes: [unneeded, retiring], data }).entries.map(({ action }) => action);
  expect(actionsWith({})).toEqual(['mark-needed', 'unmark-retiring']);
  expect(actionsWith(own({ configuration: 'theirs' }, 'acme'))).toEqual([]);
});

const awake = JSON.stringify({ version: 1, owner: 'poolkeeper', min: 2, desired: 3 });
const tagged = (tags: object, name = 'general') => ({
  groups: [group('InService', { name, tags: { ...TAGS, ...tags } })],
});
const drain = (more = {}) => ({
  nodes: [applyRecord(node(), record([cause('spot-interruption')], { due: NOW - HOUR, ...more }))],
});

describe.each([
  ['in observe mode', OBSERVING],
  ['without its setting', IDLE],
])('%s, the command is shown that ends', (_name, config) => {
  test.each([
    ['a drain', drain(), /annotate node node-1 poolkeeper.dev\/drain- .*taint .*uncordon node-1$/],
    [
      'a replacement',
      drain({ replacement: { method: 'detach', requested: true } }),
      /kubectl drain node-1 .* terminate-instances/,
    ],
    [
      'a hook',
      drain({ hooks: [{ name: 'poolkeeper-1', group: 'general', since: NOW }] }),
      /: kubectl drain node-1 .* complete-lifecycle-action .* poolkeeper-1$/,
    ],
    [
      'a decommission that was asked for',
      {
        ...tagged({ 'poolkeeper.dev/saved': encodeSaved('poolkeeper', { min: 4 }) }),
        data: ofPool('general', {
          request: { kind: 'AutoScalingGroup', name: 'general', owner: 'poolkeeper', at: NOW },
        }),
      },
      /delete-tags .* kubectl patch configmap .*general\./,
    ],
    ['a taint', { nodes: [unneeded] }, /: kubectl taint node node-1 poolkeeper.dev\/unneeded-$/],
    ['a sleep', tagged({ 'poolkeeper.dev/awake': awake }), /general --min-size 2 --desired-capacity 3 .*delete-tags/],
    [
      'a sleep of a group with an odd name',
      tagged({ 'poolkeeper.dev/awake': awake }, "it's; odd"),
      /-name 'it'\\''s; odd' /,
    ],
    [
      'a decommission',
      tagged({ 'poolkeeper.dev/saved': encodeSaved('poolkeeper', { min: 4 }) }),
      /--min-size 4 .*delete-tags/,
    ],
    [
      'protection from scale-in',
      {
        groups: [
          group(null, { tags: TAGS, members: [{ id: 'i-1', lifecycle: 'InService', protectedFromScaleIn: true }] }),
        ],
        data: ofPool('general', { scaleInProtection: { since: NOW, members: 'only', ids: ['i-1'] } }),
      },
      /--no-protected-from-scale-in .* general --instance-ids i-1$/,
    ],
    [
      "a Karpenter pool's decommission",
      {
        data: ofPool('nodepool/spot', {
          retirement: { kind: 'NodePool', name: 'spot', owner: 'poolkeeper', since: NOW, isStopped: true },
        }),
      },
      /limit at 0.*kubectl patch configmap/,
    ],
    [
      "a workload's sleep",
      { data: ofPool('workload/web', { signals: { highs: [], lows: [], changes: [], before: 7 } }) },
      /workload\/web from 7 replicas/,
    ],
    [
      'a raised HPA',
      {
        data: {
          'raised-poolkeeper': encodeDeploymentState({
            version: 1,
            raised: [{ namespace: 'shop', name: 'web', min: 2 }],
          }),
        },
      },
      /kubectl patch hpa -n shop web .*"minReplicas":2/,
    ],
  ])('%s', (_what, parts, command) => {
    expect(decide(parts, config).blocked).toMatchObject([
      { reason: 'marks-left-behind', detail: expect.stringMatching(command) },
    ]);
  });
});

test('a decommission that the CLI is at work on is left to it', () => {
  const going = record([cause('decommission', { policy: 'remove' })], { removal: { floor: 0, pods: [] } });
  const parts = {
    ...tagged({ 'poolkeeper.dev/saved': encodeSaved('poolkeeper', { min: 4 }) }),
    nodes: [applyRecord(retiring, going)],
  };
  const { entries, blocked } = decide(parts);
  expect([blocked, entries.filter(({ action }) => action === 'unmark-retiring')]).toEqual([[], []]);
});
