import { readdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { buildHubModule } from '../../../infra/terraform/hub.ts';
import { buildMemberModule } from '../../../infra/terraform/member.ts';
import { renderFiles } from '../../../infra/terraform/module.ts';
import { renderMonitoring } from '../../../infra/terraform/monitoring.ts';
import { renderProvision } from '../../../infra/terraform/provision.ts';
import { PROVIDER_SITE } from '../../../infra/terraform/site.ts';
import { toPlaceholder } from '../../../infra/terraform/strings.ts';
import { renderAttributes, renderValue } from '../../../infra/terraform/values.ts';
import { parseConfig } from '../../../lib/config/load.ts';
import { toSite } from '../../sandbox/aws/iam/roles.ts';
import { fullConfig, HUB, MEMBER, MEMBER_ROLE } from '../../sandbox/stacks/configs.ts';
import { toCloudFormation } from '../../sandbox/terraform/cloudformation.ts';
import { evaluateModule } from '../../sandbox/terraform/evaluate.ts';
import { parseHcl } from '../../sandbox/terraform/hcl.ts';

const read = (config: object) =>
  parseConfig(JSON.stringify({ version: 1, mode: 'enforce', clusters: [{ name: 'prod' }], ...config }), 'a test');
const apply = (config: object, inputs = {}, place = HUB) =>
  evaluateModule(buildHubModule(read(config)).files, inputs, place);
const toQueue = (region: string, name = 'theirs') => ({ arn: `arn:aws:sqs:${region}:${HUB.account}:${name}` });
const existing_queue = toQueue(HUB.region);
const toTopic = (region: string) => `arn:aws:sns:${region}:${HUB.account}:pager`;
const provision = { accessEntry: true, terminateHooks: ['general'] };

describe('text', () => {
  test.for([
    [`\${a}`, `"$\${a}"`],
    ['%{if a}', '"%%{if a}"'],
    [`$\${a}`, `"\\u0024$\${a}"`],
    ['a "b"\\\n\0é😀$', '"a \\"b\\"\\\\\\n\\u0000\\u00e9\\U0001f600$"'],
    [`$${toPlaceholder('var.a')}`, `"\\u0024\${var.a}"`],
    [toPlaceholder('var.a'), 'var.a'],
  ])('is escaped (%#)', ([text, expected]) => expect(renderValue(text)).toBe(expected));

  test('stays text, in keys too', () => {
    const text = fc.string({ unit: fc.constantFrom(...'$%{}"\\\n #au=é😀', 'for', 'null') });
    const readsBack = (key: string, value: string) =>
      void expect(parseHcl(renderAttributes({ a: { [key]: [value] } })).attributes.a({})).toEqual({ [key]: [value] });
    fc.assert(fc.property(text, text, readsBack), { seed: 1, numRuns: 2000 });
  });

  test('with half of a character is refused', () => expect(() => renderValue('\ud83d')).toThrow('half of a character'));
});

describe('a plan is refused', () => {
  const hooked = { clusters: [{ name: 'prod', provision, interruptions: { lifecycleHooks: ['*-prod-*'] } }] };
  test.for([
    [{}, { stage: 'a b' }, 'The stage must be up to 16'],
    [{}, { work_queue_name: 'work.fifo' }, 'The work_queue_name must be up to 80'],
    [{}, { permissions_boundary: 'boundary' }, 'must be the ARN of an IAM policy'],
    [{}, { tags: { 'AWS:team': 'a' } }, 'No key of tags'],
    [{}, { vpc: { subnet_ids: [], security_group_ids: ['sg-1'] } }, 'at least one subnet'],
    [{ queues: { work: 'a' } }, { dead_letter_queue_name: 'a' }, 'need three names'],
    [{}, { existing_queue, work_queue_name: 'theirs' }, 'need three names'],
    [{}, { existing_queue: toQueue(HUB.region, 'a.fifo') }, 'FIFO queues are not supported'],
    [{}, { existing_queue: toQueue(HUB.region, 'poolkeeper-dev-interruptions') }, 'would destroy'],
    [{}, { existing_queue: toQueue('eu-west-1') }, 'in another region'],
    [{ queues: { interruption: existing_queue.arn } }, { interruption_queue_name: 'a' }, 'has its own name'],
    [{ mode: 'observe' }, { existing_queue }, 'cannot be adopted while a cluster is in observe mode'],
    [{ clusters: [{ name: 'a', alarmTopicArns: [toTopic('eu-west-1')] }] }, {}, 'needs a topic in us-east-1'],
    [hooked, {}, 'lifecycleHooks of prod do not match "poolkeeper-dev-terminate"'],
    [{ clusters: [{ name: 'a' }, { name: 'a', region: HUB.region }] }, {}, 'a and us-east-1/a are one cluster'],
    [
      { clusters: [{ name: 'a' }, { name: 'a', roleArn: `arn:aws:iam::${HUB.account}:role/a` }] },
      {},
      'are one cluster',
    ],
  ])('for %j with %j', ([config, inputs, cause]) => expect(() => apply(config, inputs)).toThrow(cause));

  test('but not for a stage that the hooks match', () => {
    expect(apply(hooked, { stage: 'prod' }).outputs.terminate_hook.name).toBe('poolkeeper-prod-terminate');
  });

  test("for a member's module in another account", () => {
    const { files } = buildMemberModule(read(fullConfig('a')), MEMBER, HUB);
    expect(() => evaluateModule(files, {}, { ...MEMBER, account: HUB.account })).toThrow(
      `is for ${MEMBER.account}/eu-west-1`,
    );
  });
});

test.for([
  [{ mode: 'observe', queues: { interruption: existing_queue.arn } }, 'cannot be adopted'],
  [{ mode: 'observe', clusters: [{ name: 'prod', provision }] }, 'nobody to release them'],
  [
    { clusters: ['eu-west-1', 'us-west-2'].map((name) => ({ name, alarmTopicArns: [toTopic(name)] })) },
    'None of eu-west-1, us-west-2',
  ],
])('no module is written for %j', ([config, cause]) => expect(() => buildHubModule(read(config))).toThrow(cause));

test('a plan warns of alarms that tell nobody, and of a bus that feeds no queue', () => {
  const config = {
    deployment: { alarmTopicArns: [toTopic(MEMBER.region)] },
    clusters: [{ name: 'far', region: MEMBER.region }],
  };
  expect(apply(config, { existing_queue }).warnings).toEqual([
    expect.stringContaining('Add rules'),
    expect.stringContaining('tell nobody'),
  ]);
  expect(apply(config, { existing_queue: toQueue(MEMBER.region) }, MEMBER).warnings).toEqual([]);
});

test("a cluster's alarms tell those of its topics that are in the region that the module turns out to be in", () => {
  const config = { clusters: [{ name: 'prod', alarmTopicArns: [HUB.region, MEMBER.region].map(toTopic) }] };
  for (const place of [HUB, MEMBER]) {
    const alarm = apply(config, {}, place).resources.find(({ address }) => address.endsWith('alarm.failures_prod'));
    expect(alarm.values.alarm_actions).toEqual([toTopic(place.region)]);
  }
});

test('a warning shows no trace of how placeholders are marked', () => {
  const clusters = Array.from({ length: 100 }, (_, n) => ({
    name: `c${n}`,
    alarmTopicArns: [toTopic(HUB.region) + n],
  }));
  expect(buildHubModule(read({ clusters })).warnings).toContainEqual(
    expect.stringContaining(`one, \${local.prefix}-problems`),
  );
});

test('every role has the boundary, and a name that fits with the longest prefix', () => {
  const inputs = { stage: 's'.repeat(16), permissions_boundary: 'arn:aws:iam::aws:policy/PowerUserAccess' };
  const config = read({
    name: 'n'.repeat(32),
    clusters: [{ name: 'far', region: MEMBER.region, roleArn: MEMBER_ROLE }],
  });
  const roles = [
    ...evaluateModule(buildHubModule(config).files, inputs).resources,
    ...evaluateModule(buildMemberModule(config, MEMBER, HUB).files, inputs, MEMBER).resources,
  ].filter(({ type }) => type === 'aws_iam_role');

  expect(roles.map(({ values }) => values.permissions_boundary)).toEqual(Array(4).fill(inputs.permissions_boundary));
  expect(roles.flatMap(({ values }) => values.name_prefix?.length ?? [])).toEqual([38, 38]);
});

test('nothing is set off before what it needs is there', () => {
  const { resources } = apply(fullConfig('a'));
  const needs = {
    'aws_lambda_function.reconcile': [
      'aws_iam_role_policy.controller',
      'aws_iam_role_policy.controller_network[0]',
      'aws_cloudwatch_log_group.reconcile',
    ],
    'aws_lambda_event_source_mapping.reconcile': [
      'aws_lambda_function_recursion_config.reconcile',
      'aws_sqs_queue_redrive_policy.work',
    ],
    'aws_cloudwatch_event_target.event["ec2"]': [
      'aws_sqs_queue_policy.interruption[0]',
      'aws_sqs_queue_policy.dead_letter',
    ],
    'aws_cloudwatch_event_target.schedule': ['aws_lambda_permission.schedule'],
    'aws_autoscaling_lifecycle_hook.terminate["general"]': [
      'aws_lambda_event_source_mapping.interruption',
      'aws_cloudwatch_event_target.event["autoscaling"]',
    ],
  };
  for (const [address, after] of Object.entries(needs))
    expect(resources.find((each) => each.address === address).after).toEqual(expect.arrayContaining(after));
});

test('the example refers only to inputs and outputs that its module has', () => {
  const config = parseConfig(readFileSync('examples/terraform/poolkeeper.yaml', 'utf8'), 'the example');
  const texts = readdirSync('examples/terraform')
    .filter((name) => name.endsWith('.tf'))
    .map((name) => readFileSync(`examples/terraform/${name}`, 'utf8'));
  const call = parseHcl(/^module "poolkeeper".*?^\}/ms.exec(texts.join('\n'))[0]).blocks[0];
  const scope = { var: { subnet_ids: ['subnet-1'] }, aws_security_group: { poolkeeper: { id: 'sg-1' } } };
  const { source: _, ...inputs } = Object.fromEntries(
    Object.entries(call.attributes).map(([key, evaluate]) => [key, evaluate(scope)]),
  );
  const { outputs } = evaluateModule(buildHubModule(config).files, inputs);

  const used = texts.join().match(/(?<=module\.poolkeeper\.)[\w.]+/g);
  expect(used).toContain('terminate_hook.name');
  for (const path of used) expect(outputs).toHaveProperty(path);
});

