import { LAUNCH_TAGS, toDetachedTag } from '../../lib/cluster/instance.ts';
import { changesPools, launchesFleets, listFlexiblePools } from '../../lib/config/features.ts';
import type { ClusterSettings, PoolConfig } from '../../lib/config/schema.ts';
import { selectsGroups } from '../../lib/config/settings.ts';
import { groupBy, listDistinct } from '../../lib/primitives/collections.ts';
import { allow, buildArn, type Site, type Statement, toGroupArn } from './site.ts';

const LAUNCHING = ['ec2:CreateFleet', 'ec2:RunInstances'];
/** What a launch makes, and the request tags. */
const TAGGED = ['fleet', 'instance', 'volume'];
/** What it makes, and only the template can tag. */
const UNTAGGED = ['network-interface', 'spot-instances-request'];
/** What a template may name. The ARNs of the second kind have no account. */
const USED = ['capacity-reservation', 'key-pair', 'launch-template', 'placement-group', 'security-group', 'subnet'];
const SHARED = ['image', 'snapshot'];

/** How eksctl, AWS's templates and guides, and the Terraform module name the role of a self-managed group's nodes. */
const NODE_ROLES = ['*NodeInstanceRole*', '*NodeRole*', '*-node-group-*'];

/** LaunchInstances makes a fleet on its caller's behalf. The role cannot make one itself with this. */
const FLEETS_OF_GROUPS = allow(['ec2:CreateFleet'], ['*'], { Bool: { 'aws:ViaAWSService': 'true' } });

/** What launching takes, beyond the rights on a cluster's groups. */
export function allowLaunches(clusters: ClusterSettings[], site: Site): Statement[] {
  const regions = [...groupBy(clusters, ({ region = site.region }) => region)];
  const roles = clusters
    .filter(launchesFleets)
    .flatMap(listFlexiblePools)
    .flatMap((pool) => listRoleArns(pool, site));
  return [
    ...(clusters.some(changesPools) ? [FLEETS_OF_GROUPS] : []),
    ...regions.flatMap(([region, local]) => allowFleets(local, { ...site, region })),
    allow(['iam:PassRole'], listDistinct(roles), {
      StringEquals: { 'iam:PassedToService': ['ec2.amazonaws.com', 'ec2.amazonaws.com.cn'] },
    }),
  ];
}

/** The rights to launch instances that are tagged as ours, to attach them, and to end them if that fails. */
function allowFleets(local: ClusterSettings[], place: Site): Statement[] {
  const clusters = local.filter(launchesFleets);
  if (clusters.length === 0) return [];
  const pools = clusters.flatMap(listFlexiblePools);
  const patterns = listDistinct(pools.map(({ autoScalingGroup = '*' }) => autoScalingGroup));
  const groups = listDistinct(
    pools.filter((pool) => !selectsGroups(pool)).map(({ autoScalingGroup }) => autoScalingGroup),
  );
  const toArns = (types: string[], account = place.account): string[] =>
    types.map((type) => buildArn({ ...place, account }, 'ec2', `${type}/*`));
  const toValues = (some: ClusterSettings[]): string[] =>
    listDistinct(some.map(({ owner, name = '*' }) => toDetachedTag({ owner, name })));
  // A selector may come to cover any cluster, but for those that have an entry of their own.
  const excluded = clusters.every(({ name }) => name) ? [] : local.filter((each) => each.name && !launchesFleets(each));
  const isOurs = (key: string, also = {}): Statement['Condition'] => ({
    StringLike: { [`${key}/${LAUNCH_TAGS.by}`]: toValues(clusters), ...also },
    ...(excluded.length > 0 && { StringNotEquals: { [`${key}/${LAUNCH_TAGS.by}`]: toValues(excluded) } }),
  });
  return [
    allow(LAUNCHING, toArns(TAGGED), isOurs('aws:RequestTag', { [`aws:RequestTag/${LAUNCH_TAGS.group}`]: patterns })),
    allow(LAUNCHING, [...toArns([...UNTAGGED, ...USED]), ...toArns(SHARED, '')]),
    allow(['ec2:CreateTags'], toArns([...TAGGED, ...UNTAGGED]), {
      StringEquals: { 'ec2:CreateAction': ['CreateFleet', 'RunInstances'] },
    }),
    allow(['ec2:TerminateInstances'], toArns(['instance']), isOurs('aws:ResourceTag')),
    allow(
      ['autoscaling:AttachInstances'],
      groups.map((group) => toGroupArn(place, group)),
    ),
  ];
}

/** An account has one role of a name, whatever its path. */
function listRoleArns({ nodeRole }: PoolConfig, site: Site): string[] {
  if (nodeRole === undefined) return NODE_ROLES.map((pattern) => buildArn(site, 'iam', `role/${pattern}`));
  if (nodeRole.startsWith('arn:')) return [nodeRole];
  return [buildArn(site, 'iam', `role/${nodeRole}`), buildArn(site, 'iam', `role/*/${nodeRole}`)];
}
