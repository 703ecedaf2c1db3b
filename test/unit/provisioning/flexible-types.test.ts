import { describe, expect, test } from 'vitest';
import { decideUnattached } from '../../../lib/cleanup/unattached.ts';
import { encodeRecord } from '../../../lib/cluster/formats/drain-record.ts';
import { GIBIBYTE } from '../../../lib/cluster/quantity.ts';
import { addUnattached } from '../../../lib/cluster/unattached.ts';
import { buildClusterState } from '../../../lib/planner/build-state.ts';
import { DAY, HOUR, MINUTE } from '../../../lib/primitives/time.ts';
import { reviewIntent } from '../../../lib/provisioning/intents.ts';
import { findFleetBlocker } from '../../../lib/provisioning/unavailable-offerings.ts';
import { instance, NOW, node, record } from '../builders.ts';
import { launch, M5_LARGE, size, World, ZONE_A, ZONE_B } from '../world.ts';

const toType = (name: string, cores: number, podLimit: number, more = {}) => ({
  ...M5_LARGE,
  name,
  hardware: { cpu: 1000 * cores, memory: 4 * cores * GIBIBYTE },
  podLimit,
  ...more,
});
const TYPES = [
  toType('m6i.medium', 1, 8),
  toType('m6i.xlarge', 4, 58),
  toType('m6i.2xlarge', 8, 58, { zones: [ZONE_B] }),
];
const TAINT = { key: 'team', value: 'a', effect: 'NoSchedule' };

function makeWorld(options = {}) {
  return new World().pool('flex', {
    size: null,
    config: { instanceTypes: ['m6i.*'] },
    group: { zones: [ZONE_A, ZONE_B], max: 10 },
    facts: { launch: launch({ flexibleTypes: TYPES, capacityType: 'on-demand' }) },
    ...options,
  });
}

function readPool({ snapshot, scalingData, config, now }: World) {
  const [pool] = buildClusterState(snapshot, scalingData, config, now).scalablePools;
  return { ...pool, find: (type: string) => pool.offerings.find(({ instanceType }) => instanceType === type) };
}

describe('the node of a flexible type', () => {
  test("has the labels and taints of the pool's nodes, and its own size", () => {
    const world = makeWorld({ size: size(2, 7, { pods: 29 }), labels: { team: 'a' }, taints: [TAINT] });
    const { offerings, find } = readPool(world);

    expect(find('m6i.xlarge').sample).toMatchObject({
      labels: { team: 'a', 'node.kubernetes.io/instance-type': 'm6i.xlarge' },
      taints: [TAINT],
      allocatable: { cpu: 3920, pods: 58 },
    });
    expect(offerings.filter(({ instanceType }) => instanceType === 'm6i.2xlarge')).toMatchObject([{ zone: ZONE_B }]);
  });

  test('is as it was seen, also once it is gone, and teaches nothing of the own type', () => {
    const world = makeWorld();
    const own = readPool(world).find('m5.large').sample;
    const allocatable = size(3.5, 13, { pods: 58 });
    const labels = { team: 'a' };
    world.node('flex', { member: { type: 'm6i.xlarge' }, allocatable, capacity: size(4, 15, { pods: 58 }), labels });
    world.pass();
    world.snapshot.nodes = [];
    Object.assign(world.group('flex'), { members: [], desired: 0 });
    const { find } = readPool(world);

    expect(find('m6i.xlarge').sample).toMatchObject({ labels, allocatable });
    expect(find('m6i.2xlarge').sample).toMatchObject({ labels, allocatable: { cpu: 7910 - 420 } });
    expect(find('m5.large').sample).toEqual(own);
  });

  test("keeps a pod limit that only the pool's nodes show, and is not offered without the addresses for it", () => {
    const { find } = readPool(makeWorld({ size: size(2, 7, { pods: 20 }) }));
    expect([find('m6i.xlarge').room.pods, find('m6i.medium')]).toEqual([20, undefined]);
  });
});

test.for([
  ['a shortage of the own type', { shortages: [{ zone: ZONE_A, failedAt: NOW, cause: '' }] }, ['m5.large']],
  [
    'one of another',
    { shortages: [{ instanceType: 'm6i.xlarge', zone: ZONE_A, failedAt: NOW, cause: '' }] },
    ['m6i.xlarge'],
  ],
  ['one that is over', { shortages: [{ zone: ZONE_A, failedAt: NOW - 3 * MINUTE, cause: '' }] }, []],
  ['one that is dated far ahead', { shortages: [{ zone: ZONE_A, failedAt: NOW + DAY, cause: '' }] }, []],
  ['a refused fleet', { fleetRefusal: { failedAt: NOW, cause: '' } }, ['m6i.medium', 'm6i.xlarge']],
] as const)('what is unavailable after %s', ([, state, types]) => {
  const barred = readPool(makeWorld({ state })).offerings.filter(
    ({ isAvailable, zone }) => !isAvailable && zone === ZONE_A,
  );
  expect(barred.map(({ instanceType }) => instanceType)).toEqual(types);
});

