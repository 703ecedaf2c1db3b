import { controllerRoleName } from '../../../infra/blueprint/names.ts';
import { arnAt } from '../../../infra/blueprint/site.ts';
import { KUBERNETES_GROUP } from '../../../infra/rbac.ts';
import { accessEntryGroups, busPolicy, type ClusterAccess, clusterAccess, rulesTargeting } from '../../aws/inspect.ts';
import { accountOf } from '../../config/cluster-id.ts';
import { rolls } from '../../config/features.ts';
import { signalsOf, sizesPools } from '../../config/settings.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import { serverVersion } from '../../kube/inspect.ts';
import { type Check, examine, type Finding, failed, ok, type Patient, warning } from './check.ts';
import { interruptionQueueArn, judgeRules } from './delivery.ts';
import { judgeHooks } from './hooks.ts';
import { judgePools } from './pools.ts';
import { judgeRights } from './rights.ts';
import { judgeRivals } from './rivals.ts';
import { judgeSignals } from './signals.ts';
import { judgeState } from './state.ts';

export async function examineCluster(patient: Patient, cluster: Cluster): Promise<Check[]> {
  const { id, roleArn, region = patient.place.region } = cluster.config;
  const mayAssume = roleArn ? ` Your role has to be in deployment.operatorRoleArns to assume ${roleArn}.` : '';
  const access = clusterAccess(cluster.aws, cluster.config.name);
  const endpoint = await examine(
    id,
    'endpoint',
    async () => judgeEndpoint(patient, await access),
    `Check the cluster's name and region, and your right to call eks:DescribeCluster.${mayAssume}`,
  );
  if (endpoint.some(({ status }) => status === 'failed')) return endpoint;

  const isMember =
    region !== patient.place.region || (accountOf(cluster.config) ?? patient.place.account) !== patient.place.account;
  const reach = await examine(
    id,
    'reach',
    async () => ok(`Kubernetes ${await serverVersion(cluster.kube)}`),
    'Run this from a network that reaches the endpoint, as an identity that has an access entry.',
  );
  const reached = reach.every(({ status }) => status === 'ok');
  const checks = await Promise.all([
    examine(id, 'access entry', async () => judgeAccessEntry(patient, cluster, await access)),
    reached ? examine(id, 'rights', () => judgeRights(patient, cluster)) : [],
    reached ? examine(id, 'state', () => judgeState(cluster)) : [],
    examine(id, 'hooks', () => judgeHooks(patient, cluster)),
    reached ? examine(id, 'rivals', () => judgeRivals(cluster)) : [],
    reached && (sizesPools(cluster.config) || rolls(cluster.config))
      ? examine(id, 'pools', () => judgePools(cluster))
      : [],
    reached && (cluster.config.workloads.length > 0 || signalsOf(cluster.config).length > 0)
      ? examine(id, 'signals', () => judgeSignals(cluster))
      : [],
    isMember ? examine(id, 'forwarding', () => judgeForwarding(patient, cluster)) : [],
  ]);
  return [...endpoint, ...reach, ...checks.flat()];
}

function judgeEndpoint({ config }: Patient, { isOpenToLambda }: ClusterAccess): Finding {
  if (isOpenToLambda) return ok('public');
  if (config.deployment.vpc) return ok('restricted, and the functions are in a VPC');
  return warning(
    'restricted, so only a function in a VPC reaches it',
    "Set deployment.vpc, or the construct's vpc, unless that is done.",
  );
}

async function judgeAccessEntry(
  { names, place }: Patient,
  { aws, config }: Cluster,
  { usesAccessEntries }: ClusterAccess,
): Promise<Finding> {
  const role = config.roleArn ?? arnAt(place, 'iam', `role/${controllerRoleName(names.prefix, place.region)}`);
  if (!usesAccessEntries) {
    return warning(
      'the cluster uses only aws-auth, which was not checked',
      `Map ${role} to the group ${KUBERNETES_GROUP} there.`,
    );
  }
  const groups = await accessEntryGroups(aws, config.name, role);
  if (groups?.includes(KUBERNETES_GROUP)) return ok(role);
  const command = (verb: string): string =>
    `in account ${role.split(':')[4]}: aws eks ${verb}-access-entry --region ${config.region ?? place.region} --cluster-name ${config.name} --principal-arn ${role} --kubernetes-groups ${[...(groups ?? []), KUBERNETES_GROUP].join(' ')}`;
  return groups
    ? failed(`that of ${role} lacks the group ${KUBERNETES_GROUP}`, `Run ${command('update')}`)
    : failed(`${role} has none`, `Deploy with provision.accessEntry, or run ${command('create')}`);
}

async function judgeForwarding(patient: Patient, { aws, config }: Cluster): Promise<Finding[]> {
  const bus = patient.names.prefix;
  const outward = judgeRules(
    await rulesTargeting(aws, arnAt(patient.place, 'events', `event-bus/${bus}`)),
    "Deploy the member stack in this cluster's account and region.",
  );
  if (outward.status !== 'ok') return [outward];
  const account = accountOf(config) ?? patient.place.account;
  if (account !== patient.place.account && !(await busPolicy(patient.aws, bus)).includes(account)) {
    return [failed(`the bus ${bus} does not admit the account ${account}`, 'Deploy the hub again.')];
  }
  return [
    judgeRules(
      await rulesTargeting(patient.aws, interruptionQueueArn(patient), bus),
      `Deploy the hub again, or add rules from the bus ${bus} to the adopted queue.`,
    ),
  ];
}
