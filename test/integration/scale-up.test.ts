import { join } from 'node:path';
import { describe } from 'vitest';
import { MINUTE } from '../../lib/primitives/time.ts';
import { awsError } from '../sandbox/aws/lifecycle.ts';
import { ACCOUNT } from '../sandbox/aws/moto.ts';
import { CLUSTER_LABEL } from '../sandbox/kube/workloads.ts';
import { AT_ONCE, burst, discoveryTags, MIXED, planned, pool, requesting, TEMPLATE } from '../sandbox/pools.ts';
import { until } from '../sandbox/until.ts';
import { STOPPED, test } from './fixture.ts';

const longAgo = () => new Date(Date.now() - 3_600_000);

describe.concurrent('scaling', () => {
  test('goes through a whole cycle, from no nodes to none', async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 0, { tags: discoveryTags(cluster) });
    cluster.configure({ scaling: { discover: true, interval: '5s', scaleDown: AT_ONCE } });
    const deployment = await cluster.deploy();
    await deployment.functions.schedule.invoke({});
    await until('the full pass is over', () => deployment.pollers.work.deliveries[0]?.acknowledged);

    await burst(cluster, 'web', 6, requesting({ cpu: '900m' }));
    let dropped = 0;
    await until('the burst runs', async () => {
      // A quick pass that a busy machine delivers late is dropped, so each of those is sent again.
      for (; dropped < deployment.logs({ reason: 'stale-work', detail: 'a pass' }).length; dropped += 1) {
        const times = { time: new Date(), since: new Date(Date.now() - 2 * MINUTE) };
        await deployment.send({ version: 1, type: 'pass', cluster: cluster.name, ...times }, deployment.queues.work);
      }
      return (await cluster.workloads.running('web')).length === 6;
    });
    expect(await general.desired()).toBe(3);

    await cluster.workloads.clear();
    await deployment.functions.schedule.invoke({});
    await until('the nodes are gone', async () => (await general.members()).length === 0);
    expect(await general.desired()).toBe(0);
    expect(cluster.aws.callsTo('LaunchInstances').map(({ input }) => input.RequestedCapacity)).toEqual(['3']);
    expect(cluster.aws.callsTo('TerminateInstanceInAutoScalingGroup')).toHaveLength(3);
    expect(deployment.logs({ status: 'failed' })).toEqual([]);
    expect(deployment.totals().flatMap(({ NodesRequested }) => NodesRequested ?? [])).toEqual([3]);
  });

  test('adds capacity once when two passes run at once, and a later one adds none', async ({ cluster, expect }) => {
    const [first, second] = [await pool(cluster, 'a', 0), await pool(cluster, 'b', 0)];
    cluster.configure({ scaling: true, pools: [{ ...first.config, priority: 1 }, second.config] });
    cluster.machines.joining = false;
    await burst(cluster, 'web', 2);
    // Neither may take the Lease until both have decided to scale up.
    const isTaking = ({ method, path }) => method === 'POST' && path.endsWith('/leases');
    cluster.kube.inject(isTaking, () =>
      until('both have decided', () => cluster.kube.calls.filter(isTaking).length === 2),
    );

    const passes = await Promise.all([planned(cluster, 'apply'), planned(cluster, 'apply')]);

    expect(passes.map(({ code }) => code)).toEqual([0, 0]);
    expect(passes.flatMap(({ having }) => having({ action: 'grow' }))).toMatchObject([
      { pool: 'a', size: { from: 0, to: 2 } },
    ]);
    expect(passes.flatMap(({ having }) => having({ reason: 'waiting-for-capacity' }))).toHaveLength(1);
    expect(cluster.aws.callsTo('LaunchInstances')).toHaveLength(1);
    expect([await first.desired(), await second.desired()]).toEqual([2, 0]);
  });

  test('writes no size from a reading that is out of date', async ({ cluster, sandbox, expect }) => {
    const general = await pool(cluster, 'general', 0);
    cluster.configure({ scaling: true, pools: [general.config] });
    await burst(cluster, 'web', 1);
    const raise = () =>
      sandbox.moto.inTurn(() =>
        sandbox.moto.autoScaling.setDesiredCapacity({ AutoScalingGroupName: general.group, DesiredCapacity: 3 }),
      );
    cluster.kube.inject(({ method, path }) => method === 'POST' && path.endsWith('/leases'), raise, 1);

    const { having } = await planned(cluster, 'apply');

    expect(having({ reason: 'changed-meanwhile' })).toHaveLength(1);
    expect(await general.desired()).toBe(3);
  });

  test('moves on from a pool that cannot launch, and withdraws without risking a node', async ({ cluster, expect }) => {
    const [spot, refusing, onDemand] = [
      await pool(cluster, 'spot', 1, { input: MIXED }),
      await pool(cluster, 'refusing', 0),
      await pool(cluster, 'on-demand', 0),
    ];
    const pools = [{ ...spot.config, priority: 2 }, { ...refusing.config, priority: 1 }, onDemand.config];
    cluster.configure({ scaling: true, pools });
    cluster.aws.launches.failing.set(spot.group, 'There is no Spot capacity available');
    const isRefused = ({ action, input }) =>
      action === 'LaunchInstances' && input.AutoScalingGroupName === refusing.group;
    cluster.aws.inject(isRefused, awsError('ScalingActivityInProgress', 'Try later'));
    await burst(cluster, 'web', 3);
    await planned(cluster, 'apply');
    expect(await spot.desired()).toBe(3);

    const { having } = await planned(cluster, 'apply');

    expect(having({ action: 'back-off' })).toMatchObject([
      { pool: 'spot', detail: expect.stringContaining('no Spot capacity') },
    ]);
    expect([await spot.desired(), await refusing.desired(), await onDemand.desired()]).toEqual([1, 0, 2]);
    const writes = () =>
      cluster.aws.calls
        .filter(({ action, input }) => action.startsWith('Set') && input.AutoScalingGroupName === spot.group)
        .map(({ input }) => input.DesiredCapacity ?? `${input['InstanceIds.member.1']} ${input.ProtectedFromScaleIn}`);
    const [{ id }] = spot.machines;
    expect(writes()).toEqual(['3', `${id} true`, '1']);

    await cluster.editPoolState(spot.group, (state) => ({ ...state, shield: { ...state.shield, since: longAgo() } }));
    await planned(cluster, 'apply');
    expect(writes().slice(3)).toEqual([`${id} false`]);
    expect((await cluster.poolState(spot.group)).shield).toBeUndefined();
  });

  test('reports an instance that never joins, and removes it on a later pass', async ({ cluster, expect }) => {
    cluster.machines.joining = false;
    const general = await pool(cluster, 'general', 1);
    cluster.configure({ scaling: { launchTimeout: '1s' }, pools: [general.config] });

    await until('it is reported', async () => (await planned(cluster, 'apply')).having({ reason: 'never-joined' })[0]);
    expect(await general.members()).toHaveLength(1);
    await until('it is removed', async () => (await planned(cluster, 'apply')).having({ action: 'remove' })[0]);

    expect([await general.desired(), await general.members()]).toEqual([0, []]);
  });

  test('says what is wrong with each pool that it cannot size, and goes on', async ({ cluster, sandbox, expect }) => {
    const Overrides = [{ InstanceType: 'm99.large' }];
    const mixed = {
      LaunchTemplate: { LaunchTemplateSpecification: { LaunchTemplateName: 'node', Version: '1' }, Overrides },
    };
    const [foreign, unoffered, suspended, refreshing, sound] = [
      await pool(cluster, 'foreign', 0, { input: { Tags: [{ Key: 'eks:cluster-name', Value: 'elsewhere' }] } }),
      await pool(cluster, 'unoffered', 0, { input: { LaunchTemplate: undefined, MixedInstancesPolicy: mixed } }),
      await pool(cluster, 'suspended', 0),
      await pool(cluster, 'refreshing', 0),
      await pool(cluster, 'sound', 0, { input: { MaxSize: 2 } }),
    ];
    await sandbox.moto.autoScaling.suspendProcesses({
      AutoScalingGroupName: suspended.group,
      ScalingProcesses: ['Launch'],
    });
    cluster.aws.launches.refreshing.add(refreshing.group);
    const absent = [
      { name: 'absent', autoScalingGroup: 'nowhere' },
      { name: 'unmanaged', nodeGroup: 'nowhere' },
    ];
    const pools = [
      ...absent,
      ...[foreign, unoffered, suspended, refreshing].map(({ config }) => config),
      { ...sound.config, max: 50 },
    ];
    cluster.configure({ scaling: true, pools });
    cluster.machines.joining = false;
    await burst(cluster, 'web', 3);
    await burst(cluster, 'huge', 1, requesting({ memory: '64Gi' }));

    const { code, having } = await planned(cluster, 'apply');

    expect(code).toBe(0);
    expect(Object.fromEntries(having({ status: 'blocked' }).map(({ pool, detail }) => [pool, detail]))).toEqual({
      absent: 'there is no Auto Scaling group nowhere',
      unmanaged: `the cluster ${cluster.name} has no node group nowhere`,
      foreign: expect.stringContaining('name the cluster elsewhere'),
      unoffered: 'EC2 offers none of m99.large in this region',
      suspended: expect.stringContaining('Launch is suspended'),
    });
    expect(having({ pool: 'refreshing' })).toMatchObject([{ reason: 'pool-busy' }]);
    expect(await sound.desired()).toBe(2);
    const { checks } = (await cluster.cli(['doctor', '-o', 'json'])).json();
    expect(checks.filter(({ check }) => check === 'pools').map(({ status }) => status)).toEqual(
      Array(5).fill('failed'),
    );
    expect(checks).toContainEqual(
      expect.objectContaining({ check: 'rights', detail: expect.stringContaining('has all') }),
    );

    const told = await cluster.podEvents();
    expect(told.map(({ reason, message }) => `${reason}: ${message}`).sort()).toEqual([
      expect.stringMatching(/^NotTriggerScaleUp: .*refreshing, sound: there is too little memory$/),
      expect.stringMatching(/^NotTriggerScaleUp: .*sound: it is at its maximum of 2$/),
      ...Array(2).fill('TriggeredScaleUp: sound scales up from 0 to 2'),
    ]);
    await planned(cluster, 'apply');
    expect(await cluster.podEvents()).toEqual(told);
  });

  test('scales up a managed node group by its labels and taints, and not during an update', async ({
    cluster,
    sandbox,
    expect,
  }) => {
    const { group, desired } = await pool(cluster, 'eks-batch', 0);
    await sandbox.moto.eks.createNodegroup({
      clusterName: cluster.name,
      nodegroupName: 'batch',
      nodeRole: `arn:aws:iam::${ACCOUNT}:role/node`,
      subnets: ['subnet-1'],
      labels: { team: 'batch' },
    });
    const described = {
      resources: { autoScalingGroups: [{ name: group }] },
      taints: [{ key: 'batch', effect: 'NO_SCHEDULE' }],
    };
    cluster.configure({ scaling: true, pools: [{ name: 'batch', nodeGroup: 'batch' }] });
    const nodeSelector = { [CLUSTER_LABEL]: cluster.name, team: 'batch', 'eks.amazonaws.com/nodegroup': 'batch' };
    await burst(
      cluster,
      'job',
      1,
      requesting({ cpu: '1' }, { nodeSelector, tolerations: [{ key: 'batch', operator: 'Exists' }] }),
    );
    await burst(cluster, 'web', 1);

    cluster.aws.nodeGroups.set('batch', { ...described, status: 'UPDATING' });
    expect((await planned(cluster, 'apply')).having({ pool: 'batch' })).toMatchObject([{ reason: 'pool-busy' }]);
    cluster.aws.nodeGroups.set('batch', described);
    const { having } = await planned(cluster, 'apply');

    expect(await desired()).toBe(1);
    expect(having({ reason: 'no-pool-fits' })).toMatchObject([{ detail: 'batch: the taint batch is not tolerated' }]);
  });

  test('remembers what its nodes were like until the launch template changes', async ({ cluster, sandbox, expect }) => {
    const { ec2 } = sandbox.moto;
    const LaunchTemplateName = cluster.name;
    const LaunchTemplateData = { ImageId: 'ami-0123456789abcdef0', InstanceType: 'm5.large' } as const;
    await ec2.createLaunchTemplate({ LaunchTemplateName, LaunchTemplateData });
    const general = await pool(cluster, 'general', 1, {
      input: { LaunchTemplate: { LaunchTemplateName, Version: '$Latest' } },
      node: { labels: { untagged: 'yes' }, readyFor: 120_000 },
    });
    cluster.configure({ scaling: { scaleDown: AT_ONCE }, pools: [general.config] });
    await planned(cluster, 'apply');
    expect(await general.members()).toEqual([]);
    await burst(
      cluster,
      'picky',
      1,
      requesting({}, { nodeSelector: { [CLUSTER_LABEL]: cluster.name, untagged: 'yes' } }),
    );

    expect((await planned(cluster, 'plan')).having({ action: 'grow' })).toHaveLength(1);
    await ec2.createLaunchTemplateVersion({
      LaunchTemplateName,
      LaunchTemplateData: { ...LaunchTemplateData, UserData: btoa('#') },
    });
    expect((await planned(cluster, 'plan')).entries.map(({ reason }) => reason)).toEqual([
      'size-is-right',
      'no-pool-fits',
    ]);
  });

  test("leaves Cluster Autoscaler's groups to it, and observes beside it", async ({ cluster, sandbox, expect }) => {
    const taint = { [`${TEMPLATE}/taint/ours`]: ':NoSchedule' };
    const [theirs, ours] = [
      await pool(cluster, 'theirs', 0, { tags: discoveryTags(cluster) }),
      await pool(cluster, 'ours', 0, { tags: taint }),
    ];
    const containers = [{ name: 'main', image: 'example.com/autoscaling/cluster-autoscaler:v1.34.0' }];
    await cluster.workloads.create('Deployment', 'scaler', 0, { spec: { containers } });
    await burst(cluster, 'web', 1);
    const settings = { scaling: { discover: true }, pools: [{ ...ours.config, min: 1 }] };

    cluster.configure({ ...settings, mode: 'observe' });
    const observed = await planned(cluster, 'apply');
    expect(observed.having({ pool: theirs.group })).toMatchObject([
      { action: 'grow', status: 'observed' },
      { reason: 'cluster-autoscaler' },
    ]);
    expect(cluster.kube.writes()).toEqual([]);
    const file = join(sandbox.processes.folder, `${cluster.name}.json`);
    await cluster.cli(['snapshot', '--out', file]);
    expect((await planned(cluster, 'plan', '--snapshot', file)).entries).toEqual(observed.entries);

    cluster.configure(settings);
    const { having } = await planned(cluster, 'apply');
    expect(having({ pool: theirs.group })).toMatchObject([
      { reason: 'cluster-autoscaler', detail: `${cluster.name}/scaler` },
    ]);
    expect([await theirs.desired(), await ours.desired()]).toEqual([0, 1]);
  });

  test('fans a tick out into quick passes, which only look for new work', async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 0, { input: { MaxSize: 0 } });
    const deployment = await cluster.configure({ scaling: true, pools: [general.config] }).deploy(STOPPED);
    await burst(cluster, 'web', 1);
    const quickPass = async (since: Date) => {
      await deployment.send(
        { version: 1, type: 'pass', cluster: cluster.name, time: new Date(Date.now() + 60_000), since },
        deployment.queues.work,
      );
      await deployment.pollers.work.pollOnce();
    };

    await quickPass(new Date(Date.now() + 5000));
    expect(
      cluster.kube.calls
        .map(({ method, path, query }) => [method, path, query.get('fieldSelector') ?? query.get('labelSelector')])
        .sort(),
    ).toEqual([
      ['GET', '/api/v1/nodes', 'poolkeeper.dev/drain'],
      ['GET', '/api/v1/pods', 'spec.nodeName=,status.phase=Pending'],
    ]);
    expect(cluster.aws.calls.map(({ action }) => action)).toEqual(['DescribeCluster']);
    await quickPass(longAgo());
    expect(deployment.logs({ reason: 'at-limit' })).toHaveLength(1);

    await deployment.functions.schedule.invoke({});
    const sent = cluster.aws.callsTo('SendMessageBatch').map(({ input }) => input.Entries);
    expect(sent).toMatchObject([[0, 10, 20, 30, 40, 50].map((DelaySeconds) => ({ DelaySeconds }))]);
  });
});
