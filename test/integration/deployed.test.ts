import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CfnParameter } from 'aws-cdk-lib';
import { unzipSync } from 'fflate';
import { Poolkeeper } from 'poolkeeper/cdk';
import { describe } from 'vitest';
import { parseConfig } from '../../lib/config/load.ts';
import * as aws from '../sandbox/aws/events.ts';
import { ACCOUNT, REGION } from '../sandbox/aws/moto.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { newStack, packageWithOsls, scratchFolder, synthesize, UNVALIDATED } from '../sandbox/stacks/synthesize.ts';
import { createInMoto, resolveTemplate } from '../sandbox/stacks/template.ts';
import { until } from '../sandbox/until.ts';
import { isAction, test } from './fixture.ts';

/** Deploys the construct's queues and rules to moto, under the cluster's name. */
async function deployWithCdk(cluster: Cluster, folder: string, settings = {}) {
  const config = { name: cluster.name, clusters: [{ name: cluster.name, ...settings }] };
  const stack = newStack(folder);
  new Poolkeeper(stack, 'Poolkeeper', { config: { version: 1, mode: 'enforce', ...config } });
  cluster.writeConfig(config);
  return createInMoto(resolveTemplate(synthesize(stack, UNVALIDATED).template), cluster.sandbox.moto);
}

// One at a time, because the templates' rules are all on the default bus.
describe('a deployed template', () => {
  test('delivers each kind of event under custom names, and no other', async ({ cluster, expect, onTestFinished }) => {
    const unused = Array.from({ length: 200 }, (_, n) => ({ name: `a-cluster-that-makes-the-file-large-${n}` }));
    const config = {
      version: 1,
      name: cluster.name,
      mode: 'enforce',
      queues: { work: 'from-file' },
      clusters: [...unused, { name: cluster.name }],
    };
    const params = { interruptionQueue: 'from-flag', deadLetterQueue: 'Dead_Letters' };
    const { template, artifact } = await packageWithOsls(scratchFolder({ onTestFinished }), { config, params });
    writeFileSync(cluster.configFile, unzipSync(readFileSync(artifact))['poolkeeper.yaml']);
    const stack = await createInMoto(resolveTemplate(template), cluster.sandbox.moto);
    // With too many clusters to name in IAM, a group needs this tag.
    const tags = { 'eks:cluster-name': cluster.name };
    const [spot, rebalance, stopping, reserved, retiring, leaving, launching] = await cluster.machines.group(7, {
      tags,
    });
    const deployment = await cluster.deploy({ stack });

    await deployment.publish(
      aws.stateChange(spot.id, 'running'),
      aws.maintenance([spot.id], Date.now(), { service: 'RDS' }),
      { ...aws.spotWarning(spot.id), 'detail-type': 'EBS Volume Notification' },
      aws.spotWarning(spot.id),
      aws.rebalanceRecommendation(rebalance.id),
      aws.stateChange(stopping.id, 'stopping'),
      aws.reservationWarning(reserved.id),
      aws.maintenance([retiring.id], Date.now() + 600_000),
      await cluster.machines.hold(leaving, 'terminate'),
      await cluster.machines.hold(launching, 'launch'),
    );

    for (const { node } of [spot, stopping, reserved, retiring]) await deployment.logged({ node, action: 'drained' });
    for (const { node } of [leaving, launching])
      await deployment.logged({ node, action: 'complete-hook', status: 'done' });
    await deployment.logged({ node: rebalance.node, action: 'notify' });
    expect(Object.values(stack.queues).map(({ arn }) => arn.split(':')[5])).toEqual([
      'from-flag',
      'from-file',
      'Dead_Letters',
    ]);
    expect(deployment.pollers.interruption.deliveries.map(({ acknowledged }) => acknowledged)).toEqual(
      Array(7).fill(true),
    );
  });

  test("gives the functions the value of a token in the construct's configuration", async ({
    cluster,
    expect,
    onTestFinished,
  }) => {
    const stack = newStack(scratchFolder({ onTestFinished }));
    const name = new CfnParameter(stack, 'ClusterName').valueAsString;
    new Poolkeeper(stack, 'Poolkeeper', { config: { version: 1, mode: 'enforce', clusters: [{ name }] } });
    const { template, directory } = synthesize(stack, UNVALIDATED);
    const [{ Environment }] = resolveTemplate(template, { values: { ClusterName: cluster.name } }).ofType(
      'Lambda::Function',
    );
    const { POOLKEEPER_CONFIG, POOLKEEPER_CONFIG_VALUES, POOLKEEPER_DEPLOYMENT } = Environment.Variables;
    const asset = readdirSync(directory).find((entry) => entry.startsWith('asset.'));
    const [machine] = await cluster.machines.group(1);
    const env = {
      POOLKEEPER_CONFIG: join(directory, asset, POOLKEEPER_CONFIG),
      POOLKEEPER_CONFIG_VALUES,
      POOLKEEPER_DEPLOYMENT,
    };
    const deployment = await cluster.deploy({ env });

    await deployment.publish(aws.spotWarning(machine.id));

    expect(await deployment.logged({ action: 'drained' })).toMatchObject({ cluster: cluster.name });
    expect(await until('metrics are published', () => deployment.totals()[0])).toMatchObject({
      service: 'poolkeeper-dev',
    });
  });
});

