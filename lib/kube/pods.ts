import type { V1DeleteOptions, V1Eviction } from '@kubernetes/client-node';
import * as z from 'zod';
import { DRAIN_TAINT } from '../model/drain.ts';
import type { Pod } from '../model/pod.ts';
import { instant, SECOND } from '../model/time.ts';
import { type Kube, pathOf } from './client.ts';
import { evictionApiVersion } from './discovery.ts';
import { hasStatus, KubeError, unless } from './errors.ts';

/** The server itself retries a contended disruption budget for up to ten seconds. */
const EVICTION_TIMEOUT = 12 * SECOND;
const HURRIED_TIMEOUT = 3 * SECOND;
/** The pod is gone, or another has its name. */
const GONE = [404, 409];

const toleration = z.object({
  key: z.string().optional(),
  value: z.string().optional(),
  effect: z.string().optional(),
});

const apiPod = z
  .object({
    metadata: z.object({
      namespace: z.string(),
      name: z.string(),
      uid: z.string(),
      creationTimestamp: instant,
      deletionTimestamp: instant.optional(),
      finalizers: z.array(z.string()).default([]),
      annotations: z.object({ 'kubernetes.io/config.mirror': z.string().optional() }).default({}),
      ownerReferences: z.array(z.object({ kind: z.string() })).default([]),
    }),
    spec: z.object({
      nodeName: z.string().optional(),
      priority: z.number().default(0),
      terminationGracePeriodSeconds: z.number().default(30),
      tolerations: z.array(toleration).default([]),
      volumes: z
        .array(
          z.object({
            name: z.string(),
            persistentVolumeClaim: z.object({ claimName: z.string() }).optional(),
            ephemeral: z.object({}).optional(),
          }),
        )
        .default([]),
    }),
    status: z.object({ phase: z.string().optional() }),
  })
  .transform(({ metadata, spec, status }): Pod => {
    const isMirror = metadata.annotations['kubernetes.io/config.mirror'] !== undefined;
    const isDaemon = metadata.ownerReferences.some(({ kind }) => kind === 'DaemonSet');
    return {
      namespace: metadata.namespace,
      name: metadata.name,
      uid: metadata.uid,
      node: spec.nodeName,
      kind: (isMirror && 'mirror') || (isDaemon && 'daemon') || 'ordinary',
      finished: status.phase === 'Succeeded' || status.phase === 'Failed',
      priority: spec.priority,
      graceSeconds: spec.terminationGracePeriodSeconds,
      createdAt: metadata.creationTimestamp,
      goneBy: metadata.deletionTimestamp,
      finalizers: metadata.finalizers,
      toleratesCordon: [DRAIN_TAINT, 'node.kubernetes.io/unschedulable'].every((taint) =>
        spec.tolerations.some(
          ({ key, value, effect }) => (!key || key === taint) && !value && (!effect || effect === 'NoSchedule'),
        ),
      ),
      volumeClaims: spec.volumes.flatMap(
        ({ name, persistentVolumeClaim, ephemeral }) =>
          persistentVolumeClaim?.claimName ?? (ephemeral ? `${metadata.name}-${name}` : []),
      ),
    };
  });

/** The pods of one node, or of the whole cluster. */
export function listPods(kube: Kube, node?: string): Promise<Pod[]> {
  return kube.list('/api/v1/pods', apiPod, { fieldSelector: node && `spec.nodeName=${node}` });
}

/** Returns what blocks the eviction, or undefined once the pod is on its way out. */
export async function evictPod(
  kube: Kube,
  pod: Pod,
  graceSeconds: number | undefined,
  { hurried = false } = {},
): Promise<string | undefined> {
  const body: V1Eviction = {
    apiVersion: await evictionApiVersion(kube),
    kind: 'Eviction',
    metadata: { namespace: pod.namespace, name: pod.name },
    deleteOptions: deleteOptions(pod, graceSeconds),
  };
  try {
    await kube.send(
      {
        method: 'POST',
        path: `${podPath(pod)}/eviction`,
        body,
        timeout: hurried ? HURRIED_TIMEOUT : EVICTION_TIMEOUT,
        once: hurried,
      },
      z.unknown(),
    );
    return undefined;
  } catch (error) {
    const blocker = blockerIn(error);
    if (blocker === undefined && !hasStatus(error, ...GONE)) throw error;
    return blocker;
  }
}

export async function deletePod(kube: Kube, pod: Pod, graceSeconds: number): Promise<void> {
  const body = deleteOptions(pod, graceSeconds);
  await unless(GONE, kube.send({ method: 'DELETE', path: podPath(pod), body }, z.unknown()));
}

/** Tells a refusal that is about this pod from a fault, such as a missing right, that is about us. */
function blockerIn(error: unknown): string | undefined {
  if (!(error instanceof KubeError)) return undefined;
  const aboutThePod = /PodDisruptionBudget|admission webhook|failed calling webhook|ValidatingAdmissionPolicy/i;
  return (
    error.causeOf('DisruptionBudget') ??
    error.causeOf('NamespaceTerminating') ??
    (aboutThePod.test(error.explanation) ? error.explanation : undefined)
  );
}

/** Without the UID, a repeat could hit the StatefulSet pod that has since taken the name. */
function deleteOptions({ uid }: Pod, gracePeriodSeconds: number | undefined): V1DeleteOptions {
  return { preconditions: { uid }, gracePeriodSeconds };
}

function podPath({ namespace, name }: Pod): string {
  return pathOf('/api/v1/namespaces', namespace, 'pods', name);
}
