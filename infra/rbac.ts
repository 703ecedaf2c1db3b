import type { V1ClusterRole, V1ClusterRoleBinding, V1Namespace, V1PolicyRule } from '@kubernetes/client-node';
import {
  changesPools,
  completesHooks,
  deletesPools,
  endsMachines,
  evicts,
  handlesEvents,
  patchesNodes,
  removesNodes,
  replaces,
  retires,
  watchesPools,
} from '../lib/config/features.ts';
import type { ClusterSettings } from '../lib/config/schema.ts';
import { allowsRetirement, hasWorkloads } from '../lib/config/settings.ts';
import { EVENT_NAMESPACE } from '../lib/kube/events.ts';
import { LEASE_NAME } from '../lib/kube/lease.ts';
import { HOME_NAMESPACE, STATE_NAME } from '../lib/kube/state.ts';
import { CLASS_GROUP, GENERATIONS, KARPENTER_GROUP } from '../lib/providers/karpenter/generations.ts';
import { targetRules } from './target-rules.ts';

/** The Kubernetes group that the functions' role is mapped to. */
export const KUBERNETES_GROUP = 'poolkeeper';

const RBAC = 'rbac.authorization.k8s.io';
const POOLS = GENERATIONS.map(({ pool }) => pool.resource);
const CLAIMS = GENERATIONS.map(({ claim }) => claim.resource);
const CLASSES = GENERATIONS.map(({ nodeClass }) => nodeClass.resource);
const HPAS = ['horizontalpodautoscalers'];
const COORDINATION = 'coordination.k8s.io';

interface Right {
  rule: V1PolicyRule;
  namespace?: string;
  neededBy(cluster: ClusterSettings): boolean;
}

type Manifest = V1ClusterRole | V1ClusterRoleBinding | V1Namespace;

const enforces = ({ mode }: ClusterSettings): boolean => mode === 'enforce';
const always = (): boolean => true;

function rule(apiGroup: string, resources: string[], verbs: string[]): V1PolicyRule {
  return { apiGroups: [apiGroup], resources, verbs };
}

function atHome(granted: V1PolicyRule, neededBy: Right['neededBy'], name?: string): Right {
  return { rule: { ...granted, ...(name && { resourceNames: [name] }) }, namespace: HOME_NAMESPACE, neededBy };
}

