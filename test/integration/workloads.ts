import type { Cluster } from '../sandbox/cluster.ts';

export const AT_ONCE = { down: { stabilization: '0s' } };

/** A Deployment whose pods never start, with a workload for it. */
export async function deployment(cluster: Cluster, name: string, replicas: number, settings = {}) {
  await cluster.workloads.create('Deployment', name, replicas, { spec: { schedulerName: 'none' } });
  const path = `/apis/apps/v1/namespaces/${cluster.name}/deployments/${name}`;
  const target = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: cluster.name, name };
  return {
    config: { name, target, max: 40, behavior: AT_ONCE, ...settings },
    replicas: async () => (await cluster.admin.get(path)).spec.replicas,
  };
}

/** A queue with that many messages, and the signal that asks for a replica for every two. */
export async function queue({ sandbox: { moto }, name }: Cluster, messages: number) {
  const QueueName = `${name}-jobs`;
  const { QueueUrl } = await moto.sqs.createQueue({ QueueName });
  const Entries = Array.from({ length: messages }, (_, index) => ({ Id: String(index), MessageBody: 'job' }));
  await moto.sqs.sendMessageBatch({ QueueUrl, Entries });
  return {
    signal: { queue: { name: QueueName, messagesPerReplica: 2 } },
    take: () => moto.sqs.receiveMessage({ QueueUrl, MaxNumberOfMessages: 10, VisibilityTimeout: 600 }),
    empty: () => moto.sqs.purgeQueue({ QueueUrl }),
  };
}

export async function alarm({ sandbox: { moto }, name }: Cluster, min: number) {
  const AlarmName = `${name}-busy`;
  const rule = { ComparisonOperator: 'GreaterThanThreshold', EvaluationPeriods: 1, Period: 60, Threshold: 1 } as const;
  await moto.cloudWatch.putMetricAlarm({ AlarmName, Namespace: 'Shop', MetricName: 'Load', Statistic: 'Sum', ...rule });
  return {
    name: AlarmName,
    signal: { alarm: { name: AlarmName, min } },
    set: (StateValue) => moto.cloudWatch.setAlarmState({ AlarmName, StateValue, StateReason: 'a test' }),
  };
}

export const hpasOf = ({ name }: Cluster, version = 'v2') =>
  `/apis/autoscaling/${version}/namespaces/${name}/horizontalpodautoscalers`;

/** An HPA that is not Poolkeeper's. Returns its path. */
export async function anothersHpa(cluster: Cluster, name: string, target: string, version = 'v2') {
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: target };
  await cluster.admin.create(hpasOf(cluster, version), {
    metadata: { name },
    spec: { scaleTargetRef, minReplicas: 2, maxReplicas: 8 },
  });
  return `${hpasOf(cluster, version)}/${name}`;
}
