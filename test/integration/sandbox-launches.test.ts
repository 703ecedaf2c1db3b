import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { EC2 } from '@aws-sdk/client-ec2';
import { describe } from 'vitest';
import { DAY } from '../../lib/primitives/time.ts';
import { KEYS, REGION } from '../sandbox/aws/moto.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { CLUSTER_LABEL } from '../sandbox/kube/workloads.ts';
import { pool } from '../sandbox/pools.ts';
import { test } from './fixture.ts';

const [A, B] = ['a', 'b'].map((letter) => REGION + letter);
const NODE = { LaunchTemplateName: 'node', Version: '1' };

function connect({ aws }: Cluster) {
  const settings = { endpoint: aws.url, region: REGION, credentials: KEYS.controller };
  return { ec2: new EC2(settings), autoScaling: new AutoScaling(settings) };
}

const toRefusal = (call: Promise<unknown>) => call.then(String, ({ name, message }) => `${name}: ${message}`);

const mixing = (OnDemandPercentageAboveBaseCapacity: number) => ({
  LaunchTemplate: undefined,
  MixedInstancesPolicy: {
    LaunchTemplate: { LaunchTemplateSpecification: NODE, Overrides: [{ InstanceType: 'm5.large' }] },
    InstancesDistribution: { OnDemandPercentageAboveBaseCapacity },
  },
});