const RIGHTS: Right[] = [
  { rule: rule('', ['nodes'], ['get', 'list']), neededBy: always },
  { rule: rule('', ['pods'], ['list']), neededBy: always },
  { rule: rule('', ['persistentvolumeclaims'], ['get']), neededBy: always },
  { rule: rule('storage.k8s.io', ['volumeattachments'], ['list']), neededBy: always },
  { rule: rule('', ['nodes'], ['patch']), neededBy: patchesNodes },
  {
    rule: rule('', ['services'], ['list']),
    neededBy: (cluster) => endsMachines(cluster) && cluster.interruptions.loadBalancerDelay > 0,
  },
  {
    rule: rule('', ['namespaces'], ['list']),
    neededBy: (cluster) => watchesPools(cluster) || (completesHooks(cluster) && evicts(cluster)),
  },
  { rule: rule('', ['pods/eviction'], ['create']), neededBy: (cluster) => evicts(cluster) || removesNodes(cluster) },
  {
    rule: rule('', ['pods'], ['delete']),
    neededBy: (cluster) =>
      (evicts(cluster) && cluster.interruptions.deleteBlockedPods) ||
      (removesNodes(cluster) && cluster.retirement.forceAfter !== undefined),
  },
  {
    rule: rule(KARPENTER_GROUP, CLAIMS, ['list']),
    neededBy: (cluster) => replaces(cluster) || allowsRetirement(cluster),
  },
  { rule: rule(KARPENTER_GROUP, CLAIMS, ['delete']), neededBy: (cluster) => replaces(cluster) || retires(cluster) },
  { rule: rule(KARPENTER_GROUP, POOLS, ['list']), neededBy: allowsRetirement },
  { rule: rule(KARPENTER_GROUP, POOLS, ['get', 'patch']), neededBy: retires },
  { rule: rule(KARPENTER_GROUP, POOLS, ['delete']), neededBy: deletesPools },
  { rule: rule(CLASS_GROUP, CLASSES, ['list']), neededBy: allowsRetirement },
  { rule: rule(CLASS_GROUP, CLASSES, ['delete']), neededBy: deletesPools },
  { rule: rule('', ['events'], ['create']), namespace: EVENT_NAMESPACE, neededBy: handlesEvents },
  { rule: rule('', ['persistentvolumeclaims', 'persistentvolumes'], ['list']), neededBy: watchesPools },
  { rule: rule('apps', ['daemonsets', 'deployments'], ['list']), neededBy: watchesPools },
  { rule: rule('policy', ['poddisruptionbudgets'], ['list']), neededBy: watchesPools },
  { rule: rule('storage.k8s.io', ['csinodes', 'storageclasses'], ['list']), neededBy: watchesPools },
  { rule: rule('', ['events'], ['create', 'list']), neededBy: changesPools },
  { rule: rule('autoscaling', HPAS, ['list']), neededBy: hasWorkloads },
  // One that has left the configuration is still to be restored, and its name is not known here.
  {
    rule: rule('autoscaling', HPAS, ['get', 'patch']),
    neededBy: (cluster) => enforces(cluster) && hasWorkloads(cluster),
  },
  {
    rule: rule('autoscaling', HPAS, ['create']),
    neededBy: ({ mode, workloads }) => mode === 'enforce' && workloads.some(({ hpa }) => hpa && !hpa.existing),
  },
  { rule: rule('autoscaling', HPAS, ['delete']), neededBy: ({ mode, prune }) => mode === 'enforce' && prune },
  // The state holds the pauses, which any cluster can have.
  atHome(rule('', ['configmaps'], ['get']), always, STATE_NAME),
  atHome(rule('', ['configmaps'], ['patch']), enforces, STATE_NAME),
  atHome(rule(COORDINATION, ['leases'], ['get', 'patch']), changesPools, LEASE_NAME),
  // Kubernetes cannot limit a create by name.
  atHome(rule('', ['configmaps'], ['create']), enforces),
  atHome(rule(COORDINATION, ['leases'], ['create']), changesPools),
];

export function rightsFor(clusters: ClusterSettings[]): Omit<Right, 'neededBy'>[] {
  const onTargets = clusters.flatMap(({ mode, workloads }) =>
    workloads.flatMap((workload) => targetRules(workload, mode)),
  );
  return [
    ...RIGHTS.filter(({ neededBy }) => clusters.some(neededBy)),
    ...[...new Map(onTargets.map((each) => [JSON.stringify(each), { rule: each }])).values()],
  ];
}

/** The manifests that give Poolkeeper what these clusters' settings need, and no more. */
export function rbacManifests(name: string, clusters: ClusterSettings[]): Manifest[] {
  const needed = rightsFor(clusters);
  const grant = (namespace?: string): Manifest[] => {
    const [kind, metadata] = namespace ? ['Role', { name, namespace }] : ['ClusterRole', { name }];
    const rules = needed.filter((right) => right.namespace === namespace).map((right) => right.rule);
    return [
      { apiVersion: `${RBAC}/v1`, kind, metadata, rules },
      {
        apiVersion: `${RBAC}/v1`,
        kind: `${kind}Binding`,
        metadata,
        roleRef: { apiGroup: RBAC, kind, name },
        subjects: [{ apiGroup: RBAC, kind: 'Group', name: KUBERNETES_GROUP }],
      },
    ];
  };
  const home = [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: HOME_NAMESPACE } }, ...grant(HOME_NAMESPACE)];
  // The second is printed even when empty, so that applying it takes back what an earlier configuration needed.
  return [...grant(), ...grant(EVENT_NAMESPACE), ...home];
}
