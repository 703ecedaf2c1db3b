import { setTimeout as sleep } from 'node:timers/promises';
import { toChunks } from '../../lib/primitives/collections.ts';
import { queryAnswer } from '../sandbox/aws/launches.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Sandbox } from '../sandbox/sandbox.ts';
import { instancesAnswer, members, xml } from './api-objects.ts';
import { peakMegabytes } from './figures.ts';

const LATENCY = 150;
const GROWING = 10;

/** Empty managed node groups with a launch template each, answered from memory and behind the rate limits. */
function serve({ aws, name: cluster }: Cluster, names: string[]) {
  const tagsOf = (name: string) => Object.entries({ 'eks:cluster-name': cluster, 'eks:nodegroup-name': name });
  const groupOf = (name: string) => ({
    AutoScalingGroupName: name,
    DesiredCapacity: 0,
    MaxSize: 10,
    LaunchTemplate: xml({ LaunchTemplateId: `lt-${name}`, Version: '1' }),
    AvailabilityZones: xml({ member: 'us-east-1a' }),
    Tags: members(tagsOf(name).map(([Key, Value]) => ({ Key, Value }))),
  });
  const versionOf = (name: string) =>
    xml({
      item: xml({
        launchTemplateId: `lt-${name}`,
        versionNumber: 1,
        launchTemplateData: xml({ instanceType: 'm5.large' }),
      }),
    });
  const page = (input, size: number) => {
    const [index, pages] = [Number(input.NextToken ?? 0), toChunks(names, size)];
    return { some: pages[index], token: index + 1 < pages.length ? index + 1 : '' };
  };
  const answers = {
    DescribeAutoScalingGroups: (input) => {
      const named = input['AutoScalingGroupNames.member.1'];
      const { some, token } = named ? { some: [named], token: '' } : page(input, 100);
      return queryAnswer(
        'DescribeAutoScalingGroups',
        xml({ AutoScalingGroups: members(some.map(groupOf)), NextToken: token }),
      );
    },
    DescribeLaunchTemplateVersions: (input) => {
      const { some, token } = input.LaunchTemplateId
        ? { some: [input.LaunchTemplateId.slice(3)], token: '' }
        : page(input, 200);
      const fields = xml({ launchTemplateVersionSet: some.map(versionOf).join(''), nextToken: token });
      return { status: 200, body: xml({ DescribeLaunchTemplateVersionsResponse: fields }) };
    },
    DescribeNodegroup: ({ nodeGroup: name }) => {
      const nodegroup = {
        status: 'ACTIVE',
        amiType: 'AL2023_x86_64_STANDARD',
        resources: { autoScalingGroups: [{ name }] },
      };
      return { status: 200, body: JSON.stringify({ nodegroup }) };
    },
    DescribeInstances: () => instancesAnswer([]),
    LaunchInstances: ({ AutoScalingGroupName: name }) => {
      const launched = { InstanceType: 'm5.large', InstanceIds: xml({ member: `i-${name}` }) };
      return queryAnswer('LaunchInstances', xml({ Instances: members([launched]) }));
    },
    SetDesiredCapacity: () => queryAnswer('SetDesiredCapacity'),
  };
  aws.inject(
    () => true,
    async (call) => {
      await sleep(LATENCY);
      return answers[call.action]?.(call.input);
    },
  );
}

/** A cold pass and a warm one by the built function. Fails if one is cut short, or leaves a pool below its minimum. */
export async function measureManyPools() {
  const sandbox = await Sandbox.start();
  try {
    const rows = [];
    for (const count of [30, 300, 500]) {
      const cluster = await sandbox.cluster();
      const names = Array.from({ length: count }, (_, index) => `pool-${index}`);
      serve(cluster, names);
      // IAM goes by the tags that moto knows.
      for (const name of names.slice(-GROWING))
        await cluster.machines.group(0, { name, tags: { 'eks:cluster-name': cluster.name } });
      const pools = names.map((name, index) => ({ name, nodeGroup: name, min: index >= count - GROWING ? 1 : 0 }));
      const deployment = await cluster
        .configure({ scaling: true, pools })
        .deploy({ pollers: { interruption: 0, work: 0 } });
      for (const pass of ['cold', 'warm']) {
        cluster.aws.rateLimits.skip(60_000);
        cluster.aws.calls.length = 0;
        await deployment.send(
          { version: 1, type: 'pass', cluster: cluster.name, time: new Date() },
          deployment.queues.work,
        );
        const start = performance.now();
        await deployment.pollers.work.pollOnce();
        const ms = Math.round(performance.now() - start);
        const [trouble] = [...deployment.logs({ status: 'failed' }), ...deployment.logs({ status: 'blocked' })];
        if (trouble || cluster.aws.callsTo('LaunchInstances').length < GROWING)
          throw new Error(`The pass over ${count} pools did not finish: ${JSON.stringify(trouble)}`);
        const [pid] = deployment.functions.reconcile.pids;
        rows.push({ pools: count, pass, ms, 'AWS calls': cluster.aws.calls.length, 'peak MB': peakMegabytes(pid) });
        await sandbox.moto.sqs.purgeQueue({ QueueUrl: deployment.queues.work.url });
      }
      await cluster.stop();
    }
    console.log(`A pass over managed node groups, at ${LATENCY} ms a call`);
    console.table(rows);
  } finally {
    await sandbox.stop();
  }
}
