import { createHash } from 'node:crypto';
import type { ClusterConfig } from '../../lib/config/schema.ts';
import { listDistinct } from '../../lib/primitives/collections.ts';
import { KUBERNETES_GROUP } from '../rbac.ts';
import { HOOK_KINDS, type HookKind, nameHook } from './names.ts';
import { capitalize } from './parts.ts';
import type { Site } from './site.ts';

/** Long enough for a pass to find an instance whose event was lost, and for a node to join. */
const HOOK_TIMEOUTS = { terminate: 300, launch: 600 };

/** A CloudFormation resource that each tool takes as it is, or translates. */
export interface PlainResource {
  id: string;
  Type: string;
  Properties: Record<string, unknown>;
}

/** The access entries and lifecycle hooks that these clusters ask for. */
export function planProvisioning(
  clusters: ClusterConfig[],
  prefix: string,
  principalOf: (cluster: ClusterConfig) => string,
  site: Site,
): PlainResource[] {
  // By name where there is one, so that reordering the file replaces nothing.
  const toSuffix = (name: string, place: string): string =>
    createHash('sha256')
      .update(site.isDeferred(name) ? place : name)
      .digest('hex')
      .slice(0, 10);
  return clusters.flatMap((cluster, index) => {
    const entry = {
      id: `AccessEntry${toSuffix(cluster.name, `${index}`)}`,
      Type: 'AWS::EKS::AccessEntry',
      Properties: {
        ClusterName: cluster.name,
        PrincipalArn: principalOf(cluster),
        KubernetesGroups: [KUBERNETES_GROUP],
      },
    };
    const hooks = HOOK_KINDS.flatMap((kind) =>
      listDistinct(cluster.provision?.[`${kind}Hooks`] ?? []).map((group, position) => ({
        id: `${capitalize(kind)}Hook${toSuffix(group, `${index} ${position}`)}`,
        Type: 'AWS::AutoScaling::LifecycleHook',
        Properties: { AutoScalingGroupName: group, ...describeHook(prefix, kind) },
      })),
    );
    return cluster.provision?.accessEntry ? [entry, ...hooks] : hooks;
  });
}

/** A hook's properties, but for its group. */
export function describeHook(prefix: string, kind: HookKind): PlainResource['Properties'] {
  return {
    LifecycleHookName: nameHook(prefix, kind),
    LifecycleTransition: `autoscaling:EC2_INSTANCE_${kind === 'launch' ? 'LAUNCHING' : 'TERMINATING'}`,
    HeartbeatTimeout: HOOK_TIMEOUTS[kind],
    // Should Poolkeeper be down, instances come and go as they would without it, only later.
    DefaultResult: 'CONTINUE',
  };
}