test('with the state full, a pool is only sized', () => {
  const world = makeWorld();
  expect(readPool(world).scaling.launchesDirectly).toBe(true);
  world.snapshot.stored = { ...world.snapshot.stored, isFull: true };
  const { scaling, offerings } = readPool(world);
  expect([scaling.launchesDirectly, offerings.some((each) => each.isAvailable && !each.isOwn)]).toEqual([false, false]);
});

describe('an unfinished launch', () => {
  const INTENT = { token: 't', at: NOW, group: 'flex', instanceType: 'm6i.xlarge', zone: ZONE_A, count: 1 };
  const OLD = NOW - HOUR + MINUTE;
  const ANSWERED = { instanceIds: ['i-new'] };

  test.for([
    ['with no answer', {}, undefined, 1, ['launch'], 'open'],
    ['with no answer for long', { at: OLD }, undefined, 0, [], 'open'],
    ['with no answer for an hour', { at: NOW - HOUR }, undefined, 0, [], 'closed'],
    ['with no answer, and listed', {}, {}, 1, ['attach'], 'open'],
    ['that is not listed yet', ANSWERED, undefined, 1, [], 'open'],
    ['that is pending', ANSWERED, { isPending: true }, 1, ['waiting-for-capacity'], 'open'],
    ['that has died', ANSWERED, { state: 'terminated' }, 0, [], 'closed'],
    ['that EC2 already shows in the group', ANSWERED, { group: 'flex' }, 1, [], 'open'],
    ['that someone has put in another group', ANSWERED, { group: 'other' }, 0, [], 'open'],
    ['that is overdue', ANSWERED, { launchedAt: OLD }, 1, ['terminate'], 'open'],
    [
      'that is overdue and a node',
      ANSWERED,
      { launchedAt: OLD, isNode: true },
      1,
      ['attach', 'instance-left-behind'],
      'open',
    ],
    ['whose state is lost', undefined, { isNode: true }, 1, ['attach'], undefined],
    ['that was detached by hand', undefined, { launchedAt: OLD, isNode: true }, 0, ['instance-left-behind'], undefined],
    [
      'that was detached by hand, and is no node',
      undefined,
      { launchedAt: OLD },
      0,
      ['instance-left-behind'],
      undefined,
    ],
    ['that was detached for a replacement', undefined, { detached: { by: 'poolkeeper/prod' } }, 0, [], undefined],
  ])('%s', ([, stored, found, coming, decided, ending]) => {
    const world = makeWorld();
    const intent = stored && { ...INTENT, ...stored };
    const launched = { by: 'poolkeeper/prod', group: 'flex', token: 't' };
    const listed = found
      ? [instance({ id: 'i-new', group: undefined, launchedAt: NOW, zone: ZONE_A, launched, ...found })]
      : [];
    if (found?.isNode) world.snapshot.nodes.push(node({ instanceId: 'i-new' }));
    world.snapshot.stored = { ...world.snapshot.stored, intents: intent && [intent] };

    const snapshot = addUnattached(world.snapshot, listed, NOW - 15 * MINUTE);
    const { scaling } = buildClusterState(snapshot, world.scalingData, world.config, NOW).scalablePools[0];
    const actions = decideUnattached(snapshot, world.config, NOW).map(({ action }) => action);

    expect([scaling.size, scaling.zones[0].size, scaling.missing]).toEqual([coming, coming, 0]);
    expect(actions.map(({ type, reason }) => (type === 'hold' ? reason : type))).toEqual(decided);
    expect(intent && (reviewIntent(intent, snapshot, NOW).intent.instanceIds?.length === 0 ? 'closed' : 'open')).toBe(
      ending,
    );
  });

  test('that got no answer is not made again in a zone that is shifted away from', () => {
    const { snapshot, config } = makeWorld();
    snapshot.stored = { ...snapshot.stored, intents: [INTENT] };
    const listRepeats = (zone: string) =>
      decideUnattached({ ...snapshot, zonalShifts: { shifts: [{ zone, source: 'manual', since: NOW }] } }, config, NOW);

    expect([listRepeats('elsewhere').length, listRepeats(INTENT.zone).length]).toEqual([1, 0]);
  });

  test('whose instance has ended does not cut a later refusal short', () => {
    const ended = instance({ id: 'i-new', group: undefined, state: 'terminated', launched: { token: 't' } });
    const state = { intents: [{ ...INTENT, ...ANSWERED, at: OLD }], fleetRefusal: { failedAt: NOW, cause: 'denied' } };
    expect(findFleetBlocker(state, { instances: [ended], groups: [] }, NOW)?.detail).toContain('denied');
  });

  test('whose node is being replaced is not attached again, though its tag is not listed yet', () => {
    const { snapshot, config } = makeWorld();
    const launched = { by: 'poolkeeper/prod', group: 'flex', token: 't' };
    const replacement = { method: 'detach', requested: true };
    snapshot.instances.push(instance({ id: 'i-new', group: undefined, launchedAt: NOW, launched }));
    snapshot.nodes.push(
      node({ instanceId: 'i-new', drain: encodeRecord(record([], { instanceId: 'i-new', replacement })) }),
    );
    expect(decideUnattached(snapshot, config, NOW)).toEqual([]);
  });
});
