import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { generateServices } from '../bench/cost/workloads.ts';
import { adopt, buildFixedCluster, runAsNewcomer, sizeForPeak } from '../bench/savings/adoption.ts';
import { runCli } from '../sandbox/cli.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { managedPool, pool, requesting } from '../sandbox/pools.ts';
import { isAction, test } from './fixture.ts';

const WORKLOAD = generateServices(1, 6);
const SIZES = sizeForPeak(WORKLOAD, ['m6i.4xlarge', 'r6i.2xlarge', 'c6i.xlarge']);

/** Three m5.large in a self-managed group, of which a budget keeps one, and one in a managed node group. */
async function buildSmallCluster(cluster: Cluster) {
  const general = await pool(cluster, 'general', 3);
  await managedPool(cluster, 'system', 1);
  await cluster.workloads.guardedPod('db', general.machines[0].node, requesting({ cpu: '200m', memory: '1Gi' }));
  return general;
}

// One at a time, since their searches hold up the AWS that the others would be asking for prices.
describe('the advice of cost', () => {
  test.for(['scale-down', 'consolidation', 'flexible-types'])(
    'with the settings for %s, the cluster comes to rest within 5% of the promise',
    async (scenario, { cluster, expect }) => {
      const trial = await buildFixedCluster(cluster, WORKLOAD, SIZES);

      const { before, promised, outcome, hourly } = await adopt(cluster, trial, scenario);

      expect(outcome).toMatchObject({ isAtRest: true, pending: 0, troubles: [] });
      expect(promised.hourly).toBeLessThan(0.6 * before.hourly);
      expect(Math.abs(hourly / promised.hourly - 1)).toBeLessThanOrEqual(0.05);
    },
  );
});

describe.concurrent('cost', () => {
  test('needs no configuration, only reads, and says the same of a snapshot offline', async ({ cluster, expect }) => {
    const { group } = await buildSmallCluster(cluster);
    const { folder } = cluster.sandbox.processes;
    const file = join(folder, `${cluster.name}.json`);

    const live = await runAsNewcomer(cluster, ['cost', '--cluster', cluster.name, '-o', 'json']);
    await runAsNewcomer(cluster, ['snapshot', '--cluster', cluster.name, '--out', file]);
    const offline = await runCli(['cost', '--snapshot', file, '-o', 'json'], { cwd: folder });

    expect([live.code, live.stderr, cluster.kube.writes()]).toEqual([0, '', []]);
    const { totals, currency, clusters } = live.json();
    expect([totals, currency]).toMatchObject([{ hourly: 0.384, nodes: 4, unpricedNodes: 0 }, 'USD']);
    const [{ time: _, ...cost }] = clusters;
    expect(cost).toMatchObject({
      pools: [
        { name: group, hourly: 0.288 },
        { name: 'system', hourly: 0.096 },
      ],
      scenarios: [
        { hourly: 0.192, settings: { pools: expect.arrayContaining([{ name: 'system', nodeGroup: 'system' }]) } },
        { hourly: 0.192 },
        {
          settings: {
            pools: expect.arrayContaining([
              { name: group, autoScalingGroup: group, instanceTypes: ['c5.*', 'm5.*', 'r5.*'] },
            ]),
          },
        },
      ],
      blockers: [
        { reason: 'at-minimum', pools: ['system'] },
        { reason: 'budget-exhausted', detail: `${cluster.name}/db`, pods: [`${cluster.name}/db`] },
      ],
    });
    expect(offline.json().clusters).toMatchObject([cost]);
  });

  test('finds the clusters of the region, and goes on past those that it cannot read', async ({
    cluster,
    other,
    expect,
  }) => {
    await pool(cluster, 'general', 1);
    const body = JSON.stringify({ clusters: [cluster.name, `${other.name}-gone`] });
    cluster.aws.inject(isAction('ListClusters'), { status: 200, body });

    const { code, stdout } = await runAsNewcomer(cluster, ['cost']);

    expect([code, stdout]).toEqual([1, expect.stringMatching(/: \$70 a month.*-gone\n +! unreachable/s)]);
  });

  test('gives the cost where DaemonSets and budgets may not be read, and says which right is missing', async ({
    cluster,
    expect,
  }) => {
    await pool(cluster, 'general', 2);
    await cluster.configure({ prices: [{ discount: '50%' }] }).grant();

    const { code, json } = await cluster.cli(['cost', '-o', 'json']);

    expect([code, json().totals]).toMatchObject([0, { hourly: 0.096, scenarios: [] }]);
    expect(json().clusters[0].scenarios[0].unavailable).toMatch(/403|forbidden/i);
    const recorded = await cluster.cli(['snapshot', '--out', '-']);
    expect([recorded.code, recorded.stderr]).toEqual([0, expect.stringMatching(/lacks some of what .* needs/)]);
  });

  test('records a snapshot where the state may not be read, and says so', async ({ cluster, expect }) => {
    await pool(cluster, 'general', 1);
    cluster.kube.inject(({ path }) => path.includes('/configmaps'), { status: 403, body: '{}' });

    const { code, stdout, stderr } = await runAsNewcomer(cluster, [
      'snapshot',
      '--cluster',
      cluster.name,
      '--out',
      '-',
    ]);

    expect([code, JSON.parse(stdout).nodes.length, stderr]).toEqual([
      0,
      1,
      expect.stringContaining('lacks any pauses'),
    ]);
  });

  test('takes no cluster of its own for one that is said to be elsewhere', async ({ cluster, expect }) => {
    const { code, stderr } = await runAsNewcomer(cluster, [
      'cost',
      '--cluster',
      `arn:aws:eks:eu-west-1:999999999999:cluster/${cluster.name}`,
    ]);
    expect([code, stderr, cluster.kube.calls]).toEqual([1, expect.stringContaining('AWS_REGION'), []]);
  });

  test('counts nodes apart when AWS gives no prices', async ({ cluster, expect }) => {
    await pool(cluster, 'general', 2);
    cluster.aws.prices.failing.add('on-demand');

    const { code, stdout } = await runAsNewcomer(cluster, ['cost', '--cluster', cluster.name]);

    expect([code, stdout.includes('$')]).toEqual([0, false]);
    expect(stdout).toMatch(/2 nodes without a price.*Some prices could not be read: .*GetProducts/s);
  });

  test('what a snapshot records for cost changes no plan', async ({ cluster, expect }) => {
    const general = await buildSmallCluster(cluster);
    const [whole, bare] = ['whole', 'bare'].map((name) =>
      join(cluster.sandbox.processes.folder, `${cluster.name}-${name}.json`),
    );
    await cluster.configure({ scaling: true, pools: [general.config] }).cli(['snapshot', '--out', whole]);
    const { costData, ...rest } = JSON.parse(readFileSync(whole, 'utf8'));
    writeFileSync(bare, JSON.stringify(rest));

    const [first, second] = await Promise.all([whole, bare].map((file) => cluster.cli(['plan', '--snapshot', file])));

    expect([costData.pools.length, first.stdout]).toEqual([2, second.stdout]);
    expect(first.stdout).toContain('general');
  });
});
