import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { CfnParameter } from 'aws-cdk-lib';
import { Vpc } from 'aws-cdk-lib/aws-ec2';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import { AwsSolutionsChecks } from 'cdk-nag';
import { Poolkeeper, PoolkeeperMember } from 'poolkeeper/cdk';
import { expect, test } from 'vitest';
import { fullConfig, HUB, MEMBER, MEMBER_ROLE } from '../../sandbox/stacks/configs.ts';
import { newStack, scratchFolder, synthesize, UNVALIDATED } from '../../sandbox/stacks/synthesize.ts';
import { resolveTemplate, statementsOf } from '../../sandbox/stacks/template.ts';

const ENFORCING = { version: 1, mode: 'enforce', clusters: [{ name: 'prod' }] };

test('needs only a path, in a stack with no environment, and ships the file with each bundle', (context) => {
  const stack = newStack(scratchFolder(context), {});
  const poolkeeper = new Poolkeeper(stack, 'Poolkeeper', { config: 'poolkeeper.yaml' });
  const { directory } = synthesize(stack);

  const assets = readdirSync(directory).filter((name) => name.startsWith('asset.'));
  expect(assets.map((asset) => readdirSync(join(directory, asset)))).toEqual(
    Array(4).fill(['index.mjs', 'poolkeeper.yaml']),
  );
  expect(readFileSync(join(directory, assets[0], 'poolkeeper.yaml'), 'utf8')).toBe(
    readFileSync('poolkeeper.yaml', 'utf8'),
  );
  expect([poolkeeper.queues, poolkeeper.functions, poolkeeper.roles].map((group) => Object.keys(group).length)).toEqual(
    [3, 4, 2],
  );
  expect(poolkeeper.metric('Failures')).toMatchObject({
    namespace: 'Poolkeeper',
    dimensions: { service: 'poolkeeper-dev' },
  });
});

