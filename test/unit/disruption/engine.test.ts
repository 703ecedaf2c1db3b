import { describe, expect, test } from 'vitest';
import { summarizeState } from '../../../lib/controllers/observe/stored.ts';
import { METHODS } from '../../../lib/disruption/methods/registry.ts';
import { applyRecord } from '../../../lib/drain/marks.ts';
import { toStateKey } from '../../../lib/kube/state.ts';
import { previewAll } from '../../../lib/planner/preview.ts';
import { HOUR } from '../../../lib/primitives/time.ts';
import { cause, cluster, NOW, record } from '../builders.ts';
import { World, ZONE_A, ZONE_B, ZONE_C } from '../world.ts';

// Every method against every rule that they share. In each world the method wants the node "n" gone, and nothing else.

const KEPT = { scaleDown: false };
const AWAKE = { ...KEPT, sleep: false };
const FULL = { max: 1 };
const METHOD_CASES = {
  decommission: { reason: 'decommission', pool: { config: { ...KEPT, decommission: true } } },
  'decommission by label': {
    reason: 'decommission',
    pool: { config: KEPT },
    node: { labels: { 'poolkeeper.dev/decommission': 'true' } },
  },
  ceiling: {
    reason: 'ceiling',
    pool: { config: { ...KEPT, signals: [{ window: { start: '0 11 * * *', duration: '4h', max: 0 } }] } },
  },
  sleep: { reason: 'sleep', pool: { config: KEPT }, settings: { sleep: [{ start: '0 11 * * *', duration: '4h' }] } },
  repair: {
    reason: 'repair',
    pool: { config: KEPT, state: { roll: { target: 'first', since: NOW - HOUR, base: 0, asked: 1, isRepair: true } } },
    node: { conditions: [{ type: 'KernelReady', status: 'False', since: NOW - HOUR }] },
    settings: { repair: true },
  },
  request: {
    reason: 'roll',
    pool: { config: KEPT, group: FULL, state: { rollRequest: { at: NOW, launchedBy: NOW - HOUR } } },
  },
  drift: {
    reason: 'roll',
    pool: { config: { ...KEPT, roll: true }, group: FULL },
    node: { member: { source: 'lt-1:0' } },
  },
  expiration: { reason: 'roll', pool: { config: { ...KEPT, roll: { maxAge: '12h' } }, group: FULL } },
  unready: {
    reason: 'roll',
    pool: { config: { ...KEPT, roll: true }, group: FULL },
    node: { kubelet: 'unready', kubeletSince: NOW - HOUR },
  },
  surge: {
    reason: 'roll',
    pool: {
      config: { ...KEPT, roll: true },
      state: { roll: { target: 'first', since: NOW - HOUR, base: 0, asked: 1 } },
    },
  },
  emptiness: { reason: 'scale-down', pool: {}, isEmpty: true },
  underutilization: { reason: 'scale-down', pool: {} },
  consolidation: {
    reason: 'consolidation',
    pool: { config: { scaleDown: { utilization: 0 } } },
    scaling: { consolidation: { after: '0s' } },
  },
};

const APP = { metadata: { labels: { app: 'web' } } };
const PROTECTED = { 'poolkeeper.dev/do-not-disrupt': 'true' };
const CLOSED = { retirement: { windows: [{ start: '0 22 * * *', duration: '1h' }] } };

function setUp(method: string, settings = {}) {
  const { pool, node = {}, isEmpty, scaling, settings: own } = METHOD_CASES[method];
  const world = new World(
    {},
    { ...own, ...settings, scaling: { scaleDown: { after: '0s', maxNodes: 1 }, ...settings.scaling, ...scaling } },
  );
  world.scalingData.prices = scaling && { currency: 'USD', onDemand: { 'm5.large': 0.096 }, spot: {} };
  world.pool('subject', pool).pool('other', { config: AWAKE, group: { ...FULL, zones: [ZONE_B] } });
  world.node('subject', { name: 'n', ...node });
  world.node('other', { name: 'roomy' });
  const [pod] = isEmpty ? [] : world.pods(1, { cpu: '1' }, { on: 'n', ...APP });
  return { world, pod, node: () => world.snapshot.nodes.find(({ name }) => name === 'n') };
}

