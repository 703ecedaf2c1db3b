import { findAccountId } from '../../lib/config/cluster-id.ts';
import type { ClusterSettings, Config } from '../../lib/config/schema.ts';
import { listSettings } from '../../lib/config/settings.ts';
import { listDistinct } from '../../lib/primitives/collections.ts';
import { InputError } from '../../lib/primitives/errors.ts';
import { findUnansweredHooks, refuse } from './checks.ts';
import { type MemberRole, planMemberRole } from './member-role.ts';
import { planMemberMonitoring } from './monitoring.ts';
import { deriveNames, nameControllerRole } from './names.ts';
import {
  capitalize,
  planQueue,
  type QueuePlan,
  type RolePlan,
  type RulePlan,
  toRuleArn,
  trustService,
} from './parts.ts';
import { type PlainResource, planProvisioning } from './provision.ts';
import { listAwsPatterns } from './rules.ts';
import { allow, buildArn, type Site } from './site.ts';

export interface MemberOptions {
  /** That of the hub's deployment. */
  stage?: string | undefined;
  hub: { account: string; region: string };
}

/** The stack for one more account or region, described once for all three tools. */
export interface Member {
  prefix: string;
  roles: MemberRole[];
  /** Absent in the hub's own account and region, whose events the hub gets directly. */
  forwarding: { busArn: string; role: RolePlan; rules: RulePlan[]; deadLetter: QueuePlan } | undefined;
  monitoring: PlainResource[];
  /** These need the roles to exist first. */
  provisioned: PlainResource[];
  warnings: string[];
}

/** The site's account and region have to be known, since they choose the clusters. */
export function planMember(config: Config, { stage, hub }: MemberOptions, site: Site): Member {
  checkPlace('The hub', hub);
  checkPlace('The member', site);
  const { prefix } = deriveNames(config, { stage }, site.isDeferred);
  refuse(findUnansweredHooks(config, site.isDeferred(prefix) ? undefined : prefix));
  const hubSite = { ...site, ...hub };
  const controller = buildArn(hubSite, 'iam', `role/${nameControllerRole(prefix, hub.region)}`);

  const place = <Settings extends ClusterSettings>(each: Settings): Settings => ({
    ...each,
    region: each.region ?? hub.region,
  });
  const isHere = (each: ClusterSettings): boolean =>
    (findAccountId(each) ?? hub.account) === site.account &&
    each.region === site.region &&
    (!!each.roleArn || site.region !== hub.region);
  const all = listSettings(config).map(place);
  if (!all.some(isHere)) {
    throw new InputError(
      `No cluster of the configuration needs a member stack in ${site.account}/${site.region}. Check their roleArn and region.`,
    );
  }

  const arns = listDistinct(all.filter(isHere).map(({ roleArn }) => roleArn));
  // A role is global, so two regions' stacks would both make it, and either could take it from the other.
  const shared = arns.filter((arn) => all.some((each) => each.roleArn === arn && !isHere(each)));
  refuse(shared.map((arn) => `${arn} is the role of clusters in several regions. Give each region a role of its own.`));
  const trusted = { hubAccount: hub.account, controller, operators: config.deployment.operatorRoleArns };
  const roles = arns.map((arn) => planMemberRole(arn, all, trusted, site));
  const atHub = site.account === hub.account && site.region === hub.region;
  const busArn = buildArn(hubSite, 'events', `event-bus/${prefix}`);
  const forwarding = atHub ? undefined : planForwarding(all.filter(isHere), prefix, busArn, site);
  const monitoring = forwarding && planMemberMonitoring(config, prefix, forwarding.deadLetter.name, site);
  return {
    prefix,
    roles,
    forwarding,
    monitoring: monitoring?.resources ?? [],
    provisioned: planProvisioning(
      config.clusters.map(place).filter(isHere),
      prefix,
      ({ roleArn }) => roleArn ?? controller,
      site,
    ),
    warnings: [...roles, monitoring].flatMap((part) => part?.warnings ?? []),
  };
}

function planForwarding(clusters: ClusterSettings[], prefix: string, busArn: string, site: Site): Member['forwarding'] {
  const rules = listAwsPatterns(clusters).map(({ name, pattern }) => ({
    id: `Forward${capitalize(name)}Rule`,
    // Terse, because the longest prefix leaves fourteen characters.
    name: `${prefix}-f-${name}`,
    arn: toRuleArn(`${prefix}-f-${name}`, site),
    pattern,
  }));
  return {
    busArn,
    rules,
    role: { trust: trustService('events.amazonaws.com'), statements: [allow(['events:PutEvents'], [busArn])] },
    deadLetter: planQueue(`${prefix}-undelivered`, 14, rules, site),
  };
}

function checkPlace(who: string, { account, region }: { account: string; region: string }): void {
  if (!/^\d{12}$/.test(account) || !/^[a-z]+(-[a-z]+)+-\d+$/.test(region)) {
    throw new InputError(
      `${who} needs an account of 12 digits and a region, known before deployment, not "${account}" and "${region}".`,
    );
  }
}
