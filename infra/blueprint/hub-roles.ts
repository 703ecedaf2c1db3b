import type { Config } from '../../lib/config/schema.ts';
import { listSettings } from '../../lib/config/settings.ts';
import { FUNCTION_NAMES, FUNCTIONS, type FunctionSettings } from './functions.ts';
import { allowNotifications, allowOwnMetrics } from './grants.ts';
import { isArn, type Names, nameControllerRole, nameFunction, nameLogGroup } from './names.ts';
import { type RolePlan, trustService } from './parts.ts';
import { listClusterPermissions } from './permissions.ts';
import { allow, buildArn, deny, type Site, type Statement } from './site.ts';
import { listObservers } from './writes.ts';

const NETWORK_READS = ['ec2:DescribeNetworkInterfaces', 'ec2:DescribeSubnets'];
const NETWORK_WRITES = [
  'ec2:AssignPrivateIpAddresses',
  'ec2:CreateNetworkInterface',
  'ec2:DeleteNetworkInterface',
  'ec2:UnassignPrivateIpAddresses',
];

/** Lambda insists on these, for every resource, to put a function in a VPC. Only the code's calls name a function. */
const NETWORKING: Statement[] = [
  allow([...NETWORK_READS, ...NETWORK_WRITES], ['*']),
  deny(NETWORK_WRITES, ['*'], { Null: { 'lambda:SourceFunctionArn': 'false' } }),
];

export type HubRoles = Record<FunctionSettings['role'], RolePlan>;

/** The roles that the functions run as. */
export function planHubRoles(config: Config, names: Names, site: Site): { roles: HubRoles; warnings: string[] } {
  const toQueueArns = (...queues: string[]): string[] =>
    queues.map((queue) => (isArn(queue) ? queue : buildArn(site, 'sqs', queue)));
  const allowLogging = (role: FunctionSettings['role']): Statement =>
    allow(
      ['logs:CreateLogStream', 'logs:PutLogEvents'],
      FUNCTION_NAMES.filter((name) => FUNCTIONS[name].role === role).map((name) =>
        buildArn(site, 'logs', `log-group:${nameLogGroup(nameFunction(names.prefix, name))}:*`),
      ),
    );
  const own = [
    allowLogging('controller'),
    allow(
      ['sqs:ChangeMessageVisibility', 'sqs:DeleteMessage', 'sqs:GetQueueAttributes', 'sqs:ReceiveMessage'],
      toQueueArns(names.interruptionQueue, names.workQueue),
    ),
    allow(['sqs:SendMessage'], toQueueArns(names.workQueue, names.deadLetterQueue)),
    ...allowNotifications(config.notifications, site),
    ...allowOwnMetrics(listSettings(config)),
    ...(config.deployment.vpc ? NETWORKING : []),
  ];
  const clusters = listSettings(config);
  const { warnings, ...policies } = listClusterPermissions(
    {
      own,
      further: allowNotifications(
        clusters.flatMap(({ notifications = [] }) => notifications),
        site,
      ),
      direct: clusters.filter(({ roleArn }) => !roleArn),
      delegated: clusters.filter(({ roleArn }) => roleArn),
      observers: listObservers(clusters, site, site.account),
    },
    site,
  );
  const trust = trustService('lambda.amazonaws.com');
  const scheduling = [allowLogging('scheduler'), allow(['sqs:SendMessage'], toQueueArns(names.workQueue))];
  return {
    roles: {
      controller: { name: nameControllerRole(names.prefix, site.region), trust, ...policies },
      scheduler: { trust, statements: scheduling },
    },
    warnings,
  };
}
