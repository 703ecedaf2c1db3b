import { ENABLED_TAG, toDiscoveryTag } from '../../lib/cluster/group-tags.ts';
import { DETACHED_NODE_TAG, DETACHED_TAG } from '../../lib/cluster/instance.ts';
import {
  changesPools,
  completesHooks,
  deletesPools,
  launchesFleets,
  listFlexiblePools,
  lowersMinimums,
  replaces,
  scales,
  terminatesInstances,
} from '../../lib/config/features.ts';
import type { ClusterSettings } from '../../lib/config/schema.ts';
import { listNamedGroups, selectsGroups } from '../../lib/config/settings.ts';
import { groupBy, listDistinct, toChunks } from '../../lib/primitives/collections.ts';
import { allow, buildArn, deny, type Site, type Statement, toGroupArn } from './site.ts';

const RESIZES = [
  'autoscaling:LaunchInstances',
  'autoscaling:ResumeProcesses',
  'autoscaling:SetDesiredCapacity',
  'autoscaling:SetInstanceProtection',
  'autoscaling:SuspendProcesses',
  'autoscaling:TerminateInstanceInAutoScalingGroup',
];

const GROUP_TAGGING = ['autoscaling:CreateOrUpdateTags', 'autoscaling:DeleteTags'];
const DELETE_GROUP = 'autoscaling:DeleteAutoScalingGroup';
const ATTACH = 'autoscaling:AttachInstances';
const TERMINATE = 'ec2:TerminateInstances';
const TAGGING = ['ec2:CreateTags', 'ec2:DeleteTags'];
/** So many of the longest names fit in one managed policy. */
const NAMES_PER_STATEMENT = 50;

// These limits are said once, as denials, since a condition on each cluster's grant would double the size of the policies.

const HAS_OTHER_TAG = { 'ForAnyValue:StringNotEquals': { 'aws:TagKeys': [DETACHED_TAG, DETACHED_NODE_TAG] } };

/**
 * Other tags could grant rights, and a deletion that names no key would take every tag off. An instance that is being
 * launched gets its group's.
 */
const ONLY_OUR_INSTANCE_TAGS = [
  deny(['ec2:CreateTags'], ['*'], { ...HAS_OTHER_TAG, Null: { 'ec2:CreateAction': 'true' } }),
  deny(['ec2:DeleteTags'], ['*'], HAS_OTHER_TAG),
  deny(TAGGING, ['*'], { Null: { 'aws:TagKeys': 'true' } }),
];

/** A group passes its tags on to its instances. */
const ONLY_OUR_GROUP_TAGS = deny(GROUP_TAGGING, ['*'], {
  'ForAnyValue:StringNotLike': { 'aws:TagKeys': ['poolkeeper.dev/*', ENABLED_TAG] },
});

/** Force would end the group's instances undrained. */
const ONLY_EMPTY_GROUPS = deny([DELETE_GROUP], ['*'], { Bool: { 'autoscaling:ForceDelete': 'true' } });

/** The rights to change these clusters' groups and instances. Clusters that need the same ones share statements. */
export function allowWrites(clusters: ClusterSettings[], site: Site): Statement[] {
  const grants = [...groupBy(clusters, ({ region = site.region }) => region)].flatMap(([region, local]) =>
    [...groupBy(local, (cluster) => listWriteActions(cluster).join()).values()].flatMap((alike) =>
      allowOnOwn(
        alike,
        local.filter((cluster) => !alike.includes(cluster)),
        { ...site, region },
      ),
    ),
  );
  return [
    ...grants,
    ...(clusters.some(replaces) ? ONLY_OUR_INSTANCE_TAGS : []),
    ...(clusters.some(lowersMinimums) ? [ONLY_OUR_GROUP_TAGS] : []),
    ...(clusters.some(deletesPools) ? [ONLY_EMPTY_GROUPS] : []),
  ];
}

/** A cluster with an entry of its own that is to change no machine, and where it is. */
export interface Observer {
  name: string;
  account: string;
  region: string;
}

/** Those that may be in the role's account. An entry that names no role or no region is where the hub is. */
export function listObservers(clusters: ClusterSettings[], hub: Site, roleAccount: string): Observer[] {
  return clusters.flatMap((cluster) => {
    const { name, roleArn, region = hub.region } = cluster;
    const account = roleArn ? hub.parseAccount(roleArn) : hub.account;
    const isElsewhere = account !== roleAccount && [account, roleAccount].every((id) => /^\d+$/.test(id));
    return name && !isElsewhere && listWriteActions(cluster).length === 0 ? { name, account, region } : [];
  });
}

/**
 * Takes the observers out of the grants that name no cluster. These are denials, so that it is IAM that compares the
 * accounts and regions, which may be known only at deployment.
 */
