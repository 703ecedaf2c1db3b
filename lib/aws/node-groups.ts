import { DeleteNodegroupCommand, DescribeNodegroupCommand, type Nodegroup } from '@aws-sdk/client-eks';
import type { Taint } from '../cluster/node.ts';
import type { Labels } from '../cluster/selector.ts';
import type { Aws } from './account.ts';
import { call, ignoreNotFound } from './call.ts';

const EFFECTS: Record<string, string> = {
  NO_SCHEDULE: 'NoSchedule',
  NO_EXECUTE: 'NoExecute',
  PREFER_NO_SCHEDULE: 'PreferNoSchedule',
};

/** An EKS managed node group. */
export interface NodeGroup {
  name: string;
  status: string;
  createdAt: number | undefined;
  groups: string[];
  role: string | undefined;
  /** The image type, which is CUSTOM when the launch template names an image. */
  image: string;
  release: string | undefined;
  isSpot: boolean;
  /** EKS replaces its unhealthy nodes. */
  isRepaired: boolean;
  diskSize: number | undefined;
  labels: Labels;
  taints: Taint[];
  /** Cluster Autoscaler reads node-template tags here too, since EKS does not pass them on to the group. */
  tags: Record<string, string>;
}

export async function describeNodeGroup(
  { eks, options }: Aws,
  clusterName: string,
  nodegroupName: string,
): Promise<NodeGroup | undefined> {
  try {
    const command = new DescribeNodegroupCommand({ clusterName, nodegroupName });
    const { nodegroup } = await call('eks:DescribeNodegroup', eks.send(command, options));
    return nodegroup && toNodeGroup(nodegroupName, nodegroup);
  } catch (error) {
    return ignoreNotFound(error);
  }
}

export async function deleteNodeGroup(
  { eks, options }: Aws,
  clusterName: string,
  nodegroupName: string,
): Promise<void> {
  await call('eks:DeleteNodegroup', eks.send(new DeleteNodegroupCommand({ clusterName, nodegroupName }), options));
}

/** What EKS is doing to the node group, if it is replacing its nodes. */
export function describeUpdate(nodeGroup: NodeGroup | undefined): string | undefined {
  const isUpdating = nodeGroup?.status === 'CREATING' || nodeGroup?.status === 'UPDATING';
  return isUpdating ? `the node group ${nodeGroup.name} is ${nodeGroup.status}` : undefined;
}

function toNodeGroup(name: string, group: Nodegroup): NodeGroup {
  return {
    name,
    status: group.status ?? '',
    createdAt: group.createdAt?.getTime(),
    groups: group.resources?.autoScalingGroups?.flatMap((each) => each.name ?? []) ?? [],
    role: group.nodeRole,
    image: group.amiType ?? '',
    release: group.releaseVersion,
    isSpot: group.capacityType === 'SPOT',
    isRepaired: group.nodeRepairConfig?.enabled === true,
    diskSize: group.diskSize,
    labels: {
      ...group.labels,
      'eks.amazonaws.com/nodegroup': name,
      'eks.amazonaws.com/capacityType': group.capacityType ?? 'ON_DEMAND',
    },
    taints: (group.taints ?? []).map(({ key = '', value, effect = '' }) => ({
      key,
      value,
      effect: EFFECTS[effect] ?? effect,
    })),
    tags: group.tags ?? {},
  };
}