describe.concurrent('doctor', () => {
  const examine = async (cluster: Cluster, ...args: string[]) => {
    const { code, json } = await cluster.cli(['doctor', '-o', 'json', ...args]);
    const troubles = json().checks.filter(({ status }) => status !== 'ok');
    return {
      code,
      checks: json().checks,
      troubles: troubles.map(({ status, check, detail, fix }) => `${status} ${check}: ${detail} -> ${fix}`),
    };
  };
  const controllerOf = ({ name }: Cluster) => `arn:aws:iam::${ACCOUNT}:role/${name}-dev-${REGION}`;

  test('passes a sound deployment', async ({ cluster, expect, onTestFinished }) => {
    const [machine] = await cluster.machines.group(1);
    await cluster.machines.hold(machine, 'terminate');
    await deployWithCdk(cluster, scratchFolder({ onTestFinished }), { provision: { terminateHooks: [machine.group] } });
    cluster.aws.accessEntries.set(controllerOf(cluster), ['poolkeeper']);

    const { code, checks, troubles } = await examine(cluster);

    expect([code, troubles]).toEqual([
      0,
      [expect.stringMatching(/^warning rights: your own identity.* has all 18, .* -> Run this as an admin/)],
    ]);
    expect(checks.map(({ check }) => check).join(', ')).toBe(
      'credentials, interruption queue, work queue, dead-letter queue, rules, schedule, endpoint, reach, access entry, rights, state, hooks, rivals, status checks',
    );
    expect(cluster.aws.calls.filter(({ action }) => !/^(Describe|Get|List)/.test(action))).toEqual([]);
  });

  test('says how to mend each thing that is broken', async ({ cluster, expect, onTestFinished }) => {
    const { sqs, events } = cluster.sandbox.moto;
    const [machine] = await cluster.machines.group(1);
    await cluster.machines.group(0, { name: `${cluster.name}-bare` });
    const { queues } = await deployWithCdk(cluster, scratchFolder({ onTestFinished }), {
      provision: { terminateHooks: [machine.group] },
    });
    await sqs.setQueueAttributes({
      QueueUrl: queues.interruption.url,
      Attributes: { VisibilityTimeout: '300', Policy: '' },
    });
    await sqs.deleteQueue({ QueueUrl: queues.work.url });
    await sqs.sendMessage({ QueueUrl: queues.deadLetter.url, MessageBody: 'lost' });
    for (const rule of ['health', 'schedule']) await events.disableRule({ Name: `${cluster.name}-dev-${rule}` });
    await cluster.workloads.pod('nth', machine.node, {
      spec: { containers: [{ name: 'nth', image: 'aws-ec2/aws-node-termination-handler:v1' }] },
    });
    const env = [{ name: 'INTERRUPTION_QUEUE', value: 'karpenter' }];
    await cluster.workloads.pod('karpenter', machine.node, {
      spec: { containers: [{ name: 'controller', image: 'karpenter/controller:1.14.1', env }] },
    });
    const observing = await cluster.cli(['rbac', '--config', '-', '-o', 'json'], {
      input: 'version: 1\nclusters: [{ name: a }]',
    });
    await cluster.admin.applyRbac(JSON.parse(observing.stdout.replaceAll('"poolkeeper"', '"readers"')).items);
    cluster.sandbox.controlPlane.webhook.clusters.set(cluster.name, 'readers');

    const { code, troubles } = await examine(cluster);

    expect(code).toBe(1);
    expect(troubles).toEqual(
      [
        /^failed interruption queue: .*300s -> Set it between 25s and 60s/,
        /^failed interruption queue: its policy does not name EventBridge -> Allow/,
        /^failed work queue: .*does not exist -> Deploy/,
        /^warning dead-letter queue: .* -> "poolkeeper redrive"/,
        /^failed rules: no enabled rule delivers: AWS Health Event -> Deploy/,
        /^failed schedule: .*disabled -> aws events enable-rule/,
        /^failed access entry: .* -> .*aws eks create-access-entry .*--kubernetes-groups poolkeeper/,
        /^failed rights: your own identity.* may not patch nodes, list services, list namespaces, create pods\/eviction, .* -> poolkeeper rbac/,
        /^failed hooks: .*general: the terminate hook .* -> Deploy again/,
        /^warning hooks: .*bare: no terminate hook .* -> List/,
        /^failed rivals: Node Termination Handler .*\/nth.* -> Uninstall/,
        /^warning rivals: Karpenter .*\/karpenter.* from the queue karpenter -> Take settings.interruptionQueue/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
  });

  test("checks the group's rights for an administrator, and finds hooks that nobody answers", async ({
    cluster,
    expect,
  }) => {
    const [machine] = await cluster.machines.group(1);
    await cluster.machines.hold(machine, 'launch', { hook: 'poolkeeper-prod-launch' });
    cluster.sandbox.controlPlane.webhook.clusters.set(cluster.name, 'system:masters');
    cluster.configure({ mode: 'observe' }, { name: 'deleted' }, { selector: { nobody: 'has-this' } });

    const { checks, troubles } = await examine(cluster, '--stage', 'prod');

    expect(checks.find(({ check }) => check === 'rights').detail).toBe('the group poolkeeper has all 6');
    expect(troubles).toContainEqual(expect.stringMatching(/^failed hooks: .*does not act here -> Set "mode: enforce"/));
    expect(troubles).toContainEqual(
      expect.stringMatching(/^failed endpoint: .*ResourceNotFound.* -> Check the cluster's name/),
    );
    expect(troubles).toContainEqual(expect.stringMatching(/^warning selector: it covers no cluster/));
    expect(troubles[0]).toContain('poolkeeper-prod-interruptions does not exist');
  });

  test('and init both notice a cluster that is private and takes no access entries', async ({ cluster, expect }) => {
    const described = {
      name: cluster.name,
      endpoint: cluster.kube.url,
      certificateAuthority: { data: btoa(cluster.kube.ca) },
    };
    const closed = {
      accessConfig: { authenticationMode: 'CONFIG_MAP' },
      resourcesVpcConfig: { endpointPublicAccess: false },
    };
    cluster.aws.inject(isAction('DescribeCluster'), {
      status: 200,
      body: JSON.stringify({ cluster: { ...described, ...closed } }),
    });

    const { troubles } = await examine(cluster);
    const { stdout } = await cluster.cli(['init', '--config', '-', '--cluster', cluster.name]);

    expect(troubles.join('\n')).toMatch(
      /warning endpoint: restricted.*deployment.vpc[\s\S]*warning access entry: .*aws-auth/,
    );
    expect(stdout).toMatch(/restricted[\s\S]*aws-auth.\n +accessEntry: false/);
  });

  test('begins with the credentials', async ({ cluster, expect }) => {
    const { code, stdout } = await cluster.cli(['doctor'], {
      env: { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined },
    });

    expect([code, stdout]).toEqual([1, expect.stringMatching(/failed +credentials.*\n +To mend: Set AWS_PROFILE/)]);
  });
});

test('init writes what it finds, in observe mode, and replaces a file only when told to', async ({
  cluster,
  expect,
}) => {
  await cluster.machines.group(0, { name: `${cluster.name}, [odd] #1` });
  await cluster.machines.group(0, { name: `eks-${cluster.name}`, tags: { 'eks:nodegroup-name': 'true' } });
  const before = readFileSync(cluster.configFile, 'utf8');

  expect(await cluster.cli(['init'])).toMatchObject({ code: 1, stderr: expect.stringContaining('--force') });
  expect(await cluster.cli(['init', '--force', '--cluster', 'nope'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no EKS cluster'),
  });
  expect(readFileSync(cluster.configFile, 'utf8')).toBe(before);
  expect((await cluster.cli(['init', '--force', '--cluster', cluster.name])).code).toBe(0);

  const text = readFileSync(cluster.configFile, 'utf8');
  const pools = [{ autoScalingGroup: `${cluster.name}, [odd] #1` }, { nodeGroup: 'true' }];
  expect(parseConfig(text, 'init').clusters).toMatchObject([{ name: cluster.name, mode: 'observe', pools }]);
  const uncommented = text.replace(/# (queues|terminateHooks|interruptions| {2}policies):/g, '$1:');
  expect(parseConfig(uncommented, 'init').clusters[0].provision.terminateHooks).toEqual([pools[0].autoScalingGroup]);
  const schema = JSON.parse(readFileSync(join(cluster.configFile, '..', /\$schema=(.*)/.exec(text)[1]), 'utf8'));
  expect(schema.properties.clusters.items.properties.interruptions.properties.policies.properties.spot.enum).toContain(
    'replace',
  );
});
