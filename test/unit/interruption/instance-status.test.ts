import { describe, expect, test } from 'vitest';
import { encodeDeploymentState } from '../../../lib/cluster/formats/deployment-state.ts';
import { ZONE_LABEL } from '../../../lib/cluster/selector.ts';
import { applyRecord } from '../../../lib/drain/marks.ts';
import { reviewInstanceStatus } from '../../../lib/interruption/instance-status.ts';
import { DAY, HOUR, MINUTE } from '../../../lib/primitives/time.ts';
import { cause, cluster, NOW, node, record } from '../builders.ts';

const ZONE = 'us-east-1a';
const { instanceId: ID } = node();
const failing = (age: number, instanceId = ID) => ({ instanceId, check: 'system', since: NOW - age });
const withCause = (...causes) => applyRecord(node({ labels: { [ZONE_LABEL]: ZONE } }), record(causes));
const SHIFTED = { zonalShifts: { shifts: [{ zone: ZONE, source: 'manual', since: NOW }] } };

function review(instanceStatus: object, { policies = {}, noticed = undefined, ...more } = {}) {
  const snapshot = {
    nodes: [node({ labels: { [ZONE_LABEL]: ZONE } })],
    instances: [],
    groups: [],
    instanceStatus,
    stored: { state: encodeDeploymentState({ version: 1, noticed }) },
    ...more,
  };
  const found = reviewInstanceStatus(snapshot, cluster({ policies }), NOW);
  const ends = ({ isOver, maintenance }) => isOver || maintenance?.closed;
  const words = [
    ...found.events.map((each) => (ends(each) ? 'ends' : 'begins')),
    ...found.holds.map((each) => each.reason),
  ];
  return { ...found, words };
}

describe('a failed check', () => {
  const standing = (left: number) => ({ nodes: [withCause(cause('status-check', { expiresAt: NOW + left }))] });
  test.each([
    ['counts after five minutes', 'drain', [failing(5 * MINUTE)], {}, ['begins']],
    ['does not count before', 'drain', [failing(4 * MINUTE)], {}, ['node-unhealthy']],
    ['counts from the first of two', 'drain', [failing(MINUTE), failing(HOUR)], {}, ['begins']],
    ['of an instance that is no node is nothing', 'drain', [failing(HOUR, 'i-99999999')], {}, []],
    ['is not recorded again while its cause is fresh', 'drain', [failing(HOUR)], standing(DAY), []],
    ['renews a cause that is about to expire', 'drain', [failing(HOUR)], standing(MINUTE), ['begins']],
    ['that passes ends its cause', 'drain', [], standing(MINUTE), ['ends']],
    ['that was not read ends nothing', 'drain', undefined, standing(MINUTE), []],
    ['ends its cause once the policy is to ignore it', 'ignore', [failing(HOUR)], standing(MINUTE), ['ends']],
    ['of a node that had only just joined replaces nothing', 'replace', [failing(DAY)], {}, ['new-node-unhealthy']],
    ['in a shifted zone replaces nothing', 'replace', [failing(HOUR)], SHIFTED, ['zonal-shift']],
    ['there ends its cause', 'drain', [failing(HOUR)], { ...SHIFTED, ...standing(DAY) }, ['ends', 'zonal-shift']],
    ['there is not drained for', 'drain', [failing(HOUR)], SHIFTED, ['zonal-shift']],
    ['there is still told of', 'notify', [failing(HOUR)], SHIFTED, ['begins']],
  ])('%s', (_name, statusCheck, failedChecks, more, words) => {
    expect(review({ failedChecks }, { policies: { statusCheck }, ...more }).words).toEqual(words);
  });

  test.each([
    [1, ['begins']],
    [2, ['too-many-unhealthy', 'too-many-unhealthy']],
  ])('on %i of five nodes, under `replace`: %j', (count, words) => {
    const nodes = Array.from({ length: 5 }, (_, n) => node({ name: `node-${n}`, instanceId: `i-${n}` }));
    const failedChecks = nodes.slice(0, count).map(({ instanceId }) => failing(HOUR, instanceId));
    expect(review({ failedChecks }, { nodes, policies: { statusCheck: 'replace' } }).words).toEqual(words);
  });

  test('is told once, also across a failed read, and again if it fails anew', () => {
    const { noticed } = review({ failedChecks: [failing(HOUR)] });
    const afterFailure = review({ failure: { message: 'throttled', isDenied: false } }, { noticed });

    expect(review({ failedChecks: [failing(HOUR)] }, afterFailure).words).toEqual(['status-check']);
    expect(review({ failedChecks: [failing(10 * MINUTE)] }, afterFailure).words).toEqual(['begins']);
  });

  test('past the two hundredth is told once an earlier one is over', () => {
    const nodes = Array.from({ length: 201 }, (_, n) => node({ name: `node-${n}`, instanceId: `i-${n}` }));
    const failedChecks = nodes.map(({ instanceId }) => failing(HOUR, instanceId));
    const { events, noticed } = review({ failedChecks }, { nodes });

    expect(events).toHaveLength(200);
    expect(review({ failedChecks: failedChecks.toReversed() }, { nodes: nodes.toReversed(), noticed }).events).toEqual(
      [],
    );
    expect(review({ failedChecks: failedChecks.slice(1) }, { nodes, noticed }).events).toMatchObject([
      { instanceId: 'i-200' },
    ]);
  });
});

describe('a scheduled event', () => {
  const start = NOW + DAY;
  const scheduled = (more = {}) => ({
    instanceId: ID,
    id: 'ec2-1',
    code: 'instance-stop',
    start,
    closed: false,
    ...more,
  });
  const startAt = start - cluster().interruptions.maintenanceLead;
  const fromHealth = {
    nodes: [withCause(cause('scheduled-maintenance', { key: 'health-1', startAt, expiresAt: start }))],
  };
  test.each([
    ['whose notice was missed is recorded', [scheduled()], {}, ['begins']],
    ['that Health has told of is not', [scheduled()], fromHealth, []],
    ['that is cancelled ends what Health began', [scheduled({ closed: true })], fromHealth, ['ends']],
    [
      'that is cancelled ends no other of its time',
      [scheduled({ closed: true }), scheduled({ id: 'ec2-2' })],
      fromHealth,
      [],
    ],
    ['that is over, and was never known, is nothing', [scheduled({ closed: true })], {}, []],
    ['that is long past is nothing', [scheduled({ start: NOW - DAY })], {}, []],
    ['is ignored with its policy', [scheduled()], { policies: { maintenance: 'ignore' } }, []],
  ])('%s', (_name, scheduledEvents, more, words) => {
    expect(review({ scheduledEvents }, more).words).toEqual(words);
  });
});
