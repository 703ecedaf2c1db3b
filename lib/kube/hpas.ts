import * as z from 'zod';
import { OWNER_KEY, SAVED_KEY } from '../cluster/pool-resource.ts';
import type { Hpa } from '../cluster/workload.ts';
import { toCanonical } from '../primitives/collections.ts';
import { joinPath, type Kube } from './client.ts';
import { listServedVersions } from './discovery.ts';
import { ignoreStatus } from './errors.ts';
import { strings } from './fields.ts';
import { type MergePatch, updateObject } from './update.ts';

/** They have the same fields. Version 1 cannot say what the others can. */
const VERSIONS = ['autoscaling/v2', 'autoscaling/v2beta2'];
const RESOURCE = 'horizontalpodautoscalers';

type Spec = Pick<Hpa, 'target' | 'min' | 'max' | 'metrics'>;
type Place = Pick<Hpa, 'namespace' | 'name'>;

const metric = z
  .object({
    type: z.string(),
    resource: z
      .object({ name: z.string(), target: z.object({ averageUtilization: z.number().optional() }) })
      .optional(),
  })
  .transform(({ type, resource }) => [resource?.name ?? type, resource?.target.averageUtilization ?? 0] as const);

const apiHpa = z
  .object({
    metadata: z.object({
      namespace: z.string(),
      name: z.string(),
      uid: z.string(),
      resourceVersion: z.string(),
      labels: strings,
      annotations: strings,
    }),
    spec: z.object({
      scaleTargetRef: z.object({ apiVersion: z.string().default(''), kind: z.string(), name: z.string() }),
      minReplicas: z.number().default(1),
      maxReplicas: z.number(),
      metrics: z.array(metric).nullish(),
    }),
  })
  .transform(
    ({ metadata: { labels, annotations, ...metadata }, spec }): Hpa => ({
      ...metadata,
      owner: labels[OWNER_KEY],
      target: spec.scaleTargetRef,
      min: spec.minReplicas,
      max: spec.maxReplicas,
      metrics: Object.fromEntries(spec.metrics ?? []),
      saved: annotations[SAVED_KEY],
    }),
  );

export async function listHpas(kube: Kube): Promise<Hpa[]> {
  return kube.list(`${await findBase(kube)}/${RESOURCE}`, apiHpa);
}

/** Returns the HPA of that name, which another may have made first. */
export async function createHpa(
  kube: Kube,
  { namespace, name }: Place,
  spec: Spec,
  owner: string,
): Promise<Hpa | undefined> {
  const path = joinPath(await findBase(kube), 'namespaces', namespace, RESOURCE);
  const body = { metadata: { name, labels: { [OWNER_KEY]: owner } }, spec: toApi(spec) };
  return (
    (await ignoreStatus([409], kube.send({ method: 'POST', path, body }, apiHpa))) ??
    kube.get(joinPath(path, name), apiHpa)
  );
}

/** Writes the fields that `change` alters, and no other. Returns undefined if the HPA is gone. */
export async function updateHpa(kube: Kube, known: Hpa, change: (current: Hpa) => Hpa): Promise<Hpa | undefined> {
  const target = { path: await findPath(kube, known), schema: apiHpa };
  return updateObject(kube, target, (current) => buildPatch(current, change(current)), known);
}

/** Returns whether it was still as it had been seen, and so still ours. */
export async function deleteHpa(kube: Kube, hpa: Hpa): Promise<boolean> {
  const path = await findPath(kube, hpa);
  const current = await kube.get(path, apiHpa);
  if (current?.uid !== hpa.uid || current.owner !== hpa.owner) return false;
  const body = { preconditions: { uid: hpa.uid, resourceVersion: current.resourceVersion } };
  return (await ignoreStatus([404, 409], kube.write({ method: 'DELETE', path, body }))) !== undefined;
}

async function findBase(kube: Kube): Promise<string> {
  const served = await listServedVersions(kube, 'autoscaling');
  const version = VERSIONS.find((each) => served.includes(each));
  if (!version) throw new Error(`The cluster serves neither ${VERSIONS.join(' nor ')}`);
  return `/apis/${version}`;
}

async function findPath(kube: Kube, { namespace, name }: Place): Promise<string> {
  return joinPath(await findBase(kube), 'namespaces', namespace, RESOURCE, name);
}

function toApi({ target, min, max, metrics }: Spec): Record<string, unknown> {
  return {
    scaleTargetRef: target,
    minReplicas: min,
    maxReplicas: max,
    metrics: Object.keys(metrics)
      .sort()
      .map((name) => ({
        type: 'Resource',
        resource: { name, target: { type: 'Utilization', averageUtilization: metrics[name] } },
      })),
  };
}

function buildPatch(before: Hpa, after: Hpa): MergePatch | undefined {
  const was = toApi(before);
  const changed = Object.entries(toApi(after)).filter(([key, value]) => toCanonical(value) !== toCanonical(was[key]));
  if (changed.length === 0 && before.saved === after.saved) return undefined;
  const metadata = before.saved === after.saved ? {} : { annotations: { [SAVED_KEY]: after.saved ?? null } };
  return { metadata, spec: Object.fromEntries(changed) };
}