export function denyWrites(clusters: ClusterSettings[], observers: Observer[], site: Site): Statement[] {
  const unnamed = clusters.filter(({ name }) => !name);
  const actions = listDistinct([
    ...unnamed.flatMap(listWriteActions),
    ...(unnamed.some(launchesFleets) ? [ATTACH, TERMINATE] : []),
  ]);
  const instanceActions = actions.filter((action) => action.startsWith('ec2:'));
  return [...groupBy(observers, ({ account, region }) => `${account} ${region}`).values()].flatMap((local) => {
    const place = { ...site, ...local[0] };
    const groups = toGroupArn(place, '*');
    const instances = buildArn(place, 'ec2', 'instance/*');
    return toChunks(listDistinct(local.map(({ name }) => name)), NAMES_PER_STATEMENT)
      .flatMap((names) => {
        const isNamedBy = (key: string): Statement['Condition'] => ({
          StringEquals: { [`aws:ResourceTag/${key}`]: names },
        });
        return [
          deny(actions, [groups, instances], isNamedBy('eks:cluster-name')),
          deny(instanceActions, [instances], isNamedBy('aws:eks:cluster-name')),
          deny(instanceActions, [instances], isNamedBy('eks:eks-cluster-name')),
        ];
      })
      .filter(({ Action }) => Action.length > 0);
  });
}

function listWriteActions(cluster: ClusterSettings): string[] {
  return [
    ...(completesHooks(cluster)
      ? ['autoscaling:CompleteLifecycleAction', 'autoscaling:RecordLifecycleActionHeartbeat']
      : []),
    ...(replaces(cluster) ? ['autoscaling:DetachInstances', ...TAGGING] : []),
    ...(terminatesInstances(cluster) ? [TERMINATE] : []),
    ...(changesPools(cluster) ? RESIZES : []),
    // A pattern could match another cluster's group, so here it is the cluster's tags that grant it.
    ...(launchesFleets(cluster) && listFlexiblePools(cluster).some(selectsGroups) ? [ATTACH] : []),
    ...(lowersMinimums(cluster) ? [...GROUP_TAGGING, 'autoscaling:UpdateAutoScalingGroup'] : []),
    ...(deletesPools(cluster) ? [DELETE_GROUP] : []),
  ];
}

/** The conditions of one statement must all hold, so each way of belonging to a cluster takes a statement of its own. */
function allowOnOwn(clusters: ClusterSettings[], others: ClusterSettings[], place: Site): Statement[] {
  const actions = listDistinct(clusters.flatMap(listWriteActions));
  if (actions.length === 0) return [];

  const instances = actions.includes(TERMINATE) ? [buildArn(place, 'ec2', 'instance/*')] : [];
  const resources = [toGroupArn(place, '*'), ...instances];

  const names = listDistinct(clusters.map(({ name }) => name));
  const hasTag = (key: string): Statement['Condition'] => ({ Null: { [`aws:ResourceTag/${key}`]: 'false' } });
  // A selector may come to cover any cluster, but for those that have an entry of their own.
  const excluded = listDistinct(others.map(({ name }) => name));
  const namesCluster = (key: string): Statement['Condition'] =>
    clusters.every(({ name }) => name)
      ? { StringEquals: { [`aws:ResourceTag/${key}`]: names } }
      : { ...hasTag(key), ...(excluded.length > 0 && { StringNotEquals: { [`aws:ResourceTag/${key}`]: excluded } }) };
  const groupActions = actions.filter((action) => !action.startsWith('ec2:'));
  const instanceActions = actions.filter((action) => action.startsWith('ec2:'));
  const discovering = listDistinct(
    clusters
      .filter((cluster) => scales(cluster) && cluster.scaling.enabled && cluster.scaling.discover)
      .map(({ name }) => name),
  ).filter((name) => !place.isDeferred(name));
  // CloudFormation cannot fill a value into the key of a condition.
  const literal = names.filter((name) => !place.isDeferred(name));
  // EKS sets the first as an instance joins. Karpenter sets the second at launch, beside a tag with the name in its key.
  const instanceTags = ['aws:eks:cluster-name', ...(literal.length < clusters.length ? ['eks:eks-cluster-name'] : [])];
  const listed = listDistinct(clusters.flatMap(listNamedGroups));
  return [
    allow(actions, resources, namesCluster('eks:cluster-name')),
    ...(instances.length > 0 ? instanceTags.map((key) => allow(instanceActions, instances, namesCluster(key))) : []),
    ...literal.map((name) => allow(actions, resources, hasTag(`kubernetes.io/cluster/${name}`))),
    ...discovering.map((name) => allow(groupActions, [toGroupArn(place, '*')], hasTag(toDiscoveryTag(name)))),
    ...(listed.length > 0
      ? [
          allow(
            groupActions,
            listed.map((name) => toGroupArn(place, name)),
          ),
        ]
      : []),
  ];
}
