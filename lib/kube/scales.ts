import * as z from 'zod';
import { formatTarget, parseApiGroup, type Scale, type Target } from '../cluster/workload.ts';
import { InputError } from '../primitives/errors.ts';
import { joinPath, type Kube } from './client.ts';
import { listServedResources } from './discovery.ts';
import { KubeError } from './errors.ts';
import { readFields } from './fields.ts';
import { updateObject } from './update.ts';

const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
const UNSET = /spec replicas field .* does not exist/;

type Versioned = Scale & { resourceVersion: string };

const metadata = z.object({ resourceVersion: z.string() });
const replicas = z.object({ replicas: z.number().default(0) }).prefault({});
const apiScale = z
  .object({ metadata, spec: replicas, status: replicas })
  .transform(
    ({ metadata, spec, status }): Versioned => ({ ...metadata, desired: spec.replicas, observed: status.replicas }),
  );

const scalePaths = z.object({ specReplicasPath: z.string(), statusReplicasPath: z.string() });
const apiDefinition = z.object({
  spec: z.object({
    versions: z.array(
      z.object({ name: z.string(), subresources: z.object({ scale: scalePaths.optional() }).optional() }),
    ),
  }),
});

/** Throws an InputError if the cluster has no such thing to scale. */
export async function readScale(kube: Kube, target: Target): Promise<Scale> {
  const scale = await (await locate(kube, target)).read();
  if (!scale) throw new InputError(`there is no ${formatTarget(target)}`);
  return { desired: scale.desired, observed: scale.observed };
}

/** Returns whether the target is still there. */
export async function writeScale(kube: Kube, target: Target, wanted: number): Promise<boolean> {
  const change = ({ desired }: Versioned): { spec: { replicas: number } } | undefined =>
    desired === wanted ? undefined : { spec: { replicas: wanted } };
  return (await updateObject(kube, { ...(await locate(kube, target)), schema: apiScale }, change)) !== undefined;
}

async function locate(kube: Kube, target: Target): Promise<{ path: string; read(): Promise<Versioned | undefined> }> {
  const { apiVersion, kind, namespace, name } = target;
  const { base, resources } = await listServedResources(kube, apiVersion);
  const resource = resources.find((each) => each.kind === kind && !each.name.includes('/'));
  if (!resource) throw new InputError(`the cluster serves no ${kind} in ${apiVersion}`);
  if (!resources.some((each) => each.name === `${resource.name}/scale`))
    throw new InputError(`a ${kind} has no scale subresource`);
  if (resource.namespaced !== (namespace !== undefined))
    throw new InputError(`a ${kind} ${namespace ? 'has no' : 'needs a'} namespace`);

  const object = joinPath(base, ...(namespace ? ['namespaces', namespace] : []), resource.name, name);
  const read = async (): Promise<Versioned | undefined> => {
    try {
      return await kube.get(`${object}/scale`, apiScale);
    } catch (error) {
      const isUnset = error instanceof KubeError && error.status === 500 && UNSET.test(error.explanation);
      if (!isUnset) throw error;
      return readByDefinition(kube, object, `${resource.name}.${parseApiGroup(target)}`, apiVersion);
    }
  };
  return { path: `${object}/scale`, read };
}

/** The API server cannot show the scale of a custom resource whose replicas nobody has set. */
async function readByDefinition(
  kube: Kube,
  path: string,
  definition: string,
  apiVersion: string,
): Promise<Versioned | undefined> {
  const [crd, object] = await Promise.all([
    kube.get(joinPath(CRDS, definition), apiDefinition),
    kube.get(path, z.looseObject({ metadata })),
  ]);
  const paths = crd?.spec.versions.find(({ name }) => apiVersion.endsWith(`/${name}`))?.subresources?.scale;
  if (!paths) throw new Error(`The definition ${definition} does not say where ${apiVersion} keeps its replicas`);
  const readNumber = (dotted: string): number | undefined => {
    const keys = dotted.split('.').slice(1);
    return z.number().safeParse(readFields(object, keys.slice(0, -1))[keys.at(-1) ?? '']).data;
  };
  return (
    object && {
      ...object.metadata,
      desired: readNumber(paths.specReplicasPath),
      observed: readNumber(paths.statusReplicasPath) ?? 0,
    }
  );
}
