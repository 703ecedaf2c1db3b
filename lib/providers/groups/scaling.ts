import {
  removeTag,
  setDesiredSize,
  setMinimum,
  setProtection,
  setRebalancing,
  setTag,
} from '../../aws/group-writes.ts';
import type { NodeGroup } from '../../aws/node-groups.ts';
import { describeUpdate } from '../../aws/node-groups.ts';
import { listGroupClusters } from '../../aws/tags.ts';
import { AWAKE_KEY } from '../../cluster/formats/signals.ts';
import type { Group } from '../../cluster/group.ts';
import { findMember, listCountedMembers } from '../../cluster/group.ts';
import { namesOtherClusters } from '../../cluster/instance.ts';
import { countUnattached } from '../../cluster/unattached.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import type { HeldLease } from '../../controllers/lease.ts';
import type { Resize, ResizeAction } from '../../planner/actions.ts';
import { InputError } from '../../primitives/errors.ts';
import type { PoolReference } from '../pool-rules.ts';
import type { PoolDescription, Scaler } from '../provider.ts';
import { locateGroup, readGroup, readUnchanged } from './find.ts';
import { observeLaunch } from './launch.ts';
import { scaleUp } from './scale-up.ts';

const SERVING = ['ACTIVE', 'DEGRADED'];

export class BeingDeletedError extends InputError {}

/** A managed node group is resized through its Auto Scaling group too. */
export const groupScaler: Scaler = { describe, scaleUp, resize };

async function describe(cluster: Cluster, reference: PoolReference, known: Group[]): Promise<PoolDescription> {
  const { name } = cluster.config;
  const { group: found, nodeGroup } = await locateGroup(cluster, reference, known);
  if (!found) throw new InputError(describeAbsence(name, reference, nodeGroup));
  refuseUnsizable(name, found, nodeGroup);
  const templateTags = Object.entries(nodeGroup?.tags ?? {}).filter(([key]) => key.includes('/node-template/'));
  const group = { ...found, tags: { ...Object.fromEntries(templateTags), ...found.tags } };
  return {
    group,
    busy: describeUpdate(nodeGroup),
    repairedBy: nodeGroup?.isRepaired ? 'EKS' : undefined,
    observeLaunch: (instanceTypes) => observeLaunch(cluster.aws, group, nodeGroup, instanceTypes),
  };
}

function describeAbsence(cluster: string, reference: PoolReference, nodeGroup: NodeGroup | undefined): string {
  if (reference.autoScalingGroup) return `there is no Auto Scaling group ${reference.autoScalingGroup}`;
  if (!nodeGroup) return `the cluster ${cluster} has no node group ${reference.nodeGroup}`;
  return `the node group ${nodeGroup.name} has no Auto Scaling group (EKS names ${nodeGroup.groups.join(', ') || 'none'})`;
}

function refuseUnsizable(cluster: string, { name, tags, unsizable }: Group, nodeGroup: NodeGroup | undefined): void {
  const owners = listGroupClusters({ tags });
  if (namesOtherClusters(owners, cluster)) {
    throw new InputError(`the tags of ${name} name the cluster ${owners.join(', ')}, not ${cluster}`);
  }
  if (nodeGroup && !SERVING.includes(nodeGroup.status) && !describeUpdate(nodeGroup)) {
    const Refusal = nodeGroup.status === 'DELETING' ? BeingDeletedError : InputError;
    throw new Refusal(`the node group ${nodeGroup.name} is ${nodeGroup.status}`);
  }
  if (unsizable) throw new InputError(`${name}: ${unsizable}`);
}

async function resize(cluster: Cluster, lease: HeldLease, seen: Group, action: ResizeAction): Promise<boolean> {
  const { name } = seen;
  switch (action.type) {
    case 'grow':
      return raiseSize(cluster, lease, seen, action.size);
    case 'withdraw':
      return withdraw(cluster, lease, seen, action.size);
    case 'lower-minimum': {
      const tag = { value: JSON.stringify(action.awake), propagates: false };
      if (seen.tags[AWAKE_KEY] !== tag.value) await lease.write((aws) => setTag(aws, name, AWAKE_KEY, tag));
      if (action.min < seen.min) await lease.write((aws) => setMinimum(aws, name, action.min));
      return true;
    }
    case 'wake':
      if (action.min > seen.min) await lease.write((aws) => setMinimum(aws, name, action.min));
      if (action.isBack && AWAKE_KEY in seen.tags) await lease.write((aws) => removeTag(aws, name, AWAKE_KEY));
      return true;
    case 'unprotect':
      await lease.write((aws) => setProtection(aws, name, action.instanceIds, false));
      return true;
    case 'suspend-rebalancing':
    case 'resume-rebalancing':
      await lease.write((aws) => setRebalancing(aws, name, action.type === 'resume-rebalancing'));
      return true;
  }
}

async function raiseSize(cluster: Cluster, lease: HeldLease, seen: Group, size: Resize): Promise<boolean> {
  if (!(await readUnchanged(cluster, seen, size))) return false;
  await lease.write((aws) => setDesiredSize(aws, seen.name, size.to - countUnattached(seen)));
  return true;
}

async function withdraw(cluster: Cluster, lease: HeldLease, seen: Group, { from, to }: Resize): Promise<boolean> {
  // One that is still being launched is what the lower size gives up.
  const members = listCountedMembers(seen).filter(({ lifecycle }) => lifecycle === 'InService');
  const exposed = members.filter(({ protectedFromScaleIn }) => !protectedFromScaleIn).map(({ id }) => id);
  await lease.write((aws) => setProtection(aws, seen.name, exposed, true));

  const fresh = await readGroup(cluster, seen.name);
  const hasNewcomer =
    fresh && listCountedMembers(fresh).some(({ id, lifecycle }) => findMember(seen, id)?.lifecycle !== lifecycle);
  if (fresh?.desired !== from || hasNewcomer) return false;
  await lease.write((aws) => setDesiredSize(aws, seen.name, to));
  return true;
}
