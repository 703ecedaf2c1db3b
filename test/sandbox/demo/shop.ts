// What gives cost, history and report something to show: groups that Poolkeeper does not scale, and a past.

import { HOUR, MINUTE, SECOND } from '../../../lib/primitives/time.ts';
import { INSTANCE_TYPES } from '../../bench/cost/instance-types.ts';
import { createGroup } from '../../bench/cost/pools.ts';
import { toQuantities } from '../../bench/cost/replica-sets.ts';
import { requesting, TEMPLATE } from '../../sandbox/pools.ts';
import type { Cluster } from '../cluster.ts';
import { Dice } from '../dice.ts';
import { Workloads } from '../kube/workloads.ts';

const ZONES = ['us-east-1a', 'us-east-1b', 'us-east-1c'];

const GROUPS = [
  { name: 'apps', type: 'm6i.2xlarge', size: 3, capacityType: 'on-demand', team: 'apps' },
  { name: 'apps-small', type: 'c6i.xlarge', size: 0, capacityType: 'on-demand', team: 'apps' },
  { name: 'batch', type: 'c6i.4xlarge', size: 1, capacityType: 'spot', team: 'batch' },
  { name: 'data', type: 'r6i.2xlarge', size: 1, capacityType: 'on-demand', team: 'data' },
] as const;

const PINNED = { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } };
const DEPLOYMENTS = [
  { namespace: 'shop', name: 'checkout', team: 'apps', replicas: 7, cpu: '1500m', memory: '3Gi' },
  { namespace: 'shop', name: 'catalog', team: 'apps', replicas: 11, cpu: '500m', memory: '1Gi' },
  { namespace: 'search', name: 'query', team: 'apps', replicas: 4, cpu: '2', memory: '7Gi' },
  { namespace: 'search', name: 'indexer', team: 'batch', replicas: 8, cpu: '4', memory: '6Gi' },
  { namespace: 'ledger', name: 'postgres', team: 'data', replicas: 1, cpu: '3', memory: '28Gi' },
  { namespace: 'ledger', name: 'export', team: 'data', replicas: 1, cpu: '500m', memory: '2Gi', metadata: PINNED },
  { namespace: 'shop', name: 'sessions', team: 'data', replicas: 1, cpu: '1', memory: '12Gi' },
];

/** Their nodes are tainted, so that no other pod of the playground goes there. */
export async function addShop(cluster: Cluster) {
  const { admin, machines, kube } = cluster;
  kube.listsAllNamespaces = true;
  for (const { name, allocatable, maxPods } of INSTANCE_TYPES)
    machines.sizes.set(name, { ...toQuantities(allocatable), pods: String(maxPods) });
  for (const { name, type, size, capacityType, team } of GROUPS) {
    const node = { labels: { team }, taints: [{ key: 'team', value: team, effect: 'NoSchedule' }] };
    const tags = { [`${TEMPLATE}/label/team`]: team, [`${TEMPLATE}/taint/team`]: `${team}:NoSchedule` };
    const { group } = await createGroup(
      cluster,
      { zones: ZONES, capacityType },
      { name, type, node, tags, input: { MaxSize: 20 } },
    );
    for (const zone of size > 0 ? ZONES : []) await machines.launch(group, zone, size);
  }
  for (const { namespace, name, team, replicas, metadata, ...requests } of DEPLOYMENTS) {
    await admin.applyRbac([{ kind: 'Namespace', metadata: { name: namespace } }]);
    const spec = { nodeSelector: { team }, tolerations: [{ key: 'team', value: team }] };
    await new Workloads(admin, namespace).controller('Deployment', name, replicas, {
      metadata,
      ...requesting(requests, spec),
    });
  }
  await new Workloads(admin, 'ledger').budget('postgres', { maxUnavailable: 0 });
}

/** A made-up week in the logs, in which the pool `general` grows each morning, shrinks each night and loses some nodes to EC2. */
export function addPastWeek({ aws, name: cluster }: Cluster) {
  const [dice, lines] = [new Dice('week'), []];
  const pool = { cluster, pool: 'general' };
  const drain = (time: number, reason: string, end: object) => {
    const serial = lines.length;
    const about = {
      ...pool,
      reason,
      node: `ip-10-0-${serial >> 8}-${serial % 256}.ec2.internal`,
      instanceId: `i-${serial.toString(16).padStart(17, '0')}`,
    };
    const [first, second] = [1, 2].map((count) => ({
      ...about,
      action: 'evict',
      target: `demo/web-5f494f4996-${serial}x${count}`,
    }));
    const steps = [
      { ...about, action: 'cordon' },
      first,
      {
        ...second,
        status: 'blocked',
        reason: 'pod-blocked',
        detail: 'The disruption budget web needs 5 healthy pods and has 5 currently',
      },
      second,
      { ...about, action: 'drained' },
      { ...about, ...end },
    ];
    lines.push(...steps.map((step, index) => ({ time: time + 7 * index * SECOND, ...step })));
  };
  const target = `${cluster}-general`;
  for (let [hoursAgo, size] = [7 * 24 - 1, 2]; hoursAgo > 0; hoursAgo -= 1) {
    const time = Date.now() - hoursAgo * HOUR - dice.below(30) * MINUTE;
    const hour = new Date(time).getUTCHours();
    const wanted = hoursAgo > 5 && hour >= 7 && hour < 19 ? Math.min(6, size + dice.below(2)) : Math.max(2, size - 1);
    if (wanted > size)
      lines.push({ time, ...pool, action: 'grow', reason: 'pods-pending', target, size: { from: size, to: wanted } });
    else if (wanted < size)
      drain(time, 'scale-down', { action: 'remove', target, before: { size }, after: { size: wanted } });
    else if (hoursAgo === 9 || dice.chance(0.05)) drain(time, 'spot-interruption', { action: 'terminate' });
    size = wanted;
  }
  aws.logs.backdate(lines);
}
