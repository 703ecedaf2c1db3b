import {
  deletesPools,
  heedsZonalShifts,
  launchesFleets,
  listFlexiblePools,
  polls,
  rolls,
  watchesPools,
} from '../../lib/config/features.ts';
import { withAllJobs } from '../../lib/config/jobs.ts';
import type { ClusterSettings } from '../../lib/config/schema.ts';
import { listDistinct } from '../../lib/primitives/collections.ts';
import { InputError } from '../../lib/primitives/errors.ts';
import { allowSignals } from './grants.ts';
import { allowLaunches } from './launches.ts';
import { type Policies, packPolicies } from './policies.ts';
import { allow, buildArn, deny, type Site, type Statement } from './site.ts';
import { allowWrites, denyWrites, type Observer } from './writes.ts';

/** IAM offers no way to limit these by resource or by tag. */
const READS = [
  'autoscaling:DescribeAutoScalingGroups',
  'autoscaling:DescribeLifecycleHooks',
  'autoscaling:DescribeWarmPool',
  'ec2:DescribeInstances',
];

const POOL_READS = [
  'autoscaling:DescribeInstanceRefreshes',
  'autoscaling:DescribeLaunchConfigurations',
  'autoscaling:DescribeScalingActivities',
  'ec2:DescribeImages',
  'ec2:DescribeInstanceTypes',
  'ec2:DescribeLaunchTemplateVersions',
  'ec2:DescribeSpotPriceHistory',
  'pricing:GetProducts',
];

const FLEXIBLE_POOL_READS = ['ec2:DescribeInstanceTypeOfferings', 'ec2:DescribeSubnets'];

const OBSERVERS_GATHERED =
  "Clusters observe in too many accounts to tell apart in IAM, so the role may not change a selected cluster that has one's name.";

export type Permissions = Policies & { warnings: string[] };

export interface Duties {
  /** The rights that it has whatever its clusters are. */
  own: Statement[];
  /** Rights that grow with the fleet, and so may not fit inline. */
  further?: Statement[];
  /** The clusters that it looks after itself. */
  direct: ClusterSettings[];
  /** Those that it reaches through their roles. */
  delegated: ClusterSettings[];
  /** Those that it must not change, whichever role looks after them. */
  observers: Observer[];
}

/** The policies of a role with these duties. */
export function listClusterPermissions(duties: Duties, site: Site): Permissions {
  const { own, further = [], direct, delegated, observers } = duties;
  const enforcing = direct.filter(({ mode }) => mode === 'enforce').map(({ name }) => name);
  // Each account takes statements of its own, so where there is no room for those all count as this one.
  const gathered = observers
    .filter(({ name, account }) => account === site.account || !enforcing.includes(name))
    .map((observer) => ({ ...observer, account: site.account }));
  const pack = (clusters: ClusterSettings[], arns: string[]): Permissions | undefined => {
    const packSparing = (spared: Observer[]): Policies | undefined =>
      packPolicies(own, [...listDirectStatements(clusters, spared, site), ...assume(arns), ...further]);
    const apart = packSparing(observers);
    const policies = apart ?? packSparing(gathered);
    return policies && { ...policies, warnings: apart ? [] : [OBSERVERS_GATHERED] };
  };
  const roles = listDistinct(delegated.map(({ roleArn }) => roleArn));
  const exact = pack(direct, roles);
  if (exact) return exact;

  const unnamed = direct.map((cluster) => ({
    ...cluster,
    name: undefined,
    // Instances are only ever launched for the groups of such pools.
    pools: cluster.pools.map((pool) => (pool.instanceTypes ? pool : { ...pool, autoScalingGroup: undefined })),
  }));
  const anyAccount = listDistinct(roles.map((arn) => arn.replace(/:\d{12}:/, ':*:')));
  const broad = pack(unnamed, anyAccount);
  if (!broad) {
    throw new InputError(
      "These clusters' rights do not fit on one IAM role. Give some of them a roleArn, give their roles one name, or list fewer receivers.",
    );
  }
  const warning =
    'There are too many clusters to name in IAM, so the role is allowed any cluster that does not observe. ' +
    'A self-managed group now needs the tag eks:cluster-name, unless provision names it.';
  return { ...broad, warnings: [warning, ...broad.warnings] };
}

