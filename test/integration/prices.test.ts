import { describe } from 'vitest';
import { pricingError } from '../sandbox/aws/products.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { pool } from '../sandbox/pools.ts';
import { isAction, test } from './fixture.ts';

const SPOT = {
  LaunchTemplate: undefined,
  MixedInstancesPolicy: {
    LaunchTemplate: {
      LaunchTemplateSpecification: { LaunchTemplateName: 'node', Version: '1' },
      Overrides: [{ InstanceType: 'c5.large' }],
    },
    InstancesDistribution: { OnDemandBaseCapacity: 0, OnDemandPercentageAboveBaseCapacity: 0 },
  },
};

async function askDoctor(cluster: Cluster) {
  const { checks } = (await cluster.cli(['doctor', '-o', 'json'])).json();
  return checks.filter(({ check }) => check === 'prices');
}

describe.concurrent('prices', () => {
  test('are read for what the cluster can launch or has, and a snapshot keeps them', async ({ cluster, expect }) => {
    const [general, spot] = [await pool(cluster, 'general', 2), await pool(cluster, 'spot', 0, { input: SPOT })];
    await cluster.machines.standalone(undefined, { input: { InstanceType: 'r5.large' } }).then(({ node }) =>
      cluster.admin.patch(`/api/v1/nodes/${node}`, {
        metadata: { labels: { 'node.kubernetes.io/instance-type': 'r5.large' } },
      }),
    );
    cluster.aws.prices.setSpot('c5.large', 0.03);
    cluster.aws.prices.setSpot('c5.large', 0, 'us-east-1b');
    const prices = [{ instanceTypes: ['m5.*'], discount: '25%' }];
    cluster.configure({ scaling: true, prices, pools: [{ ...general.config, min: 3 }, spot.config] });

    const recorded = await cluster.cli(['snapshot', '--out', '-']);
    const found = recorded.json().inventory.prices;
    expect(found).toEqual({
      currency: 'USD',
      onDemand: { 'm5.large': 0.096, 'r5.large': 0.126 },
      spot: { 'c5.large': expect.any(Object) },
    });
    expect(new Set(Object.values(found.spot['c5.large']))).toEqual(new Set([0.03]));
    expect(cluster.kube.writes()).toEqual([]);

    cluster.aws.prices.clear();
    const replay = (command: string) => cluster.cli([command, '--snapshot', '-'], { input: recorded.stdout });
    const [{ stdout }, plan] = await Promise.all([replay('status'), replay('plan')]);
    expect(plan.stdout).toContain('In all, that adds $0.072/h.');
    expect(stdout).toContain('(enforce), $0.27/h\n');
    expect(stdout).toMatch(/general .*2 nodes.*, \$0\.144\/h\n/);
  });

  test('of Windows include its licence, and bare metal has one if it is listed only as dedicated', async ({
    cluster,
    expect,
  }) => {
    const { ec2, inTurn } = cluster.sandbox.moto;
    const UserData = btoa('<powershell>\n& $EKSBootstrapScriptFile -EKSClusterName prod\n</powershell>');
    const pools = [];
    for (const InstanceType of ['m5.large', 'm6i.metal', 'c5.metal']) {
      for (const [os, data] of Object.entries({ linux: {}, windows: { UserData } })) {
        const name = `${os}-${InstanceType.replace('.', '-')}`;
        const template = { LaunchTemplateName: `${cluster.name}-${name}` };
        const LaunchTemplateData = { ImageId: 'ami-0123456789abcdef0', InstanceType, ...data };
        await inTurn(() => ec2.createLaunchTemplate({ ...template, LaunchTemplateData }));
        const { config } = await pool(cluster, name, 0, { input: { LaunchTemplate: { ...template, Version: '1' } } });
        pools.push(config);
      }
    }
    cluster.aws.prices.onDemand.set('c5.metal', 4);
    cluster.configure({ scaling: true, pools });

    const recorded = await cluster.cli(['snapshot', '--out', '-']);

    expect(recorded.json().inventory.prices.onDemand).toEqual({
      'm5.large': 0.096,
      'm5.large/windows': 0.192,
      'm6i.metal': 6.144,
      'm6i.metal/windows': 12.288,
      'c5.metal': 4.4,
      'c5.metal/windows': 8.4,
    });
  });

  test('that are denied fail no plan, and doctor names the right', async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 1);
    cluster.configure({ scaling: { consolidation: true }, pools: [{ ...general.config, min: 2 }] });
    cluster.aws.inject(isAction('GetProducts'), pricingError('AccessDeniedException', 'You may not.'));

    const [plan, checks] = await Promise.all([cluster.cli(['plan', '-o', 'json']), askDoctor(cluster)]);

    expect([plan.code, plan.json().summary]).toMatchObject([0, { planned: 1, blocked: 0, failed: 0 }]);
    expect(checks).toMatchObject([
      {
        status: 'failed',
        detail: expect.stringMatching(/none .*AccessDenied.* by least waste, and nothing is consolidated/),
        fix: expect.stringContaining('Allow pricing:GetProducts'),
      },
    ]);
  });
});
