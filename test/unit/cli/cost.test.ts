import { describe, expect, test } from 'vitest';
import { judgeLaunches } from '../../../lib/cli/doctor/launches.ts';
import { judgePrices } from '../../../lib/cli/doctor/prices.ts';
import { renderPlan } from '../../../lib/cli/render.ts';
import { renderStatus } from '../../../lib/cli/render-status.ts';
import { buildClusterState } from '../../../lib/planner/build-state.ts';
import { measureCost } from '../../../lib/planner/measures.ts';
import { toEntry, toPlan } from '../../../lib/planner/plan.ts';
import { DAY } from '../../../lib/primitives/time.ts';
import { formatHourly } from '../../../lib/report/cost.ts';
import { explain } from '../../../lib/report/explain.ts';
import { summarizeCluster } from '../../../lib/report/status.ts';
import { NOW } from '../builders.ts';
import { launch, M5_LARGE, World } from '../world.ts';

/** Two nodes with a price in `general`, one without in `odd`, and none in `idle`. */
function buildWorld(scaling = {}, settings = {}) {
  const odd = { launch: launch({ types: [{ ...M5_LARGE, name: 'x9.large' }] }) };
  const world = new World(scaling, settings).pool('general').pool('idle').pool('odd', { facts: odd });
  world.scalingData.prices = { currency: 'USD', onDemand: { 'm5.large': 0.096 }, spot: {} };
  for (const name of ['first', 'second']) world.node('general', { name });
  world.node('odd', { name: 'third', member: { type: 'x9.large' } });
  return world;
}

const toState = ({ snapshot, scalingData, config, now }: World) =>
  buildClusterState(snapshot, scalingData, config, now);

test.for([
  [0.0042, 'USD', '$0.0042/h'],
  [0.1, undefined, '$0.10/h'],
  [-0.096, 'USD', '$0.096/h'],
  [0, 'USD', '$0.00/h'],
  [100, 'USD', '$100.00/h'],
  [51.204, 'CNY', '51.20 CNY/h'],
])('%d %s reads as %s', ([amount, currency, text]) => {
  expect(formatHourly(amount, currency)).toBe(text);
});

test('a plan adds up its actions, and not what is held or has failed', () => {
  const grow = { type: 'grow', reason: 'scale-up', group: 'a', size: { from: 0, to: 1 } };
  const plan = toPlan(
    [
      toEntry({ pool: 'a' }, { ...grow, hourly: 0.1 + 0.2 }, 'planned'),
      toEntry({ pool: 'b' }, { ...grow, hourly: 7 }, 'failed'),
      toEntry({ node: 'c' }, { type: 'cordon', reason: 'consolidation', hourly: -0.5 }, 'observed'),
      toEntry({ node: 'd' }, { type: 'hold', reason: 'savings-too-small', hourly: -0.01 }, 'planned'),
    ],
    [],
    'USD',
  );
  expect([plan.hourly, plan.currency, plan.entries[0].hourly]).toEqual([-0.2, 'USD', 0.3]);
  expect(renderPlan(plan)).toMatch(
    /\(adds \$0\.30\/h\).*\(would add \$7\.00\/h\).*\(saves \$0\.50\/h\).*\(would save \$0\.01\/h\).*In all, that saves \$0\.20\/h\.$/s,
  );
  expect(JSON.stringify(toPlan([], [], 'USD'))).not.toMatch(/hourly|currency/);
});

test('status gives the cost of each pool, the nodes that it leaves out, and a consolidation', () => {
  const { snapshot, config, now } = buildWorld();
  const move = toEntry({}, { type: 'hold', reason: 'consolidation', detail: '2 into 1', hourly: -0.05 }, 'planned');
  const status = summarizeCluster(snapshot, config, [move], now);

  expect(status.pools.map(({ cost }) => cost?.hourly)).toEqual([0.192, 0, undefined]);
  const text = renderStatus({ time: '', totals: {}, clusters: [status], unreachable: [] });
  expect(text).toContain('prod (enforce), $0.192/h without 1 node that has no price');
  expect(text).toMatch(/~ consolidation .*2 into 1 \(would save \$0\.05\/h\)/);
});