function assume(roles: string[]): Statement[] {
  return roles.length > 0 ? [allow(['sts:AssumeRole'], roles)] : [];
}

function listDirectStatements(clusters: ClusterSettings[], observers: Observer[], site: Site): Statement[] {
  if (clusters.length === 0) return [];
  const toPlace = ({ region = site.region }: ClusterSettings): Site => ({ ...site, region });
  const lists = clusters.some((cluster) => 'selector' in cluster);
  // A job that observes needs to read.
  const read = clusters.map(withAllJobs);
  const watched = read.filter(watchesPools);
  const tagged = read.filter(({ pools }) => pools.some(({ tags }) => tags));
  // By region and not by name, which would take a large fleet past the size of a policy.
  const shifting = listDistinct(
    read.filter(heedsZonalShifts).map((each) => buildArn(toPlace(each), 'eks', 'cluster/*')),
  );
  const toNodeGroups = (some: ClusterSettings[]): string[] =>
    listDistinct(some.map((cluster) => buildArn(toPlace(cluster), 'eks', `nodegroup/${cluster.name ?? '*'}/*`)));
  const deleting = clusters.filter(deletesPools);
  // A selector's grant covers every cluster, and so those too whose own entry deletes nothing.
  const spared = deleting.every(({ name }) => name)
    ? []
    : [
        ...toNodeGroups(clusters.filter((each) => each.name && !deletesPools(each))),
        ...observers.map((observer) => buildArn({ ...site, ...observer }, 'eks', `nodegroup/${observer.name}/*`)),
      ];
  // EC2 reads an image's alias with the caller's rights. AWS's own parameters belong to no account.
  const aliases = clusters
    .filter((cluster) => rolls(withAllJobs(cluster)) || launchesFleets(cluster))
    .map((cluster) => buildArn({ ...toPlace(cluster), account: '' }, 'ssm', 'parameter/aws/service/*'));
  const profiles = deleting.length > 0 ? [buildArn(site, 'iam', 'instance-profile/*')] : [];
  const reads = [
    ...READS,
    ...(watched.length > 0 ? POOL_READS : []),
    ...(watched.flatMap(listFlexiblePools).length > 0 ? FLEXIBLE_POOL_READS : []),
    ...(read.some((each) => polls(each, 'status-check') || polls(each, 'scheduled-maintenance'))
      ? ['ec2:DescribeInstanceStatus']
      : []),
    ...(shifting.length > 0 ? ['ec2:DescribeAvailabilityZones'] : []),
    ...(lists ? ['eks:ListClusters'] : []),
  ];
  return [
    allow(reads, ['*']),
    // ARC goes by this key, and not by the resource.
    allow(['arc-zonal-shift:GetManagedResource'], shifting.length > 0 ? ['*'] : [], {
      StringLike: { 'arc-zonal-shift:ResourceIdentifier': shifting },
    }),
    ...allowSignals(read, site),
    allow(['eks:DescribeNodegroup'], toNodeGroups([...watched, ...tagged])),
    allow(['eks:DeleteNodegroup'], toNodeGroups(deleting)),
    deny(['eks:DeleteNodegroup'], listDistinct(spared)),
    allow(['iam:GetInstanceProfile'], profiles),
    allow(['ssm:GetParameters'], listDistinct(aliases)),
    allow(
      ['eks:DescribeCluster'],
      listDistinct(clusters.map((cluster) => buildArn(toPlace(cluster), 'eks', `cluster/${cluster.name ?? '*'}`))),
    ),
    ...allowWrites(clusters, site),
    ...allowLaunches(clusters, site),
    ...denyWrites(clusters, observers, site),
  ].filter(({ Resource = [] }) => Resource.length > 0);
}
