import { describe, expect, test } from 'vitest';
import { parseConfig } from '../../../lib/config/load.ts';
import { toRequestTagKeys, toResourceTagKeys } from '../../sandbox/aws/iam/evaluate.ts';
import { planRoles } from '../../sandbox/aws/iam/roles.ts';
import { HUB, MEMBER, MEMBER_ROLE } from '../../sandbox/stacks/configs.ts';

const parse = (...clusters: object[]) =>
  parseConfig(JSON.stringify({ version: 1, name: 'acme', mode: 'enforce', clusters }), 'a test');

const toFlexible = (group = 'general') => ({
  scaling: true,
  pools: [{ name: 'general', autoScalingGroup: group, instanceTypes: ['m6i.*'], nodeRole: 'node' }],
});

/** Each step of a launch outside a group. The instance has only our own tags. */
function listSteps({ account, region } = HUB, { cluster = 'acme/prod', group = 'general', role = 'team/node' } = {}) {
  const tags = { 'poolkeeper.dev/launched': cluster, 'poolkeeper.dev/group': group };
  const instance = `arn:aws:ec2:${region}:${account}:instance/i-1`;
  const context = toRequestTagKeys({ ...tags, team: 'web' });
  return [
    { action: 'ec2:CreateFleet', resource: `arn:aws:ec2:${region}:${account}:fleet/fleet-1`, context },
    { action: 'ec2:RunInstances', resource: instance, context },
    { action: 'ec2:CreateTags', resource: instance, context: { ...context, 'ec2:CreateAction': 'CreateFleet' } },
    {
      action: 'iam:PassRole',
      resource: `arn:aws:iam::${account}:role/${role}`,
      context: { 'iam:PassedToService': 'ec2.amazonaws.com' },
    },
    {
      action: 'autoscaling:AttachInstances',
      resource: `arn:aws:autoscaling:${region}:${account}:autoScalingGroup:1:autoScalingGroupName/${group}`,
    },
    { action: 'ec2:TerminateInstances', resource: instance, context: toResourceTagKeys(tags) },
  ];
}

async function listDenied(role, steps = listSteps()) {
  const verdicts = await Promise.all(steps.map((step) => role.may(step)));
  return steps.filter((_, index) => !verdicts[index]).map(({ action }) => action.split(':')[1]);
}

const BY_CLUSTER = ['CreateFleet', 'RunInstances', 'TerminateInstances'];

describe('the rights to launch outside a group', () => {
  const prod = { name: 'prod', ...toFlexible() };
  const { controller } = planRoles(parse(prod));

  test.for([
    [{}, []],
    [{ cluster: 'acme/staging' }, BY_CLUSTER],
    [{ cluster: 'rival/prod' }, BY_CLUSTER],
    [{ group: 'other' }, ['CreateFleet', 'RunInstances', 'AttachInstances']],
    [{ role: 'admin' }, ['PassRole']],
    [{ role: 'admin-node' }, ['PassRole']],
  ])('with %j are denied for %j', async ([launch, denied]) => {
    expect(await listDenied(controller, listSteps(HUB, launch))).toEqual(denied);
  });

  test.for([
    [{ autoScalingGroup: 'general-*' }, 'general-2027', 'prod', []],
    [{ autoScalingGroup: 'general-*' }, 'general-2027', 'staging', ['AttachInstances']],
    [{ autoScalingGroup: 'general-*' }, 'other', 'prod', ['CreateFleet', 'RunInstances']],
    [{ tags: { team: 'ci' } }, 'any', 'prod', []],
    [{ tags: { team: 'ci' } }, 'any', 'staging', ['AttachInstances']],
  ])('for a pool with %j and the group %s of %s are denied for %j', async ([chosen, group, owner, denied]) => {
    const pools = [{ ...prod.pools[0], autoScalingGroup: undefined, ...chosen }];
    const context = toResourceTagKeys({ [`kubernetes.io/cluster/${owner}`]: 'owned' });
    const steps = listSteps(HUB, { group }).map((step) => ({ context, ...step }));
    const resize = { ...steps[4], action: 'autoscaling:SetDesiredCapacity' };
    const role = planRoles(parse({ ...prod, pools })).controller;
    expect([await listDenied(role, steps), await role.may(resize)]).toEqual([denied, owner === 'prod']);
  });

  test.for([
    ['eksctl-prod-nodegroup-flex-NodeInstanceRole-AbC', []],
    ['flex-node-group-20260101', []],
    ['prod-admin', ['PassRole']],
  ])('without a nodeRole, and for the role %s, are denied for %j', async ([role, denied]) => {
    const roles = planRoles(parse({ ...prod, pools: [{ ...prod.pools[0], nodeRole: undefined }] }));
    expect(await listDenied(roles.controller, listSteps(HUB, { role }))).toEqual(denied);
  });

  test('do not pass the role to another service, or put our tag on an instance that exists', async () => {
    const [, , tagging, passing] = listSteps();
    const { 'ec2:CreateAction': _, ...later } = tagging.context;
    const steps = [
      { ...tagging, context: { ...later, ...toResourceTagKeys({ 'eks:cluster-name': 'prod' }) } },
      { ...passing, context: { 'iam:PassedToService': 'lambda.amazonaws.com' } },
    ];

    expect(await listDenied(controller, steps)).toEqual(['CreateTags', 'PassRole']);
  });

  test.for([
    ['has no instanceTypes', { ...prod, pools: [{ name: 'general', autoScalingGroup: 'general' }] }],
    ['observes', { ...prod, mode: 'observe' }],
  ])('are all withheld from a cluster that %s', async ([, cluster]) => {
    expect(await listDenied(planRoles(parse(cluster)).controller)).toHaveLength(listSteps().length);
  });

  test("are a member's, and not the controller's, for a cluster with a role", async () => {
    const roles = planRoles(parse({ ...prod, region: MEMBER.region, roleArn: MEMBER_ROLE }));

    expect(await listDenied(roles.members.get(MEMBER_ROLE).principal, listSteps(MEMBER))).toEqual([]);
    expect(await listDenied(roles.controller, listSteps(MEMBER))).toHaveLength(listSteps().length);
  });

  test("are a selector's for any cluster that has no entry of its own", async () => {
    const roles = planRoles(
      parse({ selector: { team: 'web' }, ...toFlexible() }, { name: 'watched', mode: 'observe' }),
    );

    expect(await listDenied(roles.controller)).toEqual([]);
    expect(await listDenied(roles.controller, listSteps(HUB, { cluster: 'acme/watched' }))).toEqual(BY_CLUSTER);
  });

  test.for([30, 80])('fit on one role for %i clusters, and still name their groups', async (length) => {
    const clusters = Array.from({ length }, (_, n) => ({
      name: `payments-${n}`,
      ...toFlexible(`payments-${n}-general`),
    }));
    const role = planRoles(parse(...clusters)).controller;
    const launch = { cluster: 'acme/payments-7', group: 'payments-7-general' };

    expect(await listDenied(role, listSteps(HUB, launch))).toEqual([]);
    expect(await listDenied(role, listSteps(HUB, { ...launch, group: 'other' }))).toContain('RunInstances');
  });
});
