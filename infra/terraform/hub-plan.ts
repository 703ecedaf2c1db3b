import type { Config } from '../../lib/config/schema.ts';
import { listSettings } from '../../lib/config/settings.ts';
import { listDistinct, toCanonical } from '../../lib/primitives/collections.ts';
import { findRepeatedClusters, findSwallowedWarnings, refuse } from '../blueprint/checks.ts';
import { type Hub, planHubWithoutProvision } from '../blueprint/hub.ts';
import { planProvisioning } from '../blueprint/provision.ts';
import type { Statement } from '../blueprint/site.ts';
import type { Rule } from './blocks.ts';
import type { Provisioned } from './provision.ts';
import { PROVIDER_SITE, referToPrefix, STAGE } from './site.ts';
import { replaceInStrings, toPlaceholder } from './strings.ts';
import { hcl } from './values.ts';

const INTERRUPTION_QUEUE = toPlaceholder('local.interruption_queue_name');

const NAMES = {
  stage: STAGE,
  // The blueprint refuses a bare placeholder here, which could be an ARN.
  interruptionQueue: `name-${INTERRUPTION_QUEUE}`,
  workQueue: toPlaceholder('aws_sqs_queue.work.name'),
  deadLetterQueue: toPlaceholder('aws_sqs_queue.dead_letter.name'),
};

/** The hub with all that inputs can ask for, and what tells the parts that depend on them. */
export interface HubPlan extends Omit<Hub, 'provisioned'> {
  /** The controller's statements, and the ids of the timers, that only a VPC needs. */
  onlyInVpc: { statements: Statement[]; timers: string[] };
  /** A region that all the clusters are in, so that a hub there has no members. */
  onlyRegion: string | undefined;
  provisioned: Provisioned[];
}

/** Plans the blueprint for each case that changes its shape, so that none of its decisions is made again here. */
export function planHubModule(config: Config): HubPlan {
  refuse(findSwallowedWarnings(config, config.queues.interruption));
  const planWith = (vpc: Hub['vpc'], site = PROVIDER_SITE): Omit<Hub, 'provisioned'> =>
    planHubWithoutProvision({ ...config, deployment: { ...config.deployment, vpc } }, NAMES, site);
  const [outside, inside] = [planWith(undefined), planWith({ subnetIds: [], securityGroupIds: [] })];

  const { statements, ...controller } = inside.roles.controller;
  const always = new Set(outside.roles.controller.statements.map(toCanonical));
  const isAlways = (statement: Statement): boolean => always.has(toCanonical(statement));
  const [region, ...others] = listRegions(config);
  const there = region && others.length === 0 ? { ...PROVIDER_SITE, region } : undefined;
  const isAlone = there && findRepeatedClusters(config, there).length === 0 && !planWith(undefined, there).bus;
  const plan = {
    ...inside,
    roles: { ...inside.roles, controller: { ...controller, statements: statements.filter(isAlways) } },
    onlyInVpc: {
      statements: statements.filter((statement) => !isAlways(statement)),
      timers: inside.timers.map(({ id }) => id).filter((id) => !outside.timers.some((timer) => timer.id === id)),
    },
    onlyRegion: isAlone ? region : undefined,
    provisioned: planLocalProvision(config, inside.prefix),
  };
  return referToPrefix(replaceInStrings(plan, NAMES.interruptionQueue, INTERRUPTION_QUEUE), config);
}

/** Two entries can turn out to be one cluster, once the hub's account and region are known. */
export function requireDistinctClusters(config: Config): Rule[] {
  const roles = listDistinct(config.clusters.map(({ roleArn }) => roleArn));
  const accounts = [undefined, ...listDistinct(roles.map(PROVIDER_SITE.parseAccount))];
  const findProblems = (account = PROVIDER_SITE.account, region = PROVIDER_SITE.region): string[] =>
    findRepeatedClusters(config, { ...PROVIDER_SITE, account, region });
  return accounts.flatMap((account) =>
    [undefined, ...listRegions(config)].flatMap((region) => {
      const isElsewhere = [account && hcl`local.account_id != ${account}`, region && hcl`local.region != ${region}`];
      const [first, second] = isElsewhere.filter(Boolean);
      const covered = second ? [...findProblems(account), ...findProblems(undefined, region)] : [];
      return findProblems(account, region)
        .filter((problem) => !covered.includes(problem))
        .map((error_message) => ({ condition: second ? hcl`${first} || ${second}` : hcl`${first}`, error_message }));
    }),
  );
}

/** A cluster that names a region is the hub's to provision only if the hub is there. */
function planLocalProvision({ clusters }: Config, prefix: string): Provisioned[] {
  const controller = toPlaceholder('aws_iam_role.controller.arn');
  return clusters
    .filter(({ roleArn }) => !roleArn)
    .flatMap((cluster) =>
      planProvisioning([cluster], prefix, () => controller, PROVIDER_SITE).map((resource) => ({
        ...resource,
        onlyIn: cluster.region,
      })),
    );
}

function listRegions(config: Config): string[] {
  return listDistinct(listSettings(config).map(({ region }) => region));
}