/** Another node that an interruption is draining. */
function interrupt(world: World, pod = {}) {
  const name = world.node('other');
  const index = world.snapshot.nodes.findIndex((each) => each.name === name);
  const { instanceId } = world.snapshot.nodes[index];
  const drain = record([cause('spot-interruption')], { instanceId, group: 'other', pool: 'other' });
  world.snapshot.nodes[index] = applyRecord(world.snapshot.nodes[index], drain);
  world.pods(1, { cpu: '100m' }, { on: name, ...pod });
}

function pause({ snapshot }: World, terms: object) {
  snapshot.pauses = [{ since: NOW, ...terms }];
}

function allowOne({ scalingData }: World) {
  const selector = [{ key: 'app', operator: 'In', values: ['web'] }];
  scalingData.podDisruptionBudgets.push({ namespace: 'shop', name: 'web', selector, allowed: 1 });
}

function failMostNodes(world: World) {
  world.pool('failed', { config: AWAKE });
  for (let count = 0; count < 7; count += 1) world.node('failed', { kubelet: 'silent', kubeletSince: NOW - HOUR });
}

const GOES = 'goes';
/** The method does not name the node, and the plan gives no line to that. */
const UNNAMED = 'unnamed';
const explicit = (outcome: string) => ({ decommission: outcome, 'decommission by label': outcome });
const forPods = (outcome: string) => ({ underutilization: outcome, consolidation: outcome });
const graceful = (outcome: string) => ({ emptiness: outcome, ...forPods(outcome) });

