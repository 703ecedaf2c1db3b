import type { DrainRecord } from '../cluster/formats/drain-record.ts';
import { DRAIN_KEY, listPendingHooks } from '../cluster/formats/drain-record.ts';
import type { Group } from '../cluster/group.ts';
import { MAX_PROTECTED_IDS } from '../cluster/group.ts';
import { ENABLED_TAG } from '../cluster/group-tags.ts';
import { LAUNCH_TAGS } from '../cluster/instance.ts';
import type { Node } from '../cluster/node.ts';
import type { Limits } from '../cluster/pool-resource.ts';
import { SAVED_KEY } from '../cluster/pool-resource.ts';
import type { Stored } from '../cluster/snapshot.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { toChunks } from '../primitives/collections.ts';
import { quote } from '../text/shell.ts';

// The commands with which an operator ends by hand what Poolkeeper no longer may.

/** Takes a node from how it is to how it would be without our marks. */
export function toUnmarkCommand(node: Node, bare: Node): string {
  const toRemovals = (verb: string, keys: string[]): string[] =>
    keys.length > 0 ? [`kubectl ${verb} node ${node.name} ${keys.map((key) => `${key}-`).join(' ')}`] : [];
  return [
    ...toRemovals('annotate', node.drain === bare.drain ? [] : [DRAIN_KEY]),
    ...toRemovals(
      'label',
      Object.keys(node.labels).filter((key) => !(key in bare.labels)),
    ),
    ...toRemovals(
      'taint',
      node.taints.filter((taint) => !bare.taints.includes(taint)).map(({ key }) => key),
    ),
    ...(node.unschedulable && !bare.unschedulable ? [`kubectl uncordon ${node.name}`] : []),
  ].join(' && ');
}

export function toTerminateCommand(cluster: ClusterConfig, instanceId: string, node: Node | undefined): string {
  const terminate = toAwsCommand(cluster, 'ec2 terminate-instances --instance-ids', instanceId);
  return node ? `${toDrainCommand(node)} && ${terminate}` : terminate;
}

export function toAttachCommand(cluster: ClusterConfig, group: string, instanceId: string): string {
  return toAwsCommand(
    cluster,
    'autoscaling attach-instances --instance-ids',
    instanceId,
    '--auto-scaling-group-name',
    group,
  );
}

export function toUntagCommand(cluster: ClusterConfig, instanceId: string): string {
  return toAwsCommand(cluster, 'ec2 delete-tags --resources', instanceId, '--tags', `Key=${LAUNCH_TAGS.by}`);
}

export function toCompleteCommand(cluster: ClusterConfig, node: Node, record: DrainRecord): string {
  const command = 'autoscaling complete-lifecycle-action --lifecycle-action-result CONTINUE --instance-id';
  const completions = listPendingHooks(record).map(({ name, group }) =>
    toAwsCommand(
      cluster,
      command,
      record.instanceId,
      '--auto-scaling-group-name',
      group,
      '--lifecycle-hook-name',
      name,
    ),
  );
  return [toDrainCommand(node), ...completions].join(' && ');
}

function toDrainCommand({ name }: Node): string {
  return `kubectl drain ${name} --ignore-daemonsets --delete-emptydir-data`;
}

/** Gives a group the limits that a tag of ours keeps, and takes that tag off. */
export function toRestoreCommand(
  cluster: ClusterConfig,
  group: Group,
  key: string,
  { min = 0, desired = 0, autoscaler }: Limits & { desired?: number },
): string {
  const toTagCommand = (verb: string, tag: object): string =>
    toAwsCommand(
      cluster,
      `autoscaling ${verb} --tags`,
      JSON.stringify([{ ResourceId: group.name, ResourceType: 'auto-scaling-group', ...tag }]),
    );
  const clamp = (least: number, wanted: number): string => String(Math.max(least, Math.min(wanted, group.max)));
  const size = desired > group.desired ? ['--desired-capacity', clamp(group.desired, desired)] : [];
  return [
    toAwsCommand(
      cluster,
      'autoscaling update-auto-scaling-group --auto-scaling-group-name',
      group.name,
      '--min-size',
      clamp(group.min, min),
      ...size,
    ),
    ...(autoscaler
      ? [
          toTagCommand('create-or-update-tags', {
            Key: ENABLED_TAG,
            Value: autoscaler.value,
            PropagateAtLaunch: autoscaler.propagates,
          }),
        ]
      : []),
    toTagCommand('delete-tags', { Key: key }),
  ].join(' && ');
}

export function toUnprotectCommand(cluster: ClusterConfig, { name }: Group, ids: string[]): string {
  const command = 'autoscaling set-instance-protection --no-protected-from-scale-in --auto-scaling-group-name';
  return toChunks(ids, MAX_PROTECTED_IDS)
    .map((some) => toAwsCommand(cluster, command, name, '--instance-ids', ...some))
    .join(' && ');
}

export function toRebalanceCommand(cluster: ClusterConfig, { name }: Group): string {
  return toAwsCommand(
    cluster,
    'autoscaling resume-processes --scaling-processes AZRebalance --auto-scaling-group-name',
    name,
  );
}

export function toLowerCommand({ namespace, name, min }: Stored['raised']['hpas'][number]): string {
  const patch = { metadata: { annotations: { [SAVED_KEY]: null } }, spec: { minReplicas: min } };
  return `kubectl patch hpa -n ${quote(namespace)} ${quote(name)} --type merge -p ${quote(JSON.stringify(patch))}`;
}

export function toForgetCommand(key: string): string {
  return `kubectl patch configmap -n poolkeeper poolkeeper-state --type merge -p ${quote(JSON.stringify({ data: { [key]: null } }))}`;
}

function toAwsCommand({ region }: ClusterConfig, command: string, ...words: string[]): string {
  return ['aws', command, ...words.map(quote), ...(region ? ['--region', region] : [])].join(' ');
}
