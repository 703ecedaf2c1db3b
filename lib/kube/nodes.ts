import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { DRAIN_KEY } from '../cluster/formats/drain-record.ts';
import { type Node, taintSchema } from '../cluster/node.ts';
import { HOSTNAME_LABEL } from '../cluster/selector.ts';
import { instant } from '../primitives/time.ts';
import { joinPath, type Kube } from './client.ts';
import { CLUSTER_AUTOSCALER, clientTime, findDoNotDisrupt, quantities, strings } from './fields.ts';
import { type MergePatch, updateObject } from './update.ts';

const NODES = '/api/v1/nodes';
const LABEL_VALUE = /^[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?$/;
const EC2_PROVIDER_ID = /^(?:aws:\/\/.*\/|\/*)(i-[0-9a-f]+)$/;
const COMPUTE_TYPES = new Map<string | undefined, Node['compute']>([
  ['fargate', 'fargate'],
  ['hybrid', 'hybrid'],
  ['auto', 'auto-mode'],
]);
const KUBELET_STATES = new Map<string | undefined, Node['kubelet']>([
  ['True', 'ready'],
  ['Unknown', 'silent'],
]);

const SCALE_DOWN_DISABLED = `${CLUSTER_AUTOSCALER}/scale-down-disabled`;

const condition = z.object({ type: z.string(), status: z.string(), lastTransitionTime: clientTime });
const owner = z.object({ apiVersion: z.string(), kind: z.string(), name: z.string(), uid: z.string() });

const apiNode = z
  .object({
    metadata: z.object({
      name: z.string(),
      uid: z.string(),
      resourceVersion: z.string(),
      creationTimestamp: instant,
      labels: strings,
      annotations: strings,
      ownerReferences: z.array(owner).default([]),
    }),
    spec: z.object({
      providerID: z.string().default(''),
      unschedulable: z.boolean().default(false),
      taints: z.array(taintSchema).default([]),
    }),
    status: z.object({ conditions: z.array(condition).default([]), capacity: quantities, allocatable: quantities }),
  })
  .transform(({ metadata, spec, status }): Node => {
    const instanceId = parseProviderId(spec.providerID);
    const claim = metadata.ownerReferences.find(({ apiVersion }) => apiVersion.startsWith('karpenter.sh/'));
    const ready = status.conditions.find(({ type }) => type === 'Ready');
    const others = status.conditions
      .filter((each) => each !== ready)
      .map(({ type, status, lastTransitionTime }) => ({ type, status, since: lastTransitionTime }));
    const { annotations } = metadata;
    return {
      name: metadata.name,
      uid: metadata.uid,
      resourceVersion: metadata.resourceVersion,
      instanceId,
      compute: COMPUTE_TYPES.get(metadata.labels['eks.amazonaws.com/compute-type']) ?? (instanceId ? 'ec2' : 'other'),
      kubelet: KUBELET_STATES.get(ready?.status) ?? 'unready',
      unschedulable: spec.unschedulable,
      labels: metadata.labels,
      taints: spec.taints,
      claim: claim && { kind: claim.kind, name: claim.name, uid: claim.uid },
      drain: annotations[DRAIN_KEY],
      createdAt: metadata.creationTimestamp,
      kubeletSince: ready?.lastTransitionTime ?? metadata.creationTimestamp,
      conditions: others.length > 0 ? others : undefined,
      capacity: status.capacity,
      allocatable: status.allocatable,
      protectedBy: annotations[SCALE_DOWN_DISABLED] === 'true' ? SCALE_DOWN_DISABLED : findDoNotDisrupt(metadata),
      delayedBy: Object.keys(annotations).find((key) => key.startsWith(`delay-deletion.${CLUSTER_AUTOSCALER}/`)),
    };
  });

/** The scheme matters: a hybrid node's providerID can end in something that looks like an instance id. */
export function parseProviderId(providerId: string): string | undefined {
  return EC2_PROVIDER_ID.exec(providerId)?.[1];
}

export function getNode(kube: Kube, name: string): Promise<Node | undefined> {
  return kube.get(joinPath(NODES, name), apiNode);
}

export function listNodes(kube: Kube, labelSelector?: string): Promise<Node[]> {
  return kube.list(NODES, apiNode, { labelSelector });
}

/**
 * Finds nodes by their hostname label, which on EKS is their name. They come in one call from the API server's cache,
 * which may be behind.
 */
export async function listCachedNodes(kube: Kube, names: string[]): Promise<Node[]> {
  const labelSelector = `${HOSTNAME_LABEL} in (${names.filter((name) => LABEL_VALUE.test(name))})`;
  return kube.list(NODES, apiNode, { labelSelector, resourceVersion: '0' });
}

/**
 * Writes what `change` makes of the node. Returns undefined if the Node is gone, or if another has taken its name,
 * as happens when an address is reused.
 */
export async function updateNode(kube: Kube, known: Node, change: (current: Node) => Node): Promise<Node | undefined> {
  const node = await updateObject(
    kube,
    { path: joinPath(NODES, known.name), schema: apiNode },
    (current) => (current.uid === known.uid ? buildPatch(current, change(current)) : undefined),
    known,
  );
  return node?.uid === known.uid ? node : undefined;
}

function buildPatch(before: Node, after: Node): MergePatch | undefined {
  if (isDeepStrictEqual(before, after)) return undefined;
  const labels = Object.keys({ ...before.labels, ...after.labels })
    .filter((key) => before.labels[key] !== after.labels[key])
    .map((key) => [key, after.labels[key] ?? null]);
  return {
    metadata: { labels: Object.fromEntries(labels), annotations: { [DRAIN_KEY]: after.drain ?? null } },
    spec: {
      unschedulable: before.unschedulable === after.unschedulable ? undefined : after.unschedulable || null,
      taints: isDeepStrictEqual(before.taints, after.taints) ? undefined : after.taints,
    },
  };
}
