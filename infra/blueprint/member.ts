import { accountOf } from '../../lib/config/cluster-id.ts';
import type { ClusterSettings, Config } from '../../lib/config/schema.ts';
import { allSettings } from '../../lib/config/settings.ts';
import { distinct } from '../../lib/primitives/collections.ts';
import { InputError } from '../../lib/primitives/errors.ts';
import { refuse, unansweredHooks } from './checks.ts';
import { controllerRoleName, namesOf } from './names.ts';
import {
  capitalized,
  type QueuePlan,
  queuePlan,
  type RolePlan,
  type RulePlan,
  ruleArn,
  trustService,
} from './parts.ts';
import { clusterPermissions } from './permissions.ts';
import { type PlainResource, provisioned } from './provision.ts';
import { awsPatterns } from './rules.ts';
import { allow, arnAt, type Site } from './site.ts';

/** What `poolkeeper doctor` reads through a member's role, beyond what the functions do. */
const DOCTOR_READS = ['eks:DescribeAccessEntry', 'events:DescribeRule', 'events:ListRuleNamesByTarget'];

export interface MemberOptions {
  /** That of the hub's deployment. */
  stage?: string | undefined;
  hub: { account: string; region: string };
}

/** The stack for one more account or region, described once for serverless.yml and for CDK. */
export interface Member {
  prefix: string;
  roles: (RolePlan & { id: string })[];
  /** Absent in the hub's own account and region, whose events the hub gets directly. */
  forwarding: { busArn: string; role: RolePlan; rules: RulePlan[]; deadLetter: QueuePlan } | undefined;
  /** These need the roles to exist first. */
  provisioned: PlainResource[];
  warnings: string[];
}

/** The site's account and region have to be known, since they choose the clusters. */
export function planMember(config: Config, { stage, hub }: MemberOptions, site: Site): Member {
  checkPlace('The hub', hub);
  checkPlace('The member', site);
  const { prefix } = namesOf(config, { stage });
  refuse(unansweredHooks(config, prefix));
  const hubSite = { ...site, ...hub };
  const controller = arnAt(hubSite, 'iam', `role/${controllerRoleName(prefix, hub.region)}`);

  const placed = <Settings extends ClusterSettings>(each: Settings): Settings => ({
    ...each,
    region: each.region ?? hub.region,
  });
  const isHere = (each: ClusterSettings): boolean =>
    (accountOf(each) ?? hub.account) === site.account &&
    each.region === site.region &&
    (!!each.roleArn || site.region !== hub.region);
  const all = allSettings(config).map(placed);
  if (!all.some(isHere)) {
    throw new InputError(
      `No cluster of the configuration needs a member stack in ${site.account}/${site.region}. Check their roleArn and region.`,
    );
  }

  const arns = distinct(all.filter(isHere).map(({ roleArn }) => roleArn));
  // A role is global, so two regions' stacks would both make it, and either could take it from the other.
  const shared = arns.filter((arn) => all.some((each) => each.roleArn === arn && !isHere(each)));
  refuse(shared.map((arn) => `${arn} is the role of clusters in several regions. Give each region a role of its own.`));
  const ownRoles = arns.map((arn) => ({
    arn,
    ...clusterPermissions(
      all.filter(({ roleArn }) => roleArn === arn),
      [],
      site,
    ),
  }));
  const { operatorRoleArns } = config.deployment;
  const trusted = [controller, ...operatorRoleArns];
  const trustedAccounts = distinct([hub.account, ...operatorRoleArns.map(site.accountIn)]);
  const roles = ownRoles.map(({ arn, statements, managed }) => {
    const name = arn.slice(arn.lastIndexOf('/') + 1);
    return {
      id: `MemberRole${name.replace(/[^A-Za-z0-9]/g, '')}`,
      name,
      managed,
      path: arn.slice(arn.indexOf('/'), -name.length),
      // By condition and not as the principal, so that the hub's role may be made later, or made again.
      trust: {
        Effect: 'Allow' as const,
        Action: ['sts:AssumeRole'],
        Principal: {
          AWS: trustedAccounts.map((account) => arnAt({ ...site, account }, 'iam', 'root')),
        },
        Condition: { ArnEquals: { 'aws:PrincipalArn': trusted } },
      },
      statements: operatorRoleArns.length > 0 ? [...statements, allow(DOCTOR_READS, ['*'])] : statements,
    };
  });
  const atHub = site.account === hub.account && site.region === hub.region;
  return {
    prefix,
    roles,
    forwarding: atHub
      ? undefined
      : forwarding(all.filter(isHere), prefix, arnAt(hubSite, 'events', `event-bus/${prefix}`), site),
    provisioned: provisioned(
      config.clusters.map(placed).filter(isHere),
      prefix,
      ({ roleArn }) => roleArn ?? controller,
      site,
    ),
    warnings: ownRoles.flatMap(({ warnings }) => warnings),
  };
}

function forwarding(clusters: ClusterSettings[], prefix: string, busArn: string, site: Site): Member['forwarding'] {
  const rules = awsPatterns(clusters).map(({ name, pattern }) => ({
    id: `Forward${capitalized(name)}Rule`,
    // Terse, because the longest prefix leaves fourteen characters.
    name: `${prefix}-f-${name}`,
    arn: ruleArn(`${prefix}-f-${name}`, site),
    pattern,
  }));
  return {
    busArn,
    rules,
    role: { trust: trustService('events.amazonaws.com'), statements: [allow(['events:PutEvents'], [busArn])] },
    deadLetter: queuePlan(`${prefix}-undelivered`, 14, rules, site),
  };
}

function checkPlace(who: string, { account, region }: { account: string; region: string }): void {
  if (!/^\d{12}$/.test(account) || !/^[a-z]+(-[a-z]+)+-\d+$/.test(region)) {
    throw new InputError(
      `${who} needs an account of 12 digits and a region, known before deployment, not "${account}" and "${region}".`,
    );
  }
}
