import { describe } from 'vitest';
import { GIBIBYTE } from '../../lib/cluster/quantity.ts';
import { observePools } from '../../lib/controllers/observe/pools.ts';
import { observeGroups } from '../../lib/providers/groups/find.ts';
import { awsError } from '../sandbox/aws/lifecycle.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import { CLUSTER_LABEL } from '../sandbox/kube/workloads.ts';
import { AT_ONCE, burst, managedPool, pool, requesting } from '../sandbox/pools.ts';
import { until } from '../sandbox/until.ts';
import { isAction, test } from './fixture.ts';

const IMAGE = 'ami-0123456789abcdef0';
const GPU = 'nvidia.com/gpu';

/** A pool with a launch template of its own, and overrides if any are given. */
async function definedPool(
  cluster: Cluster,
  name: string,
  data: object,
  { Overrides = undefined, size = 0, ...options } = {},
) {
  const { ec2, inTurn } = cluster.sandbox.moto;
  const template = { LaunchTemplateName: `${cluster.name}-${name}` };
  await inTurn(() =>
    ec2.createLaunchTemplate({
      ...template,
      LaunchTemplateData: { ImageId: IMAGE, InstanceType: 'm5.large', ...data },
    }),
  );
  const LaunchTemplate = { ...template, Version: '1' };
  const mixed = {
    LaunchTemplate: undefined,
    MixedInstancesPolicy: { LaunchTemplate: { LaunchTemplateSpecification: LaunchTemplate, Overrides } },
  };
  return pool(cluster, name, size, { ...options, input: Overrides ? mixed : { LaunchTemplate } });
}

const byAttributes = (requirements: object) => ({
  Overrides: [{ InstanceRequirements: { VCpuCount: { Min: 4 }, MemoryMiB: { Min: 0 }, ...requirements } }],
});

/** moto cannot register an image with these fields. */
function describeImageAs({ aws }: Cluster, fields: string) {
  const image = `<item><imageId>${IMAGE}</imageId>${fields}</item>`;
  aws.inject(isAction('DescribeImages'), {
    status: 200,
    body: `<DescribeImagesResponse><imagesSet>${image}</imagesSet></DescribeImagesResponse>`,
  });
}

function asking({ name }: Cluster, limits: object, labels = {}) {
  const containers = [{ name: 'app', image: 'app', resources: { limits } }];
  return { spec: { containers, nodeSelector: { [CLUSTER_LABEL]: name, ...labels } } };
}

const WINDOWS = { UserData: btoa('<powershell>\n& $EKSBootstrapScriptFile -EKSClusterName prod\n</powershell>') };

describe.concurrent('from zero, a pool grows by what two pods need', () => {
  test.for([
    ['with any accelerator', {}, byAttributes({ AcceleratorCount: { Min: 1 } }), { [GPU]: '1' }, {}, 2],
    ['with memory for each vCPU', {}, byAttributes({ MemoryGiBPerVCpu: { Min: 8 } }), { memory: '14Gi' }, {}, 1],
    [
      'with a family of GPUs',
      {},
      byAttributes({ VCpuCount: { Min: 96 }, AllowedInstanceTypes: ['p4d.*'] }),
      { [GPU]: '4' },
      {},
      1,
    ],
    [
      "with one maker's GPUs",
      {},
      byAttributes({ AcceleratorNames: ['t4'], AllowedInstanceTypes: ['g4*'] }),
      { [GPU]: '1' },
      {},
      2,
    ],
    ["with its image's architecture", {}, byAttributes({}), { cpu: '3' }, { 'kubernetes.io/arch': 'arm64' }, 2],
    ['with Neuron cores', { InstanceType: 'inf2.xlarge' }, {}, { 'aws.amazon.com/neuroncore': '1' }, {}, 1],
    [
      'with Windows',
      WINDOWS,
      {},
      { 'vpc.amazonaws.com/PrivateIPv4Address': '1' },
      { 'kubernetes.io/os': 'windows' },
      1,
    ],
  ])('%s', async ([_what, data, options, limits, labels, size], { cluster, expect }) => {
    const own = await definedPool(cluster, 'own', data, options);
    describeImageAs(cluster, `<architecture>${labels['kubernetes.io/arch'] ?? 'x86_64'}</architecture>`);
    cluster.machines.joining = false;
    await burst(cluster, 'job', 2, asking(cluster, limits, labels));

    await new Driver(cluster.configure({ scaling: true, pools: [own.config] })).pass();

    expect(await own.desired()).toBe(size);
  });
});

