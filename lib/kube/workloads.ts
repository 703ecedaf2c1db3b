import * as z from 'zod';
import type { Daemon, Namespace, PodDisruptionBudget } from '../cluster/scaling-data.ts';
import type { Kube } from './client.ts';
import { findResourcePath } from './discovery.ts';
import { findDoNotDisrupt, labelSelector, strings } from './fields.ts';
import { podSpec, readRequirements } from './pod-spec.ts';

const daemonSet = z.object({
  metadata: z.object({ namespace: z.string(), deletionTimestamp: z.string().optional() }),
  spec: z.object({ template: z.object({ metadata: z.object({ labels: strings }), spec: podSpec }) }),
});

const budget = z.object({
  metadata: z.object({ namespace: z.string(), name: z.string() }),
  spec: z.object({ selector: labelSelector.nullish() }),
  status: z.object({ disruptionsAllowed: z.number().default(0) }).prefault({}),
});

const namespace = z.object({ metadata: z.object({ name: z.string(), labels: strings, annotations: strings }) });

/** The pod that each DaemonSet would put on a new node. */
export async function listDaemons(kube: Kube): Promise<Daemon[]> {
  const sets = await kube.list('/apis/apps/v1/daemonsets', daemonSet);
  return sets
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map(({ metadata: { namespace }, spec: { template } }) => {
      const { labels } = template.metadata;
      return { namespace, labels, requirements: readRequirements(template.spec, namespace, labels) };
    });
}

export async function listPodDisruptionBudgets(kube: Kube): Promise<PodDisruptionBudget[]> {
  const path = await findResourcePath(kube, 'policy', 'poddisruptionbudgets');
  if (!path) throw new Error('The cluster does not serve poddisruptionbudgets');
  // An empty selector means every pod in policy/v1, and meant none before it.
  const least = path.startsWith('/apis/policy/v1beta1/') ? 1 : 0;
  return (await kube.list(path, budget)).flatMap(({ metadata, spec: { selector }, status }) =>
    selector && selector.length >= least ? [{ ...metadata, selector, allowed: status.disruptionsAllowed }] : [],
  );
}

export async function listNamespaces(kube: Kube): Promise<Namespace[]> {
  return (await kube.list('/api/v1/namespaces', namespace)).map(({ metadata }) => ({
    name: metadata.name,
    labels: metadata.labels,
    protectedBy: findDoNotDisrupt(metadata),
  }));
}
