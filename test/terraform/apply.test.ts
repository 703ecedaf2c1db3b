import { readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { describe, expect } from 'vitest';
import { FUNCTION_NAMES } from '../../infra/blueprint/functions.ts';
import { test } from '../integration/fixture.ts';
import { OPERATOR_ROLE } from '../sandbox/aws/iam/roles.ts';
import { EVERYTHING, fullConfig, HUB, MEMBER, MEMBER_ROLE, manyClusters, ODD_TEXT } from '../sandbox/stacks/configs.ts';
import { examine, prepare } from './deployment.ts';

const HEALTHY = {
  code: 0,
  troubles: [],
  passed: expect.arrayContaining(['interruption queue', 'rules', 'schedule', 'access entry']),
};

describe.concurrent('OpenTofu applies the module, and then plans no change', () => {
  test('as the manual says, from nothing to doctor and on to enforcing', async ({ cluster, onTestFinished }) => {
    const page = readFileSync('docs/deployment.md', 'utf8');
    const described = {
      name: cluster.name,
      endpoint: cluster.kube.url,
      certificateAuthority: { data: btoa(cluster.kube.ca) },
    };
    const open = { accessConfig: { authenticationMode: 'API' }, resourcesVpcConfig: { endpointPublicAccess: true } };
    cluster.aws.inject(({ action }) => action === 'DescribeCluster', {
      status: 200,
      body: JSON.stringify({ cluster: { ...described, ...open } }),
    });
    await cluster.machines.group(1);
    expect(await cluster.cli(['init', '--force', '--cluster', cluster.name])).toMatchObject({ code: 0 });
    const module = await prepare(cluster, { onTestFinished }, { root: /```hcl\n(.*?)```/s.exec(page)[1] });

    await module.apply({ stage: 'prod' });
    // The sandbox has applied what `poolkeeper rbac` prints.
    expect(await examine(cluster, '--stage', 'prod')).toEqual(HEALTHY);

    await module.write();
    expect(await module.listChanges()).toEqual([]);
    writeFileSync(
      cluster.configFile,
      readFileSync(cluster.configFile, 'utf8').replace(/^mode: observe/m, 'mode: enforce'),
    );
    await module.write();
    expect(await module.listChanges()).toEqual(
      expect.arrayContaining(
        ['aws_iam_role_policy.controller', ...FUNCTION_NAMES.map((name) => `aws_lambda_function.${name}`)].map(
          (address) => `update module.poolkeeper.${address}`,
        ),
      ),
    );
    await module.apply({ stage: 'prod' });
  });

  test('with every input', async ({ cluster, onTestFinished }) => {
    const [{ group }] = await cluster.machines.group(1);
    const { deployment, notifications, decommissionEvents } = fullConfig(cluster.name);
    const provision = { accessEntry: true, terminateHooks: [group], launchHooks: [group] };
    const others = manyClusters(30).map(({ name }) => ({ name }));
    cluster.writeConfig({
      name: cluster.name,
      deployment,
      notifications,
      decommissionEvents,
      clusters: [
        { name: cluster.name, provision },
        { name: 'other', ...EVERYTHING, alarmTopicArns: [`${deployment.alarmTopicArns[0]}-other`] },
        ...others,
      ],
    });
    const module = await prepare(
      cluster,
      { onTestFinished },
      { root: readFileSync('test/terraform/every-input.tf', 'utf8') },
    );

    const state = await module.apply(async () => JSON.parse(await module.run('output', '-json', 'inputs')));

    expect(Object.keys(state)).toEqual(
      expect.arrayContaining(['aws_iam_policy.controller_0', 'aws_cloudwatch_event_rule.awake[0]']),
    );
    for (const [address, { tags }] of Object.entries(state).filter(([, values]) => 'tags' in values))
      expect(tags, address).toEqual({ team: 'platform' });
    const names = ['--work-queue', 'Their_Work', '--dead-letter-queue', 'their-dead-letters'];
    const adopted = ['--interruption-queue', `arn:aws:sqs:${HUB.region}:${HUB.account}:theirs`];
    expect(await examine(cluster, '--stage', 'prod', '--cluster', cluster.name, ...names, ...adopted)).toEqual(HEALTHY);
  });

  test('with no inputs, for a hub and its member, and destroys both', async ({ cluster, sandbox, onTestFinished }) => {
    const account = await sandbox.startMember(MEMBER);
    const far = await account.cluster(`${cluster.name}-far`);
    onTestFinished(() => far.stop().finally(() => account.stop()));
    cluster.aws.members.set(MEMBER.account, far.aws);
    const [{ group }] = await far.machines.group(1);
    const pools = [{ name: 'odd', nodeGroup: 'general-*', signals: [{ alarm: { name: ODD_TEXT, min: 1 } }] }];
    cluster.writeConfig({
      name: cluster.name,
      deployment: { operatorRoleArns: [OPERATOR_ROLE] },
      clusters: [
        {
          name: far.name,
          region: MEMBER.region,
          roleArn: MEMBER_ROLE,
          provision: { accessEntry: true, terminateHooks: [group] },
        },
        { name: cluster.name, region: HUB.region, pools, provision: { accessEntry: true } },
      ],
    });
    const { accessKeyId, sessionToken } = await account.moto.sqs.config.credentials();
    const hub = await prepare(cluster, { onTestFinished });
    const member = await prepare(
      cluster,
      { onTestFinished },
      {
        args: ['--member', `${MEMBER.account}/${MEMBER.region}`, '--hub', `${HUB.account}/${HUB.region}`],
        env: { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SESSION_TOKEN: sessionToken, AWS_REGION: MEMBER.region },
        served: far,
      },
    );

    const [state] = await Promise.all([hub.apply({}), member.apply({}, MEMBER)]);

    expect(JSON.parse(state['aws_cloudwatch_event_rule.event["alarms"]'].event_pattern).detail.alarmName).toEqual([
      ODD_TEXT,
    ]);
    const examined = await examine(cluster, '--cluster', `${MEMBER.account}/${MEMBER.region}/${far.name}`);
    expect(examined).toEqual(HEALTHY);
    expect(examined.passed).toContain('forwarding');

    await Promise.all([member, hub].map(({ run }) => run('destroy', '-auto-approve')));
    for (const { sqs } of [sandbox.moto, account.moto])
      expect((await sqs.listQueues({ QueueNamePrefix: `${cluster.name}-` })).QueueUrls ?? []).toEqual([]);
  });
});

test('OpenTofu refuses the inputs that the blueprint refuses', async ({ cluster, onTestFinished }) => {
  const module = await prepare(cluster.configure(), { onTestFinished });
  const adopt = (region: string) => `-var=existing_queue={arn="arn:aws:sqs:${region}:${HUB.account}:theirs"}`;
  const explain = (...args: string[]) =>
    module.run('plan', ...args).then(
      () => 'planned',
      ({ message }) => message.replace(/\s+/g, ' '),
    );

  expect(await explain('-var=stage=a b')).toContain('The stage must be up to 16');
  expect(await explain('-var=work_queue_name=a', '-var=dead_letter_queue_name=a')).toContain('need three names');
  expect(await explain('-var=vpc={subnet_ids=[],security_group_ids=["sg-1"]}')).toContain('at least one subnet');
  expect(await explain(adopt('eu-west-1'))).toContain('in another region');
  expect(await explain(adopt(HUB.region))).toBe('planned');
  cluster.configure({ mode: 'observe' });
  await module.write();
  expect(await explain(adopt(HUB.region))).toContain('cannot be adopted while a cluster is in observe mode');
});

test('the example is formatted, and its own group has the hook under each new suffix', async ({
  cluster,
  sandbox,
  onTestFinished,
}) => {
  const { autoScaling, ec2 } = sandbox.moto;
  const [{ LaunchTemplateId }] = (await ec2.describeLaunchTemplates({ LaunchTemplateNames: ['node'] })).LaunchTemplates;
  const [{ SubnetId }] = (await ec2.describeSubnets()).Subnets;
  // The EKS module cannot be had offline, so the sandbox's launch template takes the place of its own.
  const group = readFileSync('examples/terraform/own-group.tf', 'utf8')
    .replace(/module\.eks.*_id/, `"${LaunchTemplateId}"`)
    .replace(/module\.eks.*_version/, '"1"')
    .replace('var.subnet_ids', `["${SubnetId}"]`);
  const root = `${group}\nmodule "poolkeeper" {\n  source = "./modules/poolkeeper"\n}\n`;
  const module = await prepare(cluster, { onTestFinished }, { root });
  expect(await module.run('fmt', '-check', '-diff', resolve('examples/terraform'))).toBe('');

  const hooks = new Map<string, string[]>();
  for (const flags of [[], ['-replace=aws_autoscaling_group.spot']]) {
    await module.run('apply', '-auto-approve', '-target=aws_autoscaling_group.spot', ...flags);
    const names = (await autoScaling.describeAutoScalingGroups()).AutoScalingGroups.map(
      (each) => each.AutoScalingGroupName,
    );
    for (const AutoScalingGroupName of names.filter((name) => name.startsWith('prod-spot-'))) {
      const { LifecycleHooks } = await autoScaling.describeLifecycleHooks({ AutoScalingGroupName });
      hooks.set(
        AutoScalingGroupName,
        LifecycleHooks.map(({ LifecycleHookName }) => LifecycleHookName),
      );
    }
  }
  expect([...hooks.values()]).toEqual([['poolkeeper-dev-terminate'], ['poolkeeper-dev-terminate']]);
});
