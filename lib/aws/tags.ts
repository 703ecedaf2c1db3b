import type { Group } from '../cluster/group.ts';
import { listDistinct } from '../primitives/collections.ts';

const CLUSTER_PREFIX = 'kubernetes.io/cluster/';
const CLUSTER_KEYS = ['eks:cluster-name', 'aws:eks:cluster-name', 'eks:eks-cluster-name'];

export const GROUP_TAG = 'aws:autoscaling:groupName';
export const NODE_GROUP_TAG = 'eks:nodegroup-name';

export type Tags = ReadonlyMap<string, string | undefined>;

export function toTags(tags: { Key?: string | undefined; Value?: string | undefined }[] = []): Tags {
  return new Map(tags.map(({ Key = '', Value }) => [Key, Value]));
}

export function toTagRecord(tags: Tags): Record<string, string> {
  return Object.fromEntries([...tags].map(([key, value = '']) => [key, value]));
}

export function toClusterTag(cluster: string): string {
  return `${CLUSTER_PREFIX}${cluster}`;
}

export function listTaggedClusters(tags: Tags): string[] {
  const byKey = [...tags.keys()].filter((key) => key.startsWith(CLUSTER_PREFIX));
  return listDistinct([
    ...CLUSTER_KEYS.map((key) => tags.get(key)),
    ...byKey.map((key) => key.slice(CLUSTER_PREFIX.length)),
  ]);
}

export function listGroupClusters({ tags }: Pick<Group, 'tags'>): string[] {
  return listTaggedClusters(new Map(Object.entries(tags)));
}

/** The filters that find a cluster's groups. Filters in one call must all match, so each takes a call of its own. */
export function buildClusterFilters(cluster: string, moreKeys: string[]): { Name: string; Values: string[] }[] {
  return [
    { Name: 'tag-key', Values: [toClusterTag(cluster), ...moreKeys] },
    { Name: 'tag:eks:cluster-name', Values: [cluster] },
  ];
}