test.for([
  ['node', 'first', ['It costs $0.096/h (m5.large, on-demand).']],
  ['node', 'third', ['Its price is not known (x9.large, on-demand).']],
  ['pool', 'general', ['It costs $0.192/h.', 'A new node costs $0.096/h.']],
  ['pool', 'odd', ['The price of a new node is not known.']],
])('explain gives the price of the %s %s', ([kind, name, facts]) => {
  const { snapshot, config: cluster, now } = buildWorld();
  expect(explain(kind, name, { snapshot, cluster, now }).facts).toEqual(expect.arrayContaining(facts));
});

test('cost is measured only where there are nodes with a price, and each running machine counts once', () => {
  const world = buildWorld();
  const { nodes, instances } = world.snapshot;
  nodes.push({ ...nodes[0], name: 'twin' });
  instances[1].state = 'stopped';
  expect(measureCost(toState(world))).toEqual([
    { name: 'HourlyCost', value: 0.096 },
    { name: 'HourlyCost', pool: 'general', value: 0.096 },
  ]);
});

describe('doctor', () => {
  const failures = { 'on-demand': 'AWS has no Pricing API for us-gov-west-1' };
  const all = { 'm5.large': 1, 'x9.large': 1 };
  const none = { onDemand: {}, failures };

  test.for([
    ['all are known', {}, {}, { onDemand: all }, 'ok', /3 of 3/],
    ['a pool lacks one', {}, {}, {}, 'warning', /^odd has no price for x9\.large\./],
    ['there are none', {}, {}, none, 'warning', /none \(AWS has no.*least waste/],
    ['consolidation has none', { consolidation: true }, {}, none, 'failed', /nothing is consolidated/],
    ['they are old', {}, {}, { onDemand: all, failures }, 'warning', /last good prices/],
    ['the user gives them', {}, { prices: [{ instanceTypes: ['*'], hourly: 1 }] }, none, 'ok', /3 of 3/],
    ['nothing needs them', { expander: 'least-waste' }, {}, none, 'ok', /no decision/],
  ])('says so when %s', ([, scaling, settings, prices, status, detail]) => {
    const world = buildWorld(scaling, settings);
    Object.assign(world.scalingData.prices, prices);
    const reading = { snapshot: world.snapshot, state: {}, pools: toState(world).pools };
    expect(judgePrices(reading, world.config)).toMatchObject([{ status, detail: expect.stringMatching(detail) }]);
  });

  const denied = (action: string, failedAt = NOW) => ({
    failedAt,
    cause: `User: arn:aws:sts::1:assumed-role/a is not authorized to perform: ${action} on resource: b`,
  });
  const flexible = { instanceTypes: ['m5.*'], nodeRole: 'node' };
  const inflexible = { launch: launch({ inflexible: 'it weighs its instances' }) };

  test.for([
    ['nothing amiss', { config: flexible }, /^ok/],
    ['no refusal of long ago', { state: { directRefusal: denied('ec2:CreateFleet', NOW - DAY) } }, /^ok/],
    [
      'the right that was denied',
      { state: { directRefusal: denied('ec2:CreateFleet') } },
      /size.*Allow ec2:CreateFleet/,
    ],
    ['the wrong role', { state: { fleetRefusal: denied('iam:PassRole') } }, /own type.*set nodeRole/],
    ['a missing role', { config: { instanceTypes: ['m5.*'] } }, /^warning .*no nodeRole/],
    ['a pool that cannot be flexible', { config: flexible, facts: inflexible }, /^warning .*weighs its instances/],
    ['AZRebalance', { config: flexible, group: { rebalancesZones: true } }, /^warning .*suspend-processes/],
  ])('finds %s in launches', ([, options, expected]) => {
    const findings = judgeLaunches(toState(new World().pool('general', options)).pools, NOW);
    expect(findings.map(({ status, detail, fix }) => `${status} ${detail} ${fix}`)).toEqual([
      expect.stringMatching(expected),
    ]);
  });
});
