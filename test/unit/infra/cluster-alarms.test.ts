import { expect, test } from 'vitest';
import { planHub } from '../../../infra/blueprint/hub.ts';
import { parseConfig } from '../../../lib/config/load.ts';
import { planRoles, toSite } from '../../sandbox/aws/iam/roles.ts';
import { HUB, MEMBER, MEMBER_ROLE } from '../../sandbox/stacks/configs.ts';

const WORDS = ['silent', 'failures', 'stuck-drain', 'blocked', 'unmet-demand'];
const toTopic = (name: string, { region, account } = HUB) => `arn:aws:sns:${region}:${account}:${name}`;
const [PLATFORM, SHOP, DATA] = ['platform', 'shop', 'data'].map((name) => toTopic(name));
const parse = (config: object) => parseConfig(JSON.stringify({ version: 1, ...config }), 'a test');
const listTeams = (length: number, more = {}) =>
  Array.from({ length }, (_, n) => ({ name: `c${n}`, alarmTopicArns: [toTopic(`t${n}`)], ...more }));

function plan(config: object) {
  const { monitoring, provisioned, warnings } = planHub(parse(config), {}, toSite());
  const alarms = monitoring.map(({ id, Properties }) => ({ id, ...Properties })).filter(({ AlarmName }) => AlarmName);
  return {
    alarms,
    warnings,
    count: monitoring.length + provisioned.length,
    find: (end: string) => alarms.find(({ AlarmName }) => AlarmName === `poolkeeper-dev-${end}`),
    listTelling: (topic: string) =>
      alarms
        .filter(({ AlarmActions }) => AlarmActions?.includes(topic))
        .map(({ AlarmName }) => AlarmName.replace('poolkeeper-dev-', '')),
  };
}

test("with one cluster, the deployment's alarms watch the totals and name it", () => {
  expect(
    plan({ clusters: [{ name: 'prod', region: MEMBER.region, roleArn: MEMBER_ROLE }] }).find('blocked'),
  ).toMatchObject({
    AlarmDescription: expect.stringMatching(/^Cluster 111122223333\/eu-west-1\/prod: /),
    MetricName: 'ScalingBlocked',
    Dimensions: [{ Name: 'service', Value: 'poolkeeper-dev' }],
  });
});

test.for([
  ['a selector', [{ selector: { team: 'data' } }]],
  ['a thousand clusters', Array.from({ length: 1000 }, (_, n) => ({ name: `c${n}` }))],
])('with %s, the same eight alarms tell the clusters apart', ([, clusters]) => {
  const { alarms, find } = plan({ clusters });

  const pick = ({ id, AlarmName, Threshold, DatapointsToAlarm }) => [id, AlarmName, Threshold, DatapointsToAlarm];
  expect(alarms.map(pick)).toEqual(plan({ clusters: [{ name: 'prod' }] }).alarms.map(pick));
  expect(find('stuck-drain').Metrics).toEqual([
    {
      Id: 'clusters',
      Expression: `SELECT MAX("DrainAge") FROM SCHEMA("Poolkeeper", "service", "Cluster", "Pool") WHERE "service" = 'poolkeeper-dev' GROUP BY "Cluster" ORDER BY MAX() DESC`,
      Period: 60,
      ReturnData: true,
    },
  ]);
});

test('each topic hears of each thing by one alarm, however often it is listed', () => {
  const { listTelling, warnings } = plan({
    deployment: { alarmTopicArns: [PLATFORM] },
    defaults: { alarmTopicArns: [DATA] },
    clusters: [
      { name: 'shop', alarmTopicArns: [SHOP, SHOP, PLATFORM, DATA, toTopic('mail')] },
      { name: 'lake' },
      { selector: { team: 'data' } },
      { name: 'quiet', alarmTopicArns: [] },
    ],
  });

  expect(listTelling(PLATFORM)).toEqual(['dead-letters', 'events-behind', 'work-behind', ...WORDS]);
  for (const topic of [SHOP, toTopic('mail')]) expect(listTelling(topic)).toEqual(WORDS.map((word) => `${word}-shop`));
  expect(listTelling(DATA)).toEqual(WORDS.map((word) => `${word}-${HUB.account}:data`));
  expect(warnings).toEqual([]);
});