test.for([
  { mode: 'observe' },
  { defaults: { interruptions: { lifecycleHooks: ['theirs-*'] } } },
  { defaults: { interruptions: { policies: { terminateHook: 'ignore' } } } },
])('there is no hook to hand out with %j, since nothing would answer it', (config) => {
  expect(apply(config).outputs).not.toHaveProperty('terminate_hook');
});

describe('the translation', () => {
  const base = { AlarmName: 'a', ComparisonOperator: 'GreaterThanThreshold', EvaluationPeriods: 1, Threshold: 0 };
  const toAlarm = (more: object, id = 'OneAlarm') => ({
    id,
    Type: 'AWS::CloudWatch::Alarm',
    Properties: { ...base, ...more },
  });
  const Dimensions = [
    { Name: 'Cluster', Value: '1/a' },
    { Name: 'service', Value: 'b' },
  ];
  const Metric = { Namespace: 'a', MetricName: 'b', Dimensions };

  test.for([
    {
      ...Metric,
      ExtendedStatistic: 'p99',
      Period: 60,
      Unit: 'Count',
      InsufficientDataActions: ['arn:a'],
      OKActions: ['arn:b'],
    },
    {
      Metrics: [
        { Id: 'q', Expression: `SELECT MAX(b) FROM "a" WHERE c = 'd'`, Period: 60, Label: 'e', ReturnData: true },
      ],
    },
    {
      Metrics: [
        { Id: 'm', MetricStat: { Metric, Stat: 'Sum', Period: 60 }, ReturnData: false },
        { Id: 'e', Expression: 'm * 2', ReturnData: true },
      ],
    },
  ])('keeps all of an alarm (%#)', (more) => {
    const files = renderFiles({
      'a.tf': ['variable "tags" { default = {} }', ...renderMonitoring([toAlarm(more)], toSite())],
    });
    expect(toCloudFormation(evaluateModule(files).resources).all).toEqual([
      { Type: 'AWS::CloudWatch::Alarm', ...base, ...more },
    ]);
  });

  test.for([
    [[toAlarm({ Novelty: 1 })], /OneAlarm has no translation.*Novelty/],
    [[toAlarm({ Metrics: [{ Id: 'a', MetricStat: { Metric, Stat: 'Sum', Period: 60, Novelty: 1 } }] })], /Novelty/],
    [[{ ...toAlarm({}), Type: 'AWS::CloudWatch::CompositeAlarm' }], /its type is AWS::CloudWatch::CompositeAlarm/],
    [[toAlarm({}), toAlarm({}, 'OtherAlarm')], /one name in Terraform/],
  ])('refuses what it would lose (%#)', ([resources, cause]) => {
    expect(() => renderFiles({ 'a.tf': renderMonitoring(resources, PROVIDER_SITE) })).toThrow(cause);
  });

  test('refuses to provision what it does not know', () => {
    const Properties = { ClusterName: 'a', PrincipalArn: 'b', KubernetesGroups: [], Username: 'c' };
    expect(() => renderProvision([{ id: 'Entry', Type: 'AWS::EKS::AccessEntry', Properties }], [])).toThrow('Username');
    expect(() => renderProvision([{ id: 'Addon', Type: 'AWS::EKS::Addon', Properties }], [])).toThrow(
      'AWS::EKS::Addon',
    );
  });
});
