import { join } from 'node:path';
import { Poolkeeper, PoolkeeperMember } from 'poolkeeper/cdk';
import { describe, expect, test } from 'vitest';
import { runCli } from '../sandbox/cli.ts';
import { EVERYTHING, fullConfig, HUB, MEMBER, MEMBER_ROLE, manyClusters } from '../sandbox/stacks/configs.ts';
import { newStack, packageWithOsls, scratchFolder, synthesize, UNVALIDATED } from '../sandbox/stacks/synthesize.ts';
import { comparable, resolveTemplate } from '../sandbox/stacks/template.ts';
import { toCloudFormation } from '../sandbox/terraform/cloudformation.ts';
import { evaluateModule, readModule } from '../sandbox/terraform/evaluate.ts';

/** Leaves out which policy of its role a right is in, and the warm-up of an alarm, which the provider lacks. */
function flatten({ all }) {
  const managed = all.filter(({ Type }) => Type === 'AWS::IAM::ManagedPolicy');
  const others = all
    .filter((resource) => !managed.includes(resource))
    .map(({ Policies, ManagedPolicyArns = [], WarmUpConfiguration: _, ...rest }) => {
      if (rest.Type !== 'AWS::IAM::Role') return rest;
      const attached = ManagedPolicyArns.map((name: string) => managed[Number(/Policy(\d)/.exec(name)[1])]);
      const rights = [...(Policies ?? []), ...attached]
        .flatMap(({ PolicyDocument }) => PolicyDocument.Statement)
        .flatMap((statement) => [statement.Resource].flat().map((Resource) => ({ ...statement, Resource })));
      return { ...rest, rights };
    });
  // A template's references to roles resolve to their names.
  const text = JSON.stringify(others).replace(/("Role(Arn)?":")arn:aws:iam:[\w-]+:\d+:/g, '$1');
  return comparable({ all: JSON.parse(text) });
}

async function writeModule(folder: string, config: object, args: string[] = []) {
  const out = join(folder, 'module');
  const { code, stderr } = await runCli(['terraform', '--config', '-', '--out', out, ...args], {
    input: JSON.stringify(config),
  });
  expect(code, stderr).toBe(0);
  return readModule(out);
}

const ADOPTED = `arn:aws:sqs:${HUB.region}:${HUB.account}:theirs`;
const VPC = { subnetIds: ['subnet-1', 'subnet-2'], securityGroupIds: ['sg-1'] };
const provision = { accessEntry: true, terminateHooks: ['general'] };
const enforce = (clusters: object[], rest = {}) => ({ version: 1, mode: 'enforce', clusters, ...rest });
const topics = [HUB, MEMBER].map(({ account, region }) => `arn:aws:sns:${region}:${account}:pager`);

/** Each has a configuration, Terraform's inputs, and what says the same to the other tools. */
const HUBS = {
  'the least configuration': { config: { version: 1, clusters: [{ name: 'prod' }] } },
  'everything, under other names': {
    config: { ...fullConfig('same'), clusters: [...fullConfig('same').clusters, ...manyClusters(15)] },
    inputs: { stage: 'prod', interruption_queue_name: 'in', work_queue_name: 'Work', dead_letter_queue_name: 'dead' },
    names: { stage: 'prod', interruptionQueue: 'in', workQueue: 'Work', deadLetterQueue: 'dead' },
  },
  'an existing queue and a VPC as inputs, and odd text': {
    config: enforce([
      {
        name: 'prod',
        pools: [{ name: 'odd', nodeGroup: 'general-*', signals: [{ alarm: { name: 'b %{c} "d"', min: 1 } }] }],
      },
      { name: 'far', region: MEMBER.region, roleArn: MEMBER_ROLE },
      { name: 'near', pools: [{ name: 'odd', autoScalingGroup: 'a "b" %{c} \\ é' }], provision },
    ]),
    inputs: {
      existing_queue: { arn: ADOPTED },
      vpc: { subnet_ids: VPC.subnetIds, security_group_ids: VPC.securityGroupIds },
    },
    names: { interruptionQueue: ADOPTED },
    deployment: { vpc: VPC },
  },
  "clusters that name the hub's region, and a queue that the configuration adopts": {
    config: enforce([{ name: 'prod', region: HUB.region, ...EVERYTHING, provision }], {
      queues: { interruption: ADOPTED },
      deployment: { alarmTopicArns: topics },
    }),
  },
  "teams' own alarms and receivers, and pools by pattern and by tags": {
    config: enforce([
      { name: 'Prod_1', alarmTopicArns: topics, pools: [{ name: 'a', autoScalingGroup: 'general-*' }], scaling: true },
      { name: 'far', region: MEMBER.region, roleArn: MEMBER_ROLE, alarmTopicArns: [`${topics[0]}-far`] },
      ...['one', 'two'].map((name) => ({
        name,
        alarmTopicArns: [`${topics[0]}-shared`],
        notifications: [{ slack: { secret: name } }],
        pools: [{ name: 'a', tags: { 'team %{a}': name } }],
        scaling: true,
      })),
    ]),
  },
  'clusters that name another region, and no monitoring': {
    config: enforce([{ name: 'prod', region: MEMBER.region, provision }], { deployment: { monitoring: false } }),
  },
};

const MEMBERS = {
  'another account': { config: fullConfig('same'), place: MEMBER },
  'another region': {
    config: enforce([{ name: 'prod', region: MEMBER.region, provision }], { deployment: { alarmTopicArns: topics } }),
    place: { ...HUB, region: MEMBER.region },
  },
  "roles in the hub's own place": {
    config: enforce(
      manyClusters(16).map((cluster, n) => ({
        ...cluster,
        roleArn: `arn:aws:iam::${HUB.account}:role/${n ? 'many' : 'one'}`,
      })),
    ),
    place: HUB,
  },
};

describe('serverless.yml, CDK and Terraform make the same resources and rights', () => {
  test.for(Object.entries(HUBS))(
    'for a hub with %s',
    async ([, { config, inputs, names = {}, deployment }], context) => {
      const folder = scratchFolder(context);
      const theirs = deployment ? { ...config, deployment } : config;
      const { stage = 'dev', ...params } = names;
      const stack = newStack(folder);
      new Poolkeeper(stack, 'Poolkeeper', { config: theirs, ...names });
      const osls = await packageWithOsls(folder, { config: theirs, params, args: ['--stage', stage] });
      const terraform = flatten(toCloudFormation(evaluateModule(await writeModule(folder, config), inputs).resources));

      expect(terraform.filter(({ Type }) => Type === 'AWS::Lambda::Function')).toHaveLength(4);
      for (const { template } of [osls, synthesize(stack, UNVALIDATED)])
        expect(terraform).toEqual(flatten(resolveTemplate(template)));
    },
  );

  test.for(Object.entries(MEMBERS))('for a member with %s', async ([, { config, place }], context) => {
    const folder = scratchFolder(context);
    const stack = newStack(folder, place);
    new PoolkeeperMember(stack, 'Member', { config, hub: HUB, stage: 'prod' });
    const params = { account: place.account, hubAccount: HUB.account, hubRegion: HUB.region };
    const args = ['--config', 'serverless.member.yml', '--region', place.region, '--stage', 'prod'];
    const osls = await packageWithOsls(folder, { config, params, args });
    const files = await writeModule(folder, config, [
      '--member',
      `${place.account}/${place.region}`,
      '--hub',
      `${HUB.account}/${HUB.region}`,
    ]);
    const terraform = flatten(toCloudFormation(evaluateModule(files, { stage: 'prod' }, place).resources));

    expect(terraform.map(({ Type }) => Type)).toContain('AWS::IAM::Role');
    for (const { template } of [osls, synthesize(stack, UNVALIDATED)])
      expect(terraform).toEqual(flatten(resolveTemplate(template, place)));
  });
});
