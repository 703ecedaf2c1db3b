import type { V1DeleteOptions, V1Eviction } from '@kubernetes/client-node';
import { createPodInterner, type Pod } from '../cluster/pod.ts';
import { SECOND } from '../primitives/time.ts';
import { apiPod } from './api-pod.ts';
import { joinPath, type Kube, MAX_ITEMS } from './client.ts';
import { findEvictionVersion } from './discovery.ts';
import { findAdmissionRefusal, hasStatus, ignoreStatus, KubeError } from './errors.ts';

const PODS = '/api/v1/pods';

/** The server itself retries a contended disruption budget for up to ten seconds. */
const EVICTION_TIMEOUT = 12 * SECOND;
const HURRIED_TIMEOUT = 3 * SECOND;
/** The pod is gone, or another has its name. */
const GONE = [404, 409];

/** Finished pods hold nothing, and Jobs can leave more of them than a function could read. */
const UNFINISHED = 'status.phase!=Succeeded,status.phase!=Failed';

/** The unfinished pods of one node, or of the whole cluster. */
export function listPods(kube: Kube, node?: string): Promise<Pod[]> {
  return node === undefined
    ? kube.list(PODS, apiPod.transform(createPodInterner()), { fieldSelector: UNFINISHED }, () => hasTooManyPods(kube))
    : kube.list(PODS, apiPod, { fieldSelector: `spec.nodeName=${node},${UNFINISHED}` });
}

/** Whether counts alone show more unfinished pods than a listing may hold. */
async function hasTooManyPods(kube: Kube): Promise<boolean> {
  const excess = ((await kube.count(PODS)) ?? 0) - MAX_ITEMS;
  if (excess <= 0) return false;
  const [succeeded = excess, failed = excess] = await Promise.all(
    ['Succeeded', 'Failed'].map((phase) => kube.count(PODS, { fieldSelector: `status.phase=${phase}` })),
  );
  return succeeded + failed < excess;
}

/** One node's unfinished pods from the API server's cache, which has an index by node and may be a moment behind. */
export function listCachedPods(kube: Kube, node: string): Promise<Pod[]> {
  return kube.list(PODS, apiPod, { fieldSelector: `spec.nodeName=${node},${UNFINISHED}`, resourceVersion: '0' });
}

/** The finished pods that `NAME` or `NAMESPACE/NAME` can mean. */
export async function findFinishedPods(kube: Kube, wanted: string): Promise<Pod[]> {
  const [, namespace, name] = /^(?:([a-z0-9-]+)\/)?([a-z0-9.-]+)$/.exec(wanted) ?? [];
  if (!name) return [];
  const path = namespace ? joinPath('/api/v1/namespaces', namespace, 'pods') : PODS;
  const pods = await kube.list(path, apiPod, { fieldSelector: `metadata.name=${name}` });
  return pods.filter(({ finished }) => finished);
}

export function listUnboundPods(kube: Kube): Promise<Pod[]> {
  return kube.list(PODS, apiPod, { fieldSelector: 'spec.nodeName=,status.phase=Pending' });
}

/** Returns what blocks the eviction, or undefined once the pod is on its way out. */
export async function evictPod(
  kube: Kube,
  pod: Pod,
  graceSeconds: number | undefined,
  { hurried = false } = {},
): Promise<string | undefined> {
  const body: V1Eviction = {
    apiVersion: await findEvictionVersion(kube),
    kind: 'Eviction',
    metadata: { namespace: pod.namespace, name: pod.name },
    deleteOptions: toDeleteOptions(pod, graceSeconds),
  };
  try {
    await kube.write({
      method: 'POST',
      path: `${toPodPath(pod)}/eviction`,
      body,
      timeout: hurried ? HURRIED_TIMEOUT : EVICTION_TIMEOUT,
      once: hurried,
    });
    return undefined;
  } catch (error) {
    const blocker = readBlocker(error);
    if (blocker === undefined && !hasStatus(error, ...GONE)) throw error;
    return blocker;
  }
}

export async function deletePod(kube: Kube, pod: Pod, graceSeconds: number): Promise<void> {
  const body = toDeleteOptions(pod, graceSeconds);
  await ignoreStatus(GONE, kube.write({ method: 'DELETE', path: toPodPath(pod), body }));
}

/** Tells a refusal that is about this pod from a fault, such as a missing right, that is about us. */
function readBlocker(error: unknown): string | undefined {
  if (!(error instanceof KubeError)) return undefined;
  return (
    error.findCause('DisruptionBudget') ??
    error.findCause('NamespaceTerminating') ??
    (/PodDisruptionBudget/i.test(error.explanation) ? error.explanation : findAdmissionRefusal(error))
  );
}

/** Without the UID, a repeat could hit the StatefulSet pod that has since taken the name. */
function toDeleteOptions({ uid }: Pod, gracePeriodSeconds: number | undefined): V1DeleteOptions {
  return { preconditions: { uid }, gracePeriodSeconds };
}

function toPodPath({ namespace, name }: Pod): string {
  return joinPath('/api/v1/namespaces', namespace, 'pods', name);
}
