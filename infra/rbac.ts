import type { V1ClusterRole, V1ClusterRoleBinding, V1Namespace, V1PolicyRule } from '@kubernetes/client-node';
import {
  changesPools,
  completesHooks,
  deletesPools,
  emptiesPools,
  endsMachines,
  enforcesRepair,
  evicts,
  handlesEvents,
  listsPools,
  patchesNodes,
  removesNodes,
  replaces,
  sleeps,
  watchesPools,
} from '../lib/config/features.ts';
import { withAllJobs } from '../lib/config/jobs.ts';
import type { ClusterSettings } from '../lib/config/schema.ts';
import { hasWorkloads } from '../lib/config/settings.ts';
import { EVENT_NAMESPACE } from '../lib/kube/events.ts';
import { LEASE_NAME } from '../lib/kube/lease.ts';
import { HOME_NAMESPACE, STATE_NAME } from '../lib/kube/state.ts';
import { listDistinct } from '../lib/primitives/collections.ts';
import { CLASS_GROUP, GENERATIONS, KARPENTER_GROUP } from '../lib/providers/karpenter/generations.ts';
import { defineTargetRules } from './target-rules.ts';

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
  isNeededBy(cluster: ClusterSettings): boolean;
}

type Manifest = V1ClusterRole | V1ClusterRoleBinding | V1Namespace;

const enforces = ({ mode }: ClusterSettings): boolean => mode === 'enforce';
const grantAlways = (): boolean => true;

function toRule(apiGroup: string, resources: string[], verbs: string[]): V1PolicyRule {
  return { apiGroups: [apiGroup], resources, verbs };
}

function restrictToHome(granted: V1PolicyRule, isNeededBy: Right['isNeededBy'], name?: string): Right {
  return { rule: { ...granted, ...(name && { resourceNames: [name] }) }, namespace: HOME_NAMESPACE, isNeededBy };
}

const RIGHTS: Right[] = [
  { rule: toRule('', ['nodes'], ['get', 'list']), isNeededBy: grantAlways },
  { rule: toRule('', ['pods'], ['list']), isNeededBy: grantAlways },
  { rule: toRule('', ['persistentvolumeclaims'], ['get']), isNeededBy: grantAlways },
  { rule: toRule('storage.k8s.io', ['volumeattachments'], ['list']), isNeededBy: grantAlways },
  { rule: toRule('', ['nodes'], ['patch']), isNeededBy: patchesNodes },
  {
    rule: toRule('', ['services'], ['list']),
    isNeededBy: (cluster) => endsMachines(cluster) && cluster.interruptions.loadBalancerDelay > 0,
  },
  {
    rule: toRule('', ['namespaces'], ['list']),
    isNeededBy: (cluster) => watchesPools(cluster) || (completesHooks(cluster) && evicts(cluster)),
  },
  {
    rule: toRule('', ['pods/eviction'], ['create']),
    isNeededBy: (cluster) => evicts(cluster) || removesNodes(cluster),
  },
  {
    rule: toRule('', ['pods'], ['delete']),
    isNeededBy: (cluster) =>
      ((evicts(cluster) || enforcesRepair(cluster)) && cluster.interruptions.deleteBlockedPods) ||
      sleeps(cluster) ||
      (removesNodes(cluster) && cluster.retirement.forceAfter !== undefined),
  },
  {
    rule: toRule(KARPENTER_GROUP, CLAIMS, ['list']),
    isNeededBy: (cluster) => replaces(cluster) || listsPools(cluster) || cluster.scaling.enabled,
  },
  {
    rule: toRule(KARPENTER_GROUP, CLAIMS, ['delete']),
    isNeededBy: (cluster) => replaces(cluster) || emptiesPools(cluster),
  },
  { rule: toRule(KARPENTER_GROUP, POOLS, ['list']), isNeededBy: listsPools },
  { rule: toRule(KARPENTER_GROUP, POOLS, ['get', 'patch']), isNeededBy: emptiesPools },
  { rule: toRule(KARPENTER_GROUP, POOLS, ['delete']), isNeededBy: deletesPools },
  { rule: toRule(CLASS_GROUP, CLASSES, ['list']), isNeededBy: listsPools },
  { rule: toRule(CLASS_GROUP, CLASSES, ['delete']), isNeededBy: deletesPools },
  { rule: toRule('', ['events'], ['create']), namespace: EVENT_NAMESPACE, isNeededBy: handlesEvents },
  { rule: toRule('', ['persistentvolumeclaims', 'persistentvolumes'], ['list']), isNeededBy: watchesPools },
  { rule: toRule('apps', ['daemonsets', 'deployments'], ['list']), isNeededBy: watchesPools },
  { rule: toRule('policy', ['poddisruptionbudgets'], ['list']), isNeededBy: watchesPools },
  { rule: toRule('storage.k8s.io', ['csinodes', 'storageclasses'], ['list']), isNeededBy: watchesPools },
  { rule: toRule('', ['events'], ['create']), isNeededBy: changesPools },
  { rule: toRule('autoscaling', HPAS, ['list']), isNeededBy: hasWorkloads },
  // One that has left the configuration is still to be restored, and its name is not known here.
  {
    rule: toRule('autoscaling', HPAS, ['get', 'patch']),
    isNeededBy: (cluster) => enforces(cluster) && hasWorkloads(cluster),
  },
  {
    rule: toRule('autoscaling', HPAS, ['create']),
    isNeededBy: ({ mode, workloads }) => mode === 'enforce' && workloads.some(({ hpa }) => hpa && !hpa.existing),
  },
  { rule: toRule('autoscaling', HPAS, ['delete']), isNeededBy: ({ mode, prune }) => mode === 'enforce' && prune },
  // The state holds the pauses, which any cluster can have.
  restrictToHome(toRule('', ['configmaps'], ['get']), grantAlways, STATE_NAME),
  restrictToHome(toRule('', ['configmaps'], ['patch']), enforces, STATE_NAME),
  restrictToHome(toRule(COORDINATION, ['leases'], ['get', 'patch']), changesPools, LEASE_NAME),
  // Kubernetes cannot limit a create by name.
  restrictToHome(toRule('', ['configmaps'], ['create']), enforces),
  restrictToHome(toRule(COORDINATION, ['leases'], ['create']), changesPools),
];

export function listRights(given: ClusterSettings[]): Omit<Right, 'isNeededBy'>[] {
  // A job that observes needs to read.
  const clusters = listDistinct([...given, ...given.map(withAllJobs)]);
  const onTargets = clusters.flatMap(({ mode, workloads }) =>
    workloads.flatMap((workload) => defineTargetRules(workload, mode)),
  );
  return [
    ...RIGHTS.filter(({ isNeededBy }) => clusters.some(isNeededBy)),
    ...[...new Map(onTargets.map((each) => [JSON.stringify(each), { rule: each }])).values()],
  ];
}

/** The manifests that give Poolkeeper what these clusters' settings need, and no more. */
export function buildRbacManifests(name: string, clusters: ClusterSettings[]): Manifest[] {
  const needed = listRights(clusters);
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
  // The second is printed even when empty, so that applying it revokes what an earlier configuration needed.
  return [...grant(), ...grant(EVENT_NAMESPACE), ...home];
}
