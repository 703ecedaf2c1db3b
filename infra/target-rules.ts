import type { V1PolicyRule } from '@kubernetes/client-node';
import { parseApiGroup } from '../lib/cluster/workload.ts';
import type { ClusterSettings, WorkloadConfig } from '../lib/config/schema.ts';

/**
 * The rights on one workload's target, by its name. They hold in every namespace, since a Role cannot be applied to
 * one that does not exist yet.
 */
export function defineTargetRules(
  { target, hpa, mode: own }: WorkloadConfig,
  mode: ClusterSettings['mode'],
): V1PolicyRule[] {
  const group = parseApiGroup(target);
  const { resource = pluralize(target.kind), name } = target;
  const writes = mode === 'enforce' && own !== 'observe' && !hpa;
  const scale = {
    apiGroups: [group],
    resources: [`${resource}/scale`],
    resourceNames: [name],
    verbs: writes ? ['get', 'patch'] : ['get'],
  };
  if (!group.includes('.')) return [scale];
  // For a custom resource whose replicas are unset.
  return [
    scale,
    { ...scale, resources: [resource], verbs: ['get'] },
    {
      apiGroups: ['apiextensions.k8s.io'],
      resources: ['customresourcedefinitions'],
      resourceNames: [`${resource}.${group}`],
      verbs: ['get'],
    },
  ];
}

/** The usual plural. There is no cluster to ask here, so `resource` says any other. */
function pluralize(kind: string): string {
  const word = kind.toLowerCase();
  if (/[^aeiou]y$/.test(word)) return `${word.slice(0, -1)}ies`;
  return /(s|x|z|ch|sh)$/.test(word) ? `${word}es` : `${word}s`;
}