/** What is done to the world, what every method then says, and the methods that differ. */
const RULES = [
  { rule: 'nothing is in the way', says: GOES },
  {
    rule: 'the node is do-not-disrupt',
    change: ({ node }) => Object.assign(node(), { protectedBy: 'a mark' }),
    says: 'do-not-disrupt',
    cancels: true,
  },
  {
    rule: 'a daemon pod is do-not-disrupt',
    change: ({ world }) => world.pods(1, {}, { on: 'n', kind: 'daemon', metadata: { annotations: PROTECTED } }),
    says: 'do-not-disrupt',
    cancels: true,
  },
  {
    rule: "a pod's namespace is do-not-disrupt",
    change: ({ world }) => world.scalingData.namespaces.push({ name: 'shop', labels: {}, protectedBy: 'a mark' }),
    says: 'do-not-disrupt',
    except: { emptiness: GOES },
    cancels: true,
  },
  {
    rule: 'a pod has no controller',
    change: ({ pod = {} }) => Object.assign(pod, { controller: undefined }),
    says: 'pod-not-replicated',
    except: { emptiness: GOES },
  },
  {
    rule: 'a pod tolerates the cordon',
    change: ({ pod = {} }) => Object.assign(pod, { toleratesCordon: true }),
    says: 'pod-would-return',
    except: { emptiness: GOES, sleep: GOES },
  },
  {
    rule: 'a pod has no controller, and forceAfter is set',
    settings: { retirement: { forceAfter: '5m' } },
    change: ({ pod = {} }) => Object.assign(pod, { controller: undefined }),
    says: GOES,
    except: forPods('pod-not-replicated'),
  },
  {
    rule: 'a pod has local storage',
    change: ({ pod = {} }) => Object.assign(pod, { localVolumes: ['data'] }),
    says: GOES,
    except: forPods('pod-has-local-storage'),
  },
  {
    rule: 'a zonal shift has set the node aside',
    change: ({ node }) =>
      Object.assign(node(), { taints: [...node().taints, { key: 'eks-arc-zonal-shift/x', effect: 'NoSchedule' }] }),
    says: 'node-set-aside',
    except: { ...explicit(GOES), repair: 'zonal-shift' },
    cancels: true,
  },
  {
    rule: 'its zone is shifted away',
    change: ({ world }) =>
      Object.assign(world.snapshot, { zonalShifts: { shifts: [{ zone: ZONE_A, source: 'autoshift', since: NOW }] } }),
    says: 'zonal-shift',
    except: { 'decommission by label': GOES, ceiling: UNNAMED, surge: UNNAMED },
    cancels: true,
  },
  {
    rule: 'its zone is paused',
    change: ({ world }) => pause(world, { covers: 'zone', zone: ZONE_A }),
    says: 'zonal-shift',
    except: { 'decommission by label': GOES, ceiling: UNNAMED, surge: UNNAMED },
    cancels: true,
  },
  {
    rule: 'a zone that it is not in is paused',
    change: ({ world }) => pause(world, { covers: 'zone', zone: ZONE_C }),
    says: GOES,
    except: { repair: 'zonal-shift' },
  },
  {
    rule: 'the instance is tagged for another cluster',
    change: ({ world }) => Object.assign(world.snapshot.instances[0], { clusters: ['test'] }),
    says: 'instance-in-doubt',
  },
  {
    rule: 'its pod has no room',
    change: ({ world }) => world.pods(1, { cpu: '3500m' }, { on: 'roomy' }),
    says: 'no-room-elsewhere',
    except: { ceiling: GOES, sleep: GOES, emptiness: GOES, consolidation: 'nothing-cheaper' },
  },
  {
    rule: 'a pod that the scheduler has not seen takes the room',
    change: ({ world }) => world.pods(1, { cpu: '3500m' }, { unschedulableSince: undefined }),
    says: 'no-room-elsewhere',
    except: { ceiling: GOES, sleep: GOES, emptiness: GOES, consolidation: 'nothing-cheaper' },
  },
  {
    rule: 'gated pods would take the room',
    change: ({ world }) =>
      world.pods(
        6,
        { cpu: '3500m' },
        { unschedulableSince: undefined, spec: { schedulingGates: [{ name: 'quota' }] } },
      ),
    says: GOES,
  },
  {
    rule: 'most of the cluster has failed',
    change: ({ world }) => failMostNodes(world),
    says: 'too-many-unready',
    except: { repair: 'too-many-unhealthy' },
    cancels: true,
  },
  {
    rule: 'the control plane is being updated',
    change: ({ world }) => Object.assign(world.scalingData, { busy: 'prod is UPDATING' }),
    says: 'cluster-busy',
    except: { ceiling: UNNAMED, surge: UNNAMED },
    cancels: true,
  },
  {
    rule: 'the cluster is paused',
    change: ({ world }) => Object.assign(world.snapshot, { pauses: [{ since: NOW, covers: 'voluntary' }] }),
    says: 'paused',
    cancels: true,
  },
  {
    rule: 'its disruptions are paused',
    change: ({ world }) => pause(world, { covers: 'disruptions', pool: 'subject', until: NOW + 1 }),
    says: 'paused',
    cancels: true,
  },
  { rule: 'a pause has run out', change: ({ world }) => pause(world, { covers: 'voluntary', until: NOW }), says: GOES },
  {
    rule: "another pool's disruptions are paused",
    change: ({ world }) => pause(world, { covers: 'disruptions', pool: 'other' }),
    says: GOES,
  },
  {
    rule: 'a freeze window is open',
    settings: { freeze: [{ start: '30 11 * * *', duration: '1h' }] },
    says: 'freeze-window',
  },
  {
    rule: 'no window is open',
    settings: CLOSED,
    says: 'waiting-for-window',
    except: { ceiling: GOES, sleep: GOES, repair: GOES, emptiness: GOES, underutilization: GOES },
  },
  {
    rule: 'an interruption fills the budget',
    change: ({ world }) => interrupt(world),
    says: 'waiting-for-budget',
    except: { ...graceful('waiting-for-turn'), sleep: GOES },
  },
  {
    rule: "an interruption takes all that its pod's budget allows",
    settings: { retirement: { budget: 5 }, scaling: { scaleDown: { after: '0s', maxDrains: 5 } } },
    change: ({ world }) => [allowOne(world), interrupt(world, APP)],
    says: 'waiting-for-turn',
    except: { emptiness: GOES, sleep: GOES },
  },
  {
    rule: "an interruption leaves the budgets, and its pod's, enough",
    settings: { retirement: { budget: 5 }, scaling: { scaleDown: { after: '0s', maxDrains: 5 } } },
    change: ({ world }) => [allowOne(world), interrupt(world)],
    says: GOES,
  },
];

test('every method is in the table', () => {
  expect(METHODS.map(({ name }) => name).filter((name) => !(name in METHOD_CASES))).toEqual([]);
});