describe.concurrent('a launch definition', () => {
  const readLaunches = (cluster: Cluster, pools: object[]) =>
    new Driver(cluster.configure({ scaling: true, pools })).invoke(
      async ({ registry }) => {
        const [own] = registry.listNamed();
        return (await observePools(own, await observeGroups(own), {}, Date.now())).pools.map(({ launch }) => launch);
      },
      () => undefined,
    );

  test("is filled in from its image, its node group's image type and its user data", async ({ cluster, expect }) => {
    const nodeConfig = {
      kind: 'NodeConfig',
      spec: { kubelet: { maxPodsExpression: '(default_enis - 1) * (ips_per_eni - 1) + 2' } },
    };
    const windows = await managedPool(cluster, 'windows', 0);
    Object.assign(cluster.aws.nodeGroups.get('windows'), { amiType: 'WINDOWS_CORE_2022_x86_64', diskSize: undefined });
    const pools = [
      await definedPool(cluster, 'nodeadm', {
        UserData: btoa(JSON.stringify(nodeConfig)),
        NetworkInterfaces: [{ InterfaceType: 'efa' }],
      }),
      await definedPool(cluster, 'bottlerocket', { UserData: btoa('settings.kubernetes.max-pods = 110') }),
      windows,
    ];
    const disk = (name: string, size: number) =>
      `<item><deviceName>/dev/${name}</deviceName><ebs><volumeSize>${size}</volumeSize></ebs></item>`;
    describeImageAs(cluster, `<blockDeviceMapping>${disk('xvda', 30)}${disk('xvdb', 80)}</blockDeviceMapping>`);

    expect(
      await readLaunches(
        cluster,
        pools.map(({ config }) => config),
      ),
    ).toMatchObject([
      { types: [{ podLimit: 20 }], diskBytes: 30 * GIBIBYTE, fabricAdapters: 1 },
      { isBottlerocket: true, kubelet: { maxPods: 110 }, diskBytes: 80 * GIBIBYTE },
      {
        os: 'windows',
        diskBytes: 50 * GIBIBYTE,
        kubelet: { labels: { 'node.kubernetes.io/windows-build': '10.0.20348' } },
      },
    ]);
    expect(cluster.aws.callsTo('DescribeImages')).toHaveLength(1);
  });

  test('has the images of its overrides, and is read without the right to describe them', async ({
    cluster,
    expect,
  }) => {
    const Overrides = [{ InstanceType: 'm5.large', ImageId: 'ami-0own' }, { InstanceType: 'm5.xlarge' }];
    const { config } = await definedPool(cluster, 'mixed', {}, { Overrides });
    cluster.aws.inject(isAction('DescribeImages'), awsError('UnauthorizedOperation', 'You are not authorized', 403));

    expect(await readLaunches(cluster, [config])).toMatchObject([{ images: ['ami-0own', IMAGE] }]);
  });

  test('whose instances die at boot is given up for another, with the cause', async ({ cluster, expect }) => {
    const [broken, sound] = [await pool(cluster, 'broken', 1), await pool(cluster, 'sound', 0)];
    const driver = new Driver(
      cluster.configure({ scaling: true, pools: [{ ...broken.config, priority: 1 }, sound.config] }),
    );
    cluster.machines.joining = false;
    await burst(cluster, 'web', 2);
    await driver.pass();
    const [{ id: running }] = broken.machines;
    const next = (await broken.members()).find((id) => id !== running);
    cluster.aws.lifecycle.states.set(next, 'Pending');
    cluster.aws.launches.dieAtBoot(broken.group, 'Client.InvalidKMSKey.InvalidState', next);

    await driver.pass();

    expect(driver.having({ action: 'back-off' })).toMatchObject([{ detail: expect.stringContaining('InvalidKMSKey') }]);
    expect([await broken.desired(), await broken.members(), await sound.desired()]).toEqual([1, [running], 1]);
  });

  test('with weights grows and shrinks by them, also from a size that an instance overshoots', async ({
    cluster,
    expect,
  }) => {
    const Overrides = [
      { InstanceType: 'm5.large', WeightedCapacity: '4' },
      { InstanceType: 'm5.xlarge', WeightedCapacity: '8' },
    ];
    const weighted = await definedPool(cluster, 'weighted', {}, { Overrides, size: 3 });
    const driver = new Driver(cluster.configure({ scaling: { scaleDown: AT_ONCE }, pools: [weighted.config] }));
    await burst(cluster, 'web', 3, requesting({ cpu: '1500m' }));

    await driver.pass();
    expect([await weighted.desired(), (await weighted.members()).length]).toEqual([12, 3]);

    await until('the pods run', async () => (await cluster.workloads.running('web')).length === 3);
    await cluster.sandbox.moto.autoScaling.setDesiredCapacity({
      AutoScalingGroupName: weighted.group,
      DesiredCapacity: 10,
    });
    await cluster.workloads.clear();
    await driver.until('the pool is empty', async () => (await weighted.members()).length === 0);
    expect([await weighted.desired(), cluster.machines.all().length]).toEqual([0, 3]);
    expect(driver.having({ status: 'failed' })).toEqual([]);
  });
});
