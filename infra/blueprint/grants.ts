import { regionOfWorkspace } from '../../lib/aws/clients.ts';
import type { Receiver } from '../../lib/config/notifications.ts';
import type { ClusterSettings, Signal } from '../../lib/config/schema.ts';
import { signalsOf } from '../../lib/config/settings.ts';
import type { SecretReference } from '../../lib/config/values.ts';
import { distinct, groupBy } from '../../lib/primitives/collections.ts';
import { allow, arnAt, type Site, type Statement } from './site.ts';

// The rights on things that the configuration names one by one.

interface Grant {
  actions: string[];
  resource: string;
}

/** What it takes to read the clusters' signals, each where its cluster is. */
export function signalStatements(clusters: ClusterSettings[], site: Site): Statement[] {
  return statementsFor(
    clusters.flatMap((cluster) =>
      signalsOf(cluster).flatMap((signal) => grantsFor(signal, { ...site, region: cluster.region ?? site.region })),
    ),
  );
}

export function notificationStatements(receivers: Receiver[], site: Site): Statement[] {
  const grantsOf = ({ slack, webhook, sns, eventBridge: bus }: Receiver): Grant[] => [
    ...distinct([slack, webhook?.address, webhook?.signingKey]).map((reference) => secretGrant(reference, site)),
    ...(sns ? [{ actions: ['sns:Publish'], resource: sns }] : []),
    ...(bus ? [{ actions: ['events:PutEvents'], resource: arnOf(bus, site, 'events', `event-bus/${bus}`) }] : []),
  ];
  return statementsFor(receivers.flatMap(grantsOf));
}

function statementsFor(grants: Grant[]): Statement[] {
  return [...groupBy(grants, ({ actions }) => actions.join())].map(([actions, alike]) =>
    allow(actions.split(','), distinct(alike.map(({ resource }) => resource))),
  );
}

function secretGrant({ secret, parameter = '' }: SecretReference, site: Site): Grant {
  // Secrets Manager ends an ARN with six characters of its own.
  return secret
    ? {
        actions: ['secretsmanager:GetSecretValue'],
        resource: arnOf(secret, site, 'secretsmanager', `secret:${secret}-??????`),
      }
    : {
        actions: ['ssm:GetParameter'],
        resource: arnOf(parameter, site, 'ssm', `parameter/${parameter.replace(/^\//, '')}`),
      };
}

function grantsFor({ queue, alarm, metric }: Signal, site: Site): Grant[] {
  if (queue)
    return [
      { actions: ['sqs:GetQueueAttributes', 'sqs:GetQueueUrl'], resource: arnOf(queue.name, site, 'sqs', queue.name) },
    ];
  // IAM cannot limit the first by resource, nor the second where it is to find composite alarms.
  if (metric?.cloudWatch) return [{ actions: ['cloudwatch:GetMetricStatistics'], resource: '*' }];
  if (alarm) return [{ actions: ['cloudwatch:DescribeAlarms'], resource: '*' }];
  const { url = '', bearerToken, sigv4 } = metric?.prometheus ?? {};
  if (bearerToken) return [secretGrant(bearerToken, site)];
  if (!sigv4) return [];
  const named = site.isDeferred(url) ? undefined : regionOfWorkspace(new URL(url));
  const region = sigv4 === true ? (named ?? site.region) : sigv4.region;
  const workspace = /\/workspaces\/(ws-[\w-]+)/.exec(url)?.[1] ?? '*';
  return [{ actions: ['aps:QueryMetrics'], resource: arnAt({ ...site, region }, 'aps', `workspace/${workspace}`) }];
}

function arnOf(nameOrArn: string, site: Site, service: string, resource: string): string {
  return nameOrArn.startsWith('arn:') ? nameOrArn : arnAt(site, service, resource);
}