describe.concurrent('the sandbox is as strict as AWS', () => {
  test('about LaunchInstances', async ({ cluster, expect }) => {
    const { ec2, autoScaling } = connect(cluster.configure({ scaling: true }));
    const { moto } = cluster.sandbox;
    const spot = await pool(cluster, 'spot', 1, { input: { ...mixing(0), AvailabilityZones: [A, B], MaxSize: 6 } });
    const [mixed, warm] = [await pool(cluster, 'mixed', 0, { input: mixing(50) }), await pool(cluster, 'warm', 0)];
    const legacy = { LaunchTemplate: undefined, LaunchConfigurationName: cluster.name };
    await moto.autoScaling.putWarmPool({ AutoScalingGroupName: warm.group });
    await moto.autoScaling.createLaunchConfiguration({ ...legacy, ImageId: 'ami-1', InstanceType: 'm5.large' });
    const launch = (RequestedCapacity: number, more = {}, { group } = spot) =>
      autoScaling.launchInstances({ AutoScalingGroupName: group, RequestedCapacity, AvailabilityZones: [B], ...more });

    cluster.aws.capacity.runShort('m5.large', B, { left: 2 });
    const { Instances, Errors } = await launch(3, { ClientToken: 'first' });
    expect(Instances).toMatchObject([{ AvailabilityZone: B, MarketType: 'Spot', InstanceIds: { length: 2 } }]);
    expect(Errors).toMatchObject([{ InstanceType: 'm5.large', ErrorCode: 'InsufficientInstanceCapacity' }]);
    expect(await launch(3, { ClientToken: 'first' })).toMatchObject({ Instances, Errors });

    cluster.aws.launches.failing.set(spot.group, 'None left');
    expect((await launch(1, { AvailabilityZones: [A] })).Errors).toMatchObject([{ ErrorMessage: 'None left' }]);
    for (const [call, refusal] of [
      [() => launch(2, { ClientToken: 'first' }), /^IdempotentParameterMismatch/],
      [() => launch(1, { AvailabilityZones: undefined }), /Zones/],
      [() => launch(1, { AvailabilityZones: [`${REGION}c`] }), /Zones/],
      [() => launch(4), /max-size/],
      [() => launch(101), /100/],
      [() => launch(1, {}, mixed), /On-Demand and Spot/],
      [() => launch(1, {}, warm), /^UnsupportedOperation/],
      [async () => launch(1, {}, await pool(cluster, 'legacy', 0, { input: legacy })), /launch template/],
    ])
      expect(await toRefusal(call())).toMatch(refusal);

    const { Reservations } = await ec2.describeInstances({ InstanceIds: await spot.members() });
    const described = Reservations.flatMap((each) => each.Instances);
    expect(described.map(({ InstanceLifecycle }) => InstanceLifecycle)).toEqual(['spot', 'spot', 'spot']);
    expect(described.slice(1).map(({ Placement }) => Placement.AvailabilityZone)).toEqual([B, B]);
    expect(await spot.desired()).toBe(3);
  });

  test('about fleets, and attaching their instances', async ({ cluster, expect }) => {
    const { name, machines, aws } = cluster;
    const { moto } = cluster.sandbox;
    const { ec2, autoScaling } = connect(cluster);
    await moto.iam.createRole({ RoleName: name, AssumeRolePolicyDocument: '{}' });
    await moto.iam.createInstanceProfile({ InstanceProfileName: name });
    await moto.iam.addRoleToInstanceProfile({ InstanceProfileName: name, RoleName: name });
    const template = (ImageId: string) => ({
      LaunchTemplateName: name,
      LaunchTemplateData: { ImageId, InstanceType: 'm5.large', IamInstanceProfile: { Name: name } },
    });
    await moto.inTurn(() => moto.ec2.createLaunchTemplate(template('ami-1')));
    await moto.inTurn(() => moto.ec2.createLaunchTemplateVersion(template('ami-2')));
    const flexible = await pool(cluster, 'flexible', 1, { input: { MaxSize: 3 }, node: { labels: { team: 'web' } } });
    const configure = (nodeRole: string) =>
      cluster.configure({ scaling: true, pools: [{ ...flexible.config, instanceTypes: ['*6i.*'], nodeRole }] });
    const Filters = [{ Name: 'availability-zone', Values: [A] }];
    const [{ SubnetId }] = (await moto.ec2.describeSubnets({ Filters })).Subnets;
    const ours = { 'poolkeeper.dev/launched': `poolkeeper/${name}`, 'poolkeeper.dev/group': flexible.group };
    const Tags = Object.entries({ ...ours, [CLUSTER_LABEL]: name }).map(([Key, Value]) => ({ Key, Value }));
    const launch = (ClientToken: string, TotalTargetCapacity: number, place: object = { SubnetId }) =>
      ec2.createFleet({
        Type: 'instant',
        ClientToken,
        TargetCapacitySpecification: { TotalTargetCapacity, DefaultTargetCapacityType: 'spot' },
        LaunchTemplateConfigs: [
          {
            LaunchTemplateSpecification: { LaunchTemplateName: name, Version: '1' },
            Overrides: [{ InstanceType: 'c6i.xlarge', ...place }],
          },
        ],
        TagSpecifications: ['fleet', 'instance', 'volume'].map((ResourceType) => ({ ResourceType, Tags })),
      });
    const attach = (InstanceIds: string[]) =>
      autoScaling.attachInstances({ AutoScalingGroupName: flexible.group, InstanceIds });

    configure('another');
    expect(await toRefusal(launch('first', 4))).toMatch(/^UnauthorizedOperation/);
    expect(aws.iam.takeDenials()).toEqual([expect.stringContaining('iam:PassRole')]);

    configure(name);
    const offered = await ec2.describeInstanceTypeOfferings({
      LocationType: 'availability-zone',
      Filters: [{ Name: 'instance-type', Values: ['c6i.x*'] }],
    });
    expect(offered.InstanceTypeOfferings).toContainEqual(
      expect.objectContaining({ InstanceType: 'c6i.xlarge', Location: A }),
    );
    machines.sizes.set('c6i.xlarge', { cpu: '4' });
    aws.capacity.staysPending = true;
    aws.capacity.skip(DAY);
    aws.capacity.runShort('c6i.xlarge', A, { left: 3 });
    const { Instances, Errors } = await launch('first', 4);
    const ids = Instances[0].InstanceIds;
    expect(Errors).toMatchObject([
      { ErrorCode: 'InsufficientInstanceCapacity', LaunchTemplateAndOverrides: { Overrides: { SubnetId } } },
    ]);
    expect(await launch('first', 4)).toMatchObject({ Instances, Errors });
    expect(await toRefusal(launch('first', 1))).toMatch(/^IdempotentParameterMismatch/);
    expect((await ec2.describeInstances({ InstanceIds: ids })).Reservations[0].Instances).toMatchObject(
      Array(3).fill({
        State: { Name: 'pending' },
        LaunchTime: expect.toSatisfy((time) => time > Date.now()),
        ImageId: 'ami-1',
        InstanceLifecycle: 'spot',
        SubnetId,
        IamInstanceProfile: { Arn: expect.stringContaining(name) },
      }),
    );
    const machine = machines.all().find(({ id }) => id === ids[0]);
    expect([await toRefusal(attach(ids)), await cluster.node(machine)]).toEqual([
      expect.stringContaining("'running'"),
      undefined,
    ]);

    aws.capacity.staysUnlisted = true;
    const [{ InstanceIds: elsewhere }] = (await launch('second', 1, { AvailabilityZone: B })).Instances;
    const listed = await ec2.describeInstances({ Filters: [{ Name: 'instance-id', Values: [...ids, ...elsewhere] }] });
    expect(listed.Reservations.flatMap((each) => each.Instances.map(({ InstanceId }) => InstanceId))).toEqual(ids);
    await machines.boot();
    expect(await cluster.node(machine)).toMatchObject({
      metadata: { labels: { team: 'web', 'node.kubernetes.io/instance-type': 'c6i.xlarge' } },
      status: { allocatable: { cpu: '4' } },
    });
    await attach([ids[0]]);
    for (const [given, refusal] of [
      [ids.slice(0, 1), /already part/],
      [ids.slice(1), /max-size/],
      [elsewhere, /Zones/],
      [Array(21).fill(ids[1]), /20/],
    ])
      expect(await toRefusal(attach(given))).toMatch(refusal);
    expect([await flexible.desired(), await flexible.members()]).toEqual([2, [flexible.machines[0].id, ids[0]]]);
    expect(await machines.tagsOf(machine)).toMatchObject({
      ...ours,
      'aws:autoscaling:groupName': flexible.group,
      [`kubernetes.io/cluster/${name}`]: 'owned',
    });
  });
});
