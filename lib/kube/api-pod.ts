import * as z from 'zod';
import { DRAIN_TAINT } from '../cluster/formats/drain-record.ts';
import { CORDON_TAINT } from '../cluster/node.ts';
import type { Pod } from '../cluster/pod.ts';
import { tolerates } from '../cluster/pod-requirements.ts';
import { pickLargest } from '../cluster/resources.ts';
import type { Labels } from '../cluster/selector.ts';
import { DAY, END_OF_TIME, instant, parseGoDuration, SECOND } from '../primitives/time.ts';
import { CLUSTER_AUTOSCALER, clientTime, findDoNotDisrupt, quantities, strings } from './fields.ts';
import { type PodSpec, podSpec, readRequirements } from './pod-spec.ts';

const SAFE_TO_EVICT = `${CLUSTER_AUTOSCALER}/safe-to-evict`;

/** No drain can tell a longer one from this, and sums of it stay numbers. */
const LONGEST_GRACE = 365 * DAY;

const containerStatuses = z
  .array(
    z.object({
      name: z.string(),
      allocatedResources: quantities,
      resources: z.object({ requests: quantities }).optional(),
    }),
  )
  .default([]);

const podStatus = z.object({
  phase: z.string().optional(),
  nominatedNodeName: z.string().optional(),
  conditions: z
    .array(
      z.object({
        type: z.string(),
        status: z.string(),
        reason: z.string().optional(),
        lastTransitionTime: clientTime,
      }),
    )
    .default([]),
  containerStatuses,
  initContainerStatuses: containerStatuses,
});

/** The scheduler's binding is recorded under no writer, so one that owns `nodeName` made the pod with it. */
const fieldsOfWriter = z.object({
  manager: z.string().default(''),
  fieldsV1: z
    .object({ 'f:spec': z.object({ 'f:nodeName': z.unknown().optional() }).optional() })
    .optional()
    .catch(undefined),
});

/** A pod as the API server gives it, cut down to what decisions use. */
export const apiPod = z
  .object({
    metadata: z.object({
      namespace: z.string(),
      name: z.string(),
      uid: z.string(),
      resourceVersion: z.coerce.number().optional().catch(undefined),
      creationTimestamp: instant,
      // The server adds the grace period to it, whatever its length.
      deletionTimestamp: instant.optional().catch(END_OF_TIME),
      finalizers: z.array(z.string()).default([]),
      labels: strings,
      annotations: strings,
      managedFields: z.array(fieldsOfWriter).default([]),
      ownerReferences: z.array(z.object({ kind: z.string(), controller: z.boolean().optional() })).default([]),
    }),
    spec: podSpec,
    status: podStatus,
  })
  .transform(({ metadata, spec, status }): Pod => {
    const { namespace, name, labels, annotations, ownerReferences } = metadata;
    const isMirror = annotations['kubernetes.io/config.mirror'] !== undefined;
    const isDaemon =
      ownerReferences.some(({ kind }) => kind === 'DaemonSet') ||
      annotations[`${CLUSTER_AUTOSCALER}/daemonset-pod`] === 'true';
    const kind = (isMirror && 'mirror') || (isDaemon && 'daemon') || 'ordinary';
    const refusal = status.conditions.find(
      (each) => each.type === 'PodScheduled' && each.status === 'False' && each.reason === 'Unschedulable',
    );
    const safety = annotations[SAFE_TO_EVICT];
    const isUnsafe = kind === 'ordinary' && (safety === 'false' || safety === 'on-completion');
    return {
      namespace,
      name,
      uid: metadata.uid,
      node: spec.nodeName,
      kind,
      finished: status.phase === 'Succeeded' || status.phase === 'Failed',
      priority: spec.priority,
      graceSeconds: Math.min(Math.max(spec.terminationGracePeriodSeconds, 0), LONGEST_GRACE / SECOND),
      createdAt: metadata.creationTimestamp,
      goneBy: metadata.deletionTimestamp,
      finalizers: metadata.finalizers,
      toleratesCordon: [DRAIN_TAINT, CORDON_TAINT].every((key) =>
        tolerates(spec.tolerations, { key, effect: 'NoSchedule' }),
      ),
      boundBy: metadata.managedFields.find(({ fieldsV1 }) => fieldsV1?.['f:spec']?.['f:nodeName'])?.manager,
      volumeClaims: spec.volumes.flatMap(
        (volume) => volume.persistentVolumeClaim?.claimName ?? (volume.ephemeral ? `${name}-${volume.name}` : []),
      ),
      labels,
      requirements: readRequirements(applyResize(spec, status), namespace, labels),
      controller: ownerReferences.find(({ controller }) => controller)?.kind,
      unschedulableSince: refusal && (refusal.lastTransitionTime ?? metadata.creationTimestamp),
      resourceVersion: refusal && metadata.resourceVersion,
      isGated: spec.schedulingGates.length > 0 || undefined,
      isUnready: (spec.nodeName !== undefined && isUnready(status)) || undefined,
      nominatedNode: status.nominatedNodeName,
      scaleUpDelay: parseGoDuration(annotations[`${CLUSTER_AUTOSCALER}/pod-scale-up-delay`] ?? ''),
      protectedBy: findDoNotDisrupt(metadata) ?? (isUnsafe ? `${SAFE_TO_EVICT}=${safety}` : undefined),
      safeToEvict: safety === 'true' || undefined,
      localVolumes: listLocalVolumes(spec, annotations),
    };
  });

function isUnready({ phase, conditions }: z.output<typeof podStatus>): boolean {
  return phase === 'Pending' || conditions.some(({ type, status }) => type === 'Ready' && status !== 'True');
}

/** While a container is resized in place, it holds the larger of what it has and what it is to have. */
function applyResize(spec: PodSpec, status: z.output<typeof podStatus>): PodSpec {
  const isInfeasible = status.conditions.some(
    ({ type, reason }) => type === 'PodResizePending' && reason === 'Infeasible',
  );
  const statuses = [...status.containerStatuses, ...status.initContainerStatuses];
  const resize = (container: PodSpec['containers'][number]): typeof container => {
    const { resources: actual, allocatedResources = {} } = statuses.find(({ name }) => name === container.name) ?? {};
    if (!actual) return container;
    return {
      ...container,
      resources: pickLargest([isInfeasible ? {} : container.resources, actual.requests, allocatedResources]),
    };
  };
  return { ...spec, containers: spec.containers.map(resize), initContainers: spec.initContainers.map(resize) };
}

function listLocalVolumes({ volumes }: PodSpec, annotations: Labels): string[] | undefined {
  const dispensable = (annotations[`${SAFE_TO_EVICT}-local-volumes`] ?? '').split(',').map((name) => name.trim());
  const local = volumes.filter(
    ({ name, hostPath, emptyDir }) =>
      (hostPath || (emptyDir && emptyDir.medium !== 'Memory')) && !dispensable.includes(name),
  );
  return local.length > 0 ? local.map(({ name }) => name) : undefined;
}