test('takes tokens for names, regions and roles', (context) => {
  const stack = newStack(scratchFolder(context));
  const values = {
    Name: 'prod',
    Group: 'general',
    Region: 'eu-west-1',
    Role: 'arn:aws:iam::111122223333:role/member',
    Work: 'work',
    Operator: 'arn:aws:iam::111122223333:role/operator',
  };
  const token = Object.fromEntries(Object.keys(values).map((id) => [id, new CfnParameter(stack, id).valueAsString]));
  const clusters = [
    { name: token.Name, provision: { accessEntry: true, terminateHooks: [token.Group] } },
    { name: 'far', region: token.Region, roleArn: token.Role },
  ];
  new Poolkeeper(stack, 'Poolkeeper', {
    config: { ...ENFORCING, clusters, deployment: { operatorRoleArns: [token.Operator] } },
    workQueue: token.Work,
  });

  const { all, ofType } = resolveTemplate(synthesize(stack).template, { values });

  expect(ofType('EKS::AccessEntry')).toMatchObject([{ ClusterName: 'prod' }]);
  expect(ofType('AutoScaling::LifecycleHook')).toMatchObject([{ AutoScalingGroupName: 'general' }]);
  expect(ofType('Events::EventBusPolicy')[0].Statement.Principal).toEqual({ AWS: ['arn:aws:iam::111122223333:root'] });
  expect(JSON.stringify(statementsOf(ofType('IAM::Role')[0]))).toMatch(
    /:work".*cluster\/prod".*Name\/general".*role\/member"/,
  );
  expect(JSON.stringify(all.filter(({ Type }) => Type !== 'AWS::Lambda::Function'))).not.toMatch(/deferred|Token\[/);
});

test("takes tokens for a cluster's own receivers and topics, and names its alarms as its functions will", (context) => {
  const stack = newStack(scratchFolder(context));
  const toTopic = (name: string) => `arn:aws:sns:${HUB.region}:${HUB.account}:${name}`;
  const values = { Name: 'prod', Role: MEMBER_ROLE, Own: toTopic('own'), Rest: toTopic('rest'), News: toTopic('news') };
  const token = Object.fromEntries(Object.keys(values).map((id) => [id, new CfnParameter(stack, id).valueAsString]));
  const own = { alarmTopicArns: [token.Own], notifications: [{ sns: token.News }] };
  const clusters = [
    { name: token.Name, region: 'eu-west-1', roleArn: token.Role, ...own },
    { name: 'a' },
    { name: 'b' },
  ];
  new Poolkeeper(stack, 'Poolkeeper', { config: { version: 1, defaults: { alarmTopicArns: [token.Rest] }, clusters } });

  const { ofType } = resolveTemplate(synthesize(stack).template, { values });

  const alarms = ofType('CloudWatch::Alarm');
  expect(alarms.filter(({ AlarmName }) => AlarmName.includes('-failures-'))).toMatchObject([
    {
      AlarmName: 'poolkeeper-dev-failures-111122223333/eu-west-1/prod#1',
      AlarmActions: [values.Own],
      Dimensions: expect.arrayContaining([{ Name: 'Cluster', Value: '111122223333/eu-west-1/prod' }]),
    },
    { AlarmActions: [values.Rest], Metrics: [{ Expression: expect.stringContaining(`"Topic" = '${values.Rest}'`) }] },
  ]);
  expect(JSON.stringify(alarms)).not.toMatch(/deferred|Token\[/);
  expect(statementsOf(ofType('IAM::Role')[0])).toContainEqual(
    expect.objectContaining({ Action: 'sns:Publish', Resource: values.News }),
  );
});

test.for([80, 400])(
  'makes a template that CloudFormation takes for %i clusters with a team each',
  (length, context) => {
    const stack = newStack(scratchFolder(context));
    const clusters = Array.from({ length }, (_, n) => ({
      name: `payments-production-${n}`,
      alarmTopicArns: [`arn:aws:sns:${HUB.region}:${HUB.account}:payments-on-call-${n}`],
      notifications: [{ slack: { secret: `teams/payments-${n}/slack` } }],
    }));
    new Poolkeeper(stack, 'Poolkeeper', { config: { ...ENFORCING, clusters } });

    const { template, file } = synthesize(stack, UNVALIDATED);

    expect(resolveTemplate(template).ofType('CloudWatch::Alarm')).toHaveLength(408);
    expect(Object.keys(template.Resources).length).toBeLessThanOrEqual(500);
    expect(statSync(file).size).toBeLessThan(1_000_000);
  },
);

test('adopts a queue, and joins a VPC, that are given as objects', (context) => {
  const stack = newStack(scratchFolder(context), {});
  const interruptionQueue = new Queue(stack, 'Existing', { queueName: 'nth' });
  const poolkeeper = new Poolkeeper(stack, 'Poolkeeper', {
    config: ENFORCING,
    interruptionQueue,
    vpc: new Vpc(stack, 'Vpc'),
  });

  const { ofType } = resolveTemplate(synthesize(stack).template, { values: { 'AWS::URLSuffix': 'amazonaws.com' } });

  expect(ofType('SQS::Queue')).toHaveLength(3);
  expect(ofType('Events::Rule').map(({ Name }) => Name)).toEqual(['poolkeeper-dev-schedule', 'poolkeeper-dev-awake']);
  expect(ofType('Lambda::EventSourceMapping')[0].EventSourceArn).toMatch(/^arn:aws:sqs:.*:nth$/);
  expect(ofType('Lambda::Function').map(({ VpcConfig }) => VpcConfig?.SubnetIds.length)).toEqual([2, 2, undefined, 2]);
  expect(poolkeeper.functions.reconcile.connections.securityGroups).toEqual([poolkeeper.securityGroups[0]]);
});

test.for([
  ['a missing file', () => ({ config: 'missing.yaml' }), 'Cannot read missing.yaml'],
  ['a wrong key', () => ({ config: { version: 1, clustres: [] } }), 'Did you mean "clusters"?'],
  [
    'an ARN that is one token',
    (stack) => ({ config: ENFORCING, interruptionQueue: new Queue(stack, 'Q').queueArn }),
    'pass the queue itself',
  ],
  ['subnets without a VPC', () => ({ config: ENFORCING, vpcSubnets: {} }), 'need a vpc'],
  ['a bad name', () => ({ config: ENFORCING, workQueue: 'a b' }), 'up to 80 letters'],
  [
    'adoption in observe mode',
    (stack) => ({ config: 'poolkeeper.yaml', interruptionQueue: new Queue(stack, 'Q') }),
    'cannot be adopted',
  ],
  ['a token as the prefix', (stack) => ({ config: { ...ENFORCING, name: stack.region } }), '"name" cannot be a token'],
  [
    'a region that cannot be compared',
    () => ({ config: { ...ENFORCING, clusters: [{ name: 'a', region: 'eu-west-1', provision: {} }] } }),
    'Give the stack an env',
  ],
])('refuses %s', ([, propsFor, cause], context) => {
  const stack = newStack(scratchFolder(context), {});
  expect(() => new Poolkeeper(stack, 'Poolkeeper', propsFor(stack))).toThrow(cause);
});

test.for([
  ['the hub', HUB, (stack) => new Poolkeeper(stack, 'Poolkeeper', { config: fullConfig('acme') })],
  ['a member', MEMBER, (stack) => new PoolkeeperMember(stack, 'Member', { config: fullConfig('acme'), hub: HUB })],
])('%s passes cdk-nag, which does find a queue that is not ours', ([, env, create], context) => {
  const findings = (addition) => {
    const stack = newStack(scratchFolder(context), env);
    create(stack);
    addition(stack);
    return new AwsSolutionsChecks().validateScope(stack).violations.map(({ ruleName }) => ruleName);
  };
  expect(findings(() => undefined)).toEqual([]);
  expect(findings((stack) => new Queue(stack, 'Plain'))).toContain('AwsSolutions-SQS4');
});