test('namesakes and long names stay apart and within the limit, whatever their order', () => {
  const name = 'n'.repeat(100);
  const long = (end: string) => [toTopic(end.padStart(256, 't'))];
  const clusters = [
    { name, alarmTopicArns: [SHOP] },
    { name, region: 'ap-southeast-2', alarmTopicArns: [DATA] },
    { name, region: 'ap-southeast-2', roleArn: MEMBER_ROLE, alarmTopicArns: [PLATFORM] },
    { selector: { a: 'a' }, alarmTopicArns: long('a') },
    { selector: { b: 'b' }, alarmTopicArns: long('b') },
    { selector: { c: 'c' }, alarmTopicArns: [toTopic('same')] },
    { selector: { d: 'd' }, alarmTopicArns: [toTopic('same', { ...HUB, account: MEMBER.account })] },
  ];
  const { alarms } = plan({ name: 'p'.repeat(32), clusters });

  for (const key of ['id', 'AlarmName']) expect(new Set(alarms.map((alarm) => alarm[key])).size).toBe(8 + 7 * 5);
  expect(Math.max(...alarms.map(({ AlarmName }) => AlarmName.length))).toBeLessThanOrEqual(255 - 16);
  expect(plan({ name: 'p'.repeat(32), clusters: clusters.toReversed() }).alarms).toEqual(
    expect.arrayContaining(alarms),
  );
});

test("a member's cluster needs a topic in the hub's region", () => {
  const far = toTopic('shop', MEMBER);
  const planWith = (...alarmTopicArns: string[]) =>
    plan({ clusters: [{ name: 'shop', region: MEMBER.region, alarmTopicArns }] });
  const cause = `The alarms of eu-west-1/shop cannot tell ${far}. They are in the hub's region, so alarmTopicArns needs topics in ${HUB.region}.`;

  expect(() => planWith(far)).toThrow(cause);
  const { warnings, listTelling } = planWith(far, SHOP);
  expect([warnings, listTelling(far), listTelling(SHOP).length]).toEqual([[cause], [], 5]);
});

test('topics that no alarm will tell are warned of', () => {
  const { alarms, warnings } = plan({ deployment: { monitoring: false }, clusters: listTeams(1) });
  expect([alarms, warnings]).toEqual([[], [expect.stringContaining('monitoring is false')]]);
});

test.for([
  ['fifty teams', listTeams(50, { provision: { accessEntry: true } }), 5],
  ['hundreds of clusters with one team', listTeams(300, { alarmTopicArns: [toTopic('t0')] }), 5],
  ['teams that leave no room for their access entries', listTeams(80, { provision: { accessEntry: true } }), 1],
  ['hundreds of teams', listTeams(300), 1],
  [
    'too many selectors for their queries',
    listTeams(60).map(({ name, ...rest }) => ({ selector: { name }, ...rest })),
    1,
  ],
])('%s fit in a stack', ([, clusters, each]) => {
  const { listTelling, count, warnings } = plan({ clusters });

  expect(listTelling(toTopic('t0'))).toHaveLength(each);
  expect(count).toBeLessThanOrEqual(440);
  expect(warnings.some((warning) => warning.includes('each gets one'))).toBe(each === 1);
});

test('more teams than a stack can tell are refused', () => {
  expect(() => plan({ clusters: listTeams(500) })).toThrow(/need 500 alarms.*share a topic/);
});

test("the hub's controller may reach the receivers of a hundred clusters and of a member, and no others", async () => {
  const clusters = [
    ...Array.from({ length: 100 }, (_, n) => ({ name: `c${n}`, notifications: [{ sns: toTopic(`news-${n}`) }] })),
    { name: 'far', roleArn: MEMBER_ROLE, notifications: [{ sns: SHOP }] },
    { selector: { team: 'data' } },
  ];
  const config = parse({ defaults: { notifications: [{ sns: DATA }] }, clusters });
  const { controller } = planRoles(config);

  const topics = [toTopic('news-99'), SHOP, DATA, PLATFORM];
  const verdicts = topics.map((resource) => controller.may({ action: 'sns:Publish', resource, context: {} }));
  expect(await Promise.all(verdicts)).toEqual([true, true, true, false]);
  expect(JSON.stringify(planHub(config, {}, toSite()).roles.controller.statements).length).toBeLessThan(10_000);
});