describe.each(Object.keys(METHOD_CASES))('%s', (method) => {
  test.each(RULES)('when $rule', ({ settings, change, says, except = {} }) => {
    const made = setUp(method, settings);
    change?.(made);
    const { entries } = made.world.decide();

    const expected = except[method] ?? says;
    const cordons = entries.filter(({ action }) => action === 'cordon');
    expect(cordons).toMatchObject(expected === GOES ? [{ node: 'n', reason: METHOD_CASES[method].reason }] : []);
    if (expected !== GOES && expected !== UNNAMED) expect(entries.map(({ reason }) => reason)).toContain(expected);
  });

  test.each(RULES.filter(({ cancels }) => cancels))(
    'has its drain cancelled when $rule',
    ({ change, says, except = {} }) => {
      const made = setUp(method);
      expect(made.world.pass().removed).toEqual(['n']);
      expect(made.world.pass().about('n')).not.toContain('uncordon');
      change(made);

      const uncordons = made.world.pass().entries.filter(({ action }) => action === 'uncordon');

      const goesOn = except[method] === GOES;
      expect(uncordons).toMatchObject(goesOn ? [] : [{ node: 'n' }]);
      if (!goesOn) expect([says, except[method]]).toContain(uncordons[0].reason);
      expect(made.node().unschedulable).toBe(goesOn);
    },
  );

  test('has its drain and its taint left alone by a deployment of another name', () => {
    const { world, node } = setUp(method);
    world.pass();
    const marks = ['unneeded', 'retiring'].map((name) => ({
      key: `poolkeeper.dev/${name}`,
      effect: 'PreferNoSchedule',
    }));
    node().taints = [...node().taints, ...marks];
    world.pool('theirs').node('theirs');

    const config = {
      ...cluster({}, { scaling: true, pools: [{ name: 'theirs', autoScalingGroup: 'theirs' }] }),
      owner: 'second',
    };
    const state = Object.fromEntries(
      world.scalingData.listing.resources.map(({ name, state }) => [toStateKey(name), state]),
    );
    const seen = {
      ...world.snapshot,
      scalingData: { ...world.scalingData, pools: [world.facts('theirs')] },
      stored: summarizeState(state, world.snapshot.groups, config),
    };

    expect(previewAll(seen, config, NOW).filter((entry) => entry.node === 'n')).toEqual([]);
  });
});

test('a decommission and a scale-down share what a PodDisruptionBudget allows', () => {
  const { world } = setUp('decommission');
  world.pool('light').pods(1, { cpu: '100m' }, { on: world.node('light', { name: 'idle' }), ...APP });
  expect(world.decide().removed.sort()).toEqual(['idle', 'n']);

  allowOne(world);

  expect(world.pass().removed).toEqual(['n']);
  expect(world.pass().about('idle')).toEqual(['waiting-for-turn']);
});

test('gated pods have no other pool scale up for a decommission', () => {
  const { world } = setUp('decommission');
  world.group('other').max = 10;
  world.pods(6, { cpu: '3500m' }, { unschedulableSince: undefined, spec: { schedulingGates: [{ name: 'quota' }] } });

  const { removed, sizes } = world.decide();
  expect([removed, sizes]).toEqual([['n'], {}]);
});

test('an empty node stays for a new pod that fits nowhere else', () => {
  const { world } = setUp('emptiness');
  world.pods(1, { cpu: '3' }, { on: 'roomy' });
  world.pods(1, { cpu: '3' }, { unschedulableSince: undefined });

  expect(world.decide().about('n')).toEqual(['no-room-elsewhere']);
});

test('a decommission takes the nodes that have failed, and no healthy one, while most have', () => {
  const { world } = setUp('decommission', { retirement: { budget: '100%' } });
  const failed = Array.from({ length: 7 }, () =>
    world.node('subject', { kubelet: 'silent', kubeletSince: NOW - HOUR }),
  );

  expect(world.decide().removed.sort()).toEqual(failed.sort());
});

test('a pod that is not Ready waits for no allowance, since the drain that has it may be waiting for that pod', () => {
  const { world } = setUp('decommission', { retirement: { budget: 5 } });
  allowOne(world);
  expect(world.pass().removed).toEqual(['n']);
  const [pod] = world.pods(1, { cpu: '1' }, { on: world.node('subject', { name: 'broken' }), ...APP });
  expect(world.decide().removed).toEqual([]);

  pod.isUnready = true;

  expect(world.decide().removed).toEqual(['broken']);
});

test('a scale-down is cancelled in the pass in which a decommission takes its pool to the minimum', () => {
  const world = new World({ scaleDown: { after: '0s' } }).pool('general', { group: { min: 1 } });
  world.node('general', { name: 'idle' });
  world.pods(1, { cpu: '3' }, { on: world.node('general', { name: 'busy' }) });
  world.pool('other', { config: KEPT }).node('other');
  expect(world.pass().removed).toEqual(['idle']);
  world.snapshot.nodes[1].labels['poolkeeper.dev/decommission'] = 'true';

  const { about } = world.pass();

  expect([about('busy'), about('idle')]).toEqual([['cordon'], ['uncordon']]);
});
