import { parseWorkspaceRegion } from '../../lib/aws/clients.ts';
import type { SecretReference } from '../../lib/config/aws-values.ts';
import { withAllJobs } from '../../lib/config/jobs.ts';
import type { Receiver } from '../../lib/config/notifications.ts';
import type { ClusterSettings, Signal } from '../../lib/config/schema.ts';
import { listSignals } from '../../lib/config/settings.ts';
import { groupBy, listDistinct } from '../../lib/primitives/collections.ts';
import { allow, buildArn, type Site, type Statement } from './site.ts';

// The rights on things that the configuration names one by one.

interface Grant {
  actions: string[];
  resource: string;
}

/** IAM cannot limit it by metric. */
const READ_HISTORY: Grant = { actions: ['cloudwatch:GetMetricData'], resource: '*' };

/** What it takes to read back the requests that the functions publish, which are where the functions are. */
export function allowOwnMetrics(clusters: ClusterSettings[]): Statement[] {
  const isForecast = clusters
    .map(withAllJobs)
    .flatMap(listSignals)
    .some(({ reserved }) => reserved?.forecast);
  return toStatements(isForecast ? [READ_HISTORY] : []);
}

/** What it takes to read the clusters' signals, each where its cluster is. */
export function allowSignals(clusters: ClusterSettings[], site: Site): Statement[] {
  return toStatements(
    clusters.flatMap((cluster) =>
      listSignals(cluster).flatMap((signal) =>
        listSignalGrants(signal, { ...site, region: cluster.region ?? site.region }),
      ),
    ),
  );
}

export function allowNotifications(receivers: Receiver[], site: Site): Statement[] {
  const listGrants = ({ slack, webhook, sns }: Receiver): Grant[] => [
    ...listDistinct([slack, webhook?.address, webhook?.signingKey]).map((reference) => grantSecret(reference, site)),
    ...(sns ? [{ actions: ['sns:Publish'], resource: sns }] : []),
  ];
  const buses = listDistinct(receivers.map(({ eventBridge }) => eventBridge)).map((bus) =>
    toArn(bus, site, 'events', `event-bus/${bus}`),
  );
  return [
    ...toStatements(receivers.flatMap(listGrants)),
    ...(buses.length > 0 ? [allowEvents(buses, ['poolkeeper'])] : []),
  ];
}

/** One call holds many events, so the key is a list. "All of them" is true of a call without the key, too. */
export function allowEvents(buses: string[], sources: string[]): Statement {
  return allow(['events:PutEvents'], buses, {
    'ForAllValues:StringEquals': { 'events:source': sources },
    Null: { 'events:source': 'false' },
  });
}

function toStatements(grants: Grant[]): Statement[] {
  return [...groupBy(grants, ({ actions }) => actions.join())].map(([actions, alike]) =>
    allow(actions.split(','), listDistinct(alike.map(({ resource }) => resource))),
  );
}

function grantSecret({ secret, parameter = '' }: SecretReference, site: Site): Grant {
  // Secrets Manager ends an ARN with six characters of its own.
  return secret
    ? {
        actions: ['secretsmanager:GetSecretValue'],
        resource: toArn(secret, site, 'secretsmanager', `secret:${secret}-??????`),
      }
    : {
        actions: ['ssm:GetParameter'],
        resource: toArn(parameter, site, 'ssm', `parameter/${parameter.replace(/^\//, '')}`),
      };
}

function listSignalGrants({ queue, alarm, metric }: Signal, site: Site): Grant[] {
  if (queue)
    return [
      { actions: ['sqs:GetQueueAttributes', 'sqs:GetQueueUrl'], resource: toArn(queue.name, site, 'sqs', queue.name) },
      ...(queue.forecast ? [READ_HISTORY] : []),
    ];
  // IAM cannot limit the first by resource, nor the second where it is to find composite alarms.
  if (metric?.cloudWatch)
    return [{ actions: ['cloudwatch:GetMetricStatistics'], resource: '*' }, ...(metric.forecast ? [READ_HISTORY] : [])];
  if (alarm) return [{ actions: ['cloudwatch:DescribeAlarms'], resource: '*' }];
  const { url = '', bearerToken, sigv4 } = metric?.prometheus ?? {};
  if (bearerToken) return [grantSecret(bearerToken, site)];
  if (!sigv4) return [];
  const named = site.isDeferred(url) ? undefined : parseWorkspaceRegion(new URL(url));
  const region = sigv4 === true ? (named ?? site.region) : sigv4.region;
  const workspace = /\/workspaces\/(ws-[\w-]+)/.exec(url)?.[1] ?? '*';
  return [{ actions: ['aps:QueryMetrics'], resource: buildArn({ ...site, region }, 'aps', `workspace/${workspace}`) }];
}

function toArn(nameOrArn: string, site: Site, service: string, resource: string): string {
  return nameOrArn.startsWith('arn:') ? nameOrArn : buildArn(site, service, resource);
}
