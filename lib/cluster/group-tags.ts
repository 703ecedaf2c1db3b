import type { ScaleDown } from '../config/schema.ts';
import { parseGoDuration } from '../primitives/time.ts';
import type { Group } from './group.ts';
import type { Taint } from './node.ts';
import { parseQuantity } from './quantity.ts';
import type { Resources } from './resources.ts';
import { isResourceName } from './resources.ts';
import type { Autoscaler } from './scaling-data.ts';
import { getLabel, type Labels } from './selector.ts';

// Cluster Autoscaler's tags on an Auto Scaling group:
// https://github.com/kubernetes/autoscaler/blob/cluster-autoscaler-release-1.34/cluster-autoscaler/cloudprovider/aws/README.md#auto-discovery-setup

const PREFIX = 'k8s.io/cluster-autoscaler/';
export const ENABLED_TAG = `${PREFIX}enabled`;
const TEMPLATE_TAG = /^k8s\.io\/cluster-autoscaler\/node-template\/(label|taint|resources|autoscaling-options)\/(.+)$/;
const TAINT_VALUE = /^(.*):(NoSchedule|NoExecute|PreferNoSchedule)$/;

export interface Declared {
  labels: Labels;
  taints: Taint[];
  resources: Resources;
  options: Partial<ScaleDown>;
  /** The tags whose values make no sense. */
  ignored: string[];
}

export function toDiscoveryTag(cluster: string): string {
  return `${PREFIX}${cluster}`;
}

export function isDiscoverable({ tags }: Pick<Group, 'tags'>, cluster: string): boolean {
  const enabled = tags[ENABLED_TAG];
  return enabled !== undefined && enabled.toLowerCase() !== 'false' && toDiscoveryTag(cluster) in tags;
}

export function isTaggedFor(group: Group, cluster: string): boolean {
  const { tags } = group;
  return (
    `kubernetes.io/cluster/${cluster}` in tags ||
    tags['eks:cluster-name'] === cluster ||
    toDiscoveryTag(cluster) in tags
  );
}

/** The installed Cluster Autoscaler that has a claim on the group, by the usual tags or by its own flags. */
export function findAutoscaler(group: Group, cluster: string, installed: Autoscaler[]): Autoscaler | undefined {
  const byFlags = installed.find((autoscaler) => isSelectedBy(autoscaler, group));
  return byFlags ?? (isDiscoverable(group, cluster) ? installed[0] : undefined);
}

/** Whether a Cluster Autoscaler's flags name the group, or discover it. */
export function isSelectedBy({ groups, discovers }: Pick<Autoscaler, 'groups' | 'discovers'>, group: Group): boolean {
  const carries = ({ key, value }: { key: string; value?: string | undefined }): boolean =>
    getLabel(group.tags, key) !== undefined && (value === undefined || group.tags[key] === value);
  return groups.includes(group.name) || discovers.some((tags) => tags.every(carries));
}

/** What the node-template tags say about the group's nodes, and how they are scaled down. */
export function readDeclared({ tags }: Group): Declared {
  const declared: Declared = { labels: {}, taints: [], resources: {}, options: {}, ignored: [] };
  for (const tag of Object.keys(tags).sort()) {
    const [, kind, key] = TEMPLATE_TAG.exec(tag) ?? [];
    const value = tags[tag] ?? '';
    if (kind && key && !declare(declared, kind, key, value)) declared.ignored.push(`${tag}=${value}`);
  }
  return declared;
}

/** Returns whether the tag was understood. */
function declare(declared: Declared, kind: string, key: string, text: string): boolean {
  if (kind === 'label') {
    declared.labels[key] = text;
  } else if (kind === 'taint') {
    const [, value, effect] = TAINT_VALUE.exec(text) ?? [];
    if (!effect) return false;
    declared.taints.push({ key, value, effect });
  } else if (kind === 'resources') {
    const amount = parseQuantity(key, text);
    if (amount === undefined || amount < 0 || !isResourceName(key)) return false;
    declared.resources[key] = amount;
  } else {
    const option = parseOption(key, text);
    if (Object.values(option).every((value) => value === undefined)) return false;
    Object.assign(declared.options, option);
  }
  return true;
}

function parseOption(key: string, text: string): Partial<ScaleDown> {
  const fraction = /^(0?\.\d+|[01](\.0*)?)$/.test(text) ? Number(text) : undefined;
  switch (key.toLowerCase()) {
    case 'scaledownutilizationthreshold':
      return { utilization: fraction };
    case 'scaledowngpuutilizationthreshold':
      return { gpuUtilization: fraction };
    case 'scaledownunneededtime':
      return { after: parseGoDuration(text) };
    case 'scaledownunreadytime':
      return { unreadyAfter: parseGoDuration(text) };
    case 'ignoredaemonsetsutilization':
      return { ignoreDaemonSets: /^(true|false|t|f|1|0)$/i.test(text) ? /^[t1]/i.test(text) : undefined };
    default:
      return {};
  }
}
