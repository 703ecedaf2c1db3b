import type { V1ClusterRole, V1ClusterRoleBinding, V1PolicyRule } from '@kubernetes/client-node';
import type { ClusterSettings } from '../lib/config/schema.ts';
import { EVENT_NAMESPACE } from '../lib/kube/events.ts';
import { CLAIM_KINDS, KARPENTER_GROUP } from '../lib/kube/karpenter.ts';
import { evicts, replaces, uses, writes } from './features.ts';

/** The Kubernetes group that the functions' role is mapped to. */
export const KUBERNETES_GROUP = 'poolkeeper';

const RBAC = 'rbac.authorization.k8s.io';

interface Right {
  rule: V1PolicyRule;
  namespaced?: boolean;
  neededBy(cluster: ClusterSettings): boolean;
}

const always = (): boolean => true;

function rule(apiGroup: string, resources: string[], verbs: string[]): V1PolicyRule {
  return { apiGroups: [apiGroup], resources, verbs };
}

const RIGHTS: Right[] = [
  { rule: rule('', ['nodes'], ['get', 'list']), neededBy: always },
  { rule: rule('', ['pods'], ['list']), neededBy: always },
  { rule: rule('', ['persistentvolumeclaims'], ['get']), neededBy: always },
  { rule: rule('storage.k8s.io', ['volumeattachments'], ['list']), neededBy: always },
  { rule: rule('', ['nodes'], ['patch']), neededBy: (cluster) => uses(cluster, 'cordon', 'drain', 'replace') },
  { rule: rule('', ['pods/eviction'], ['create']), neededBy: evicts },
  {
    rule: rule('', ['pods'], ['delete']),
    neededBy: (cluster) => evicts(cluster) && cluster.interruptions.deleteBlockedPods,
  },
  {
    rule: rule(
      KARPENTER_GROUP,
      CLAIM_KINDS.map(({ resource }) => resource),
      ['list', 'delete'],
    ),
    neededBy: replaces,
  },
  { rule: rule('', ['events'], ['create']), namespaced: true, neededBy: writes },
];

export function rightsFor(clusters: ClusterSettings[]): Right[] {
  return RIGHTS.filter(({ neededBy }) => clusters.some(neededBy));
}

/** The manifests that give Poolkeeper what these clusters' settings need, and no more. */
export function rbacManifests(name: string, clusters: ClusterSettings[]): (V1ClusterRole | V1ClusterRoleBinding)[] {
  const needed = rightsFor(clusters);
  const scopes = [
    { kind: 'ClusterRole', metadata: { name }, rights: needed.filter(({ namespaced }) => !namespaced) },
    // Printed even when empty, so that applying it takes back what an earlier configuration needed.
    {
      kind: 'Role',
      metadata: { name, namespace: EVENT_NAMESPACE },
      rights: needed.filter(({ namespaced }) => namespaced),
    },
  ];
  return scopes.flatMap(({ kind, metadata, rights }) => [
    { apiVersion: `${RBAC}/v1`, kind, metadata, rules: rights.map((right) => right.rule) },
    {
      apiVersion: `${RBAC}/v1`,
      kind: `${kind}Binding`,
      metadata,
      roleRef: { apiGroup: RBAC, kind, name },
      subjects: [{ apiGroup: RBAC, kind: 'Group', name: KUBERNETES_GROUP }],
    },
  ]);
}
