import { nameControllerRole } from '../../../infra/blueprint/names.ts';
import { buildArn } from '../../../infra/blueprint/site.ts';
import { KUBERNETES_GROUP } from '../../../infra/rbac.ts';
import {
  type ClusterAccess,
  listRulesTargeting,
  readAccessEntryGroups,
  readBusPolicy,
  readClusterAccess,
} from '../../aws/inspect.ts';
import { findAccountId } from '../../config/cluster-id.ts';
import { rolls } from '../../config/features.ts';
import { withAllJobs } from '../../config/jobs.ts';
import { listSignals, selectsGroups, sizesPools } from '../../config/settings.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import { readServerVersion } from '../../kube/inspect.ts';
import { parseArnAccount } from '../../primitives/arn.ts';
import { type Check, type Deployment, examine, type Finding, fail, pass, warn } from './check.ts';
import { judgeRules, toInterruptionQueueArn } from './delivery.ts';
import { judgeStatusChecks, judgeZonalShifts } from './health.ts';
import { judgeHooks } from './hooks.ts';
import { judgePools } from './pools.ts';
import { judgeRights } from './rights.ts';
import { judgeRivals } from './rivals.ts';
import { examineScaling } from './scaling.ts';
import { judgeSignals } from './signals.ts';
import { judgeState } from './state.ts';

export async function examineCluster(deployment: Deployment, cluster: Cluster): Promise<Check[]> {
  const { id, roleArn, region = deployment.place.region } = cluster.config;
  const mayAssume = roleArn ? ` Your role has to be in deployment.operatorRoleArns to assume ${roleArn}.` : '';
  const access = readClusterAccess(cluster.aws, cluster.config.name);
  const endpoint = await examine(
    id,
    'endpoint',
    async () => judgeEndpoint(deployment, await access),
    `Check the cluster's name and region, and your right to call eks:DescribeCluster.${mayAssume}`,
  );
  if (endpoint.some(({ status }) => status === 'failed')) return endpoint;

  const isMember =
    region !== deployment.place.region ||
    (findAccountId(cluster.config) ?? deployment.place.account) !== deployment.place.account;
  const reach = await examine(
    id,
    'reach',
    async () => pass(`Kubernetes ${await readServerVersion(cluster.kube)}`),
    'Run this from a network that reaches the endpoint, as an identity that has an access entry.',
  );
  const reached = reach.every(({ status }) => status === 'ok');
  const reading = { ...cluster, config: withAllJobs(cluster.config) };
  const checks = await Promise.all([
    examine(id, 'access entry', async () => judgeAccessEntry(deployment, cluster, await access)),
    reached ? examine(id, 'rights', () => judgeRights(deployment, cluster)) : [],
    reached ? examine(id, 'state', () => judgeState(cluster)) : [],
    examine(id, 'hooks', () => judgeHooks(deployment, cluster)),
    reached ? examine(id, 'rivals', () => judgeRivals(deployment, cluster)) : [],
    reached && (sizesPools(reading.config) || rolls(reading.config) || reading.config.pools.some(selectsGroups))
      ? examine(id, 'pools', () => judgePools(reading))
      : [],
    reached && reading.config.scaling.enabled ? examineScaling(reading) : [],
    reached && (reading.config.workloads.length > 0 || listSignals(reading.config).length > 0)
      ? examine(id, 'signals', () => judgeSignals(reading))
      : [],
    reached ? examine(id, 'status checks', () => judgeStatusChecks(reading)) : [],
    examine(id, 'zonal shift', () => judgeZonalShifts(reading)),
    isMember ? examine(id, 'forwarding', () => judgeForwarding(deployment, cluster)) : [],
  ]);
  return [...endpoint, ...reach, ...checks.flat()];
}

function judgeEndpoint({ config }: Deployment, { isOpenToLambda }: ClusterAccess): Finding {
  if (isOpenToLambda) return pass('public');
  if (config.deployment.vpc) return pass('restricted, and the functions are in a VPC');
  return warn(
    'restricted, so only a function in a VPC reaches it',
    "Set deployment.vpc, or the construct's vpc, unless that is done.",
  );
}

async function judgeAccessEntry(
  { names, place }: Deployment,
  { aws, config }: Cluster,
  { usesAccessEntries }: ClusterAccess,
): Promise<Finding> {
  const role = config.roleArn ?? buildArn(place, 'iam', `role/${nameControllerRole(names.prefix, place.region)}`);
  if (!usesAccessEntries) {
    return warn(
      'the cluster uses only aws-auth, which was not checked',
      `Map ${role} to the group ${KUBERNETES_GROUP} there.`,
    );
  }
  const groups = await readAccessEntryGroups(aws, config.name, role);
  if (groups?.includes(KUBERNETES_GROUP)) return pass(role);
  const buildCommand = (verb: string): string =>
    `in account ${parseArnAccount(role)}: aws eks ${verb}-access-entry --region ${config.region ?? place.region} --cluster-name ${config.name} --principal-arn ${role} --kubernetes-groups ${[...(groups ?? []), KUBERNETES_GROUP].join(' ')}`;
  return groups
    ? fail(`that of ${role} lacks the group ${KUBERNETES_GROUP}`, `Run ${buildCommand('update')}`)
    : fail(`${role} has none`, `Deploy with provision.accessEntry, or run ${buildCommand('create')}`);
}

async function judgeForwarding(deployment: Deployment, { aws, config }: Cluster): Promise<Finding[]> {
  const bus = deployment.names.prefix;
  const outward = judgeRules(
    await listRulesTargeting(aws, buildArn(deployment.place, 'events', `event-bus/${bus}`)),
    "Deploy the member stack in this cluster's account and region.",
  );
  if (outward.status !== 'ok') return [outward];
  const account = findAccountId(config) ?? deployment.place.account;
  if (account !== deployment.place.account && !(await readBusPolicy(deployment.aws, bus)).includes(account)) {
    return [fail(`the bus ${bus} does not admit the account ${account}`, 'Deploy the hub again.')];
  }
  return [
    judgeRules(
      await listRulesTargeting(deployment.aws, toInterruptionQueueArn(deployment), bus),
      `Deploy the hub again, or add rules from the bus ${bus} to the adopted queue.`,
    ),
  ];
}
