import type { Config } from '../../lib/config/schema.ts';
import { listDistinct, toCanonical } from '../../lib/primitives/collections.ts';
import { findRepeatedClusters, findSwallowedWarnings, refuse } from '../blueprint/checks.ts';
import { type Hub, planHub } from '../blueprint/hub.ts';
import { planProvisioning } from '../blueprint/provision.ts';
import type { Statement } from '../blueprint/site.ts';
import { listAlarmRegions, listRegions } from './places.ts';
import type { Provisioned } from './provision.ts';
import { PROVIDER_SITE, referToPrefix, STAGE } from './site.ts';
import { replaceInStrings, toPlaceholder } from './strings.ts';

const INTERRUPTION_QUEUE = toPlaceholder('local.interruption_queue_name');

const NAMES = {
  stage: STAGE,
  // The blueprint refuses a bare placeholder here, which could be an ARN.
  interruptionQueue: `name-${INTERRUPTION_QUEUE}`,
  workQueue: toPlaceholder('aws_sqs_queue.work.name'),
  deadLetterQueue: toPlaceholder('aws_sqs_queue.dead_letter.name'),
};

/** The hub with all that inputs can ask for, and what tells the parts that depend on them. */
export interface HubPlan extends Hub {
  /** The controller's statements, and the ids of the timers, that only a VPC needs. */
  onlyInVpc: { statements: Statement[]; timers: string[] };
  /** A region that all the clusters are in, so that a hub there has no members. */
  onlyRegion: string | undefined;
  provisioned: Provisioned[];
}

/** Plans the blueprint for each case that changes its shape, so that none of its decisions is made again here. */
export function planHubModule(config: Config): HubPlan {
  refuse(findSwallowedWarnings(config, config.queues.interruption));
  const outside = planCase(config, { vpc: undefined });
  const inside = planCase(config, { vpc: { subnetIds: [], securityGroupIds: [] } });
  // Where the clusters' topics leave the hub one region, the blueprint can choose among them now.
  const [alarmRegion, ...otherRegions] = listAlarmRegions(config) ?? [];
  const { monitoring, warnings } =
    alarmRegion && otherRegions.length === 0 ? planCase(config, {}, alarmRegion) : inside;

  const { statements, ...controller } = inside.roles.controller;
  const always = new Set(outside.roles.controller.statements.map(toCanonical));
  const isAlways = (statement: Statement): boolean => always.has(toCanonical(statement));
  const plan = {
    ...inside,
    roles: { ...inside.roles, controller: { ...controller, statements: statements.filter(isAlways) } },
    onlyInVpc: {
      statements: statements.filter((statement) => !isAlways(statement)),
      timers: inside.timers.map(({ id }) => id).filter((id) => !outside.timers.some((timer) => timer.id === id)),
    },
    onlyRegion: findOnlyRegion(config),
    monitoring,
    warnings: listDistinct([...inside.warnings, ...warnings]),
    provisioned: planLocalProvision(config, inside.prefix),
  };
  return referToPrefix(replaceInStrings(plan, NAMES.interruptionQueue, INTERRUPTION_QUEUE), config);
}

function planCase(config: Config, change: Partial<Config['deployment']>, region = PROVIDER_SITE.region): Hub {
  const changed = { ...config, deployment: { ...config.deployment, ...change } };
  return planHub(changed, NAMES, { ...PROVIDER_SITE, region }, ({ roleArn }) => !roleArn);
}

function findOnlyRegion(config: Config): string | undefined {
  const [region, ...others] = listRegions(config);
  if (!region || others.length > 0 || findRepeatedClusters(config, { ...PROVIDER_SITE, region }).length > 0)
    return undefined;
  return planCase(config, { monitoring: false }, region).bus ? undefined : region;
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
