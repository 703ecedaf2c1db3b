import * as z from 'zod';
import { OWNER_KEY, SAVED_KEY } from '../../cluster/pool-resource.ts';
import { joinPath, type Kube } from '../../kube/client.ts';
import { findResourcePath } from '../../kube/discovery.ts';
import { ignoreStatus } from '../../kube/errors.ts';
import { readFields, strings } from '../../kube/fields.ts';
import { instant } from '../../primitives/time.ts';

/** Any of Karpenter's objects. Where things are in its spec depends on its generation. */
export const apiObject = z
  .object({
    metadata: z.object({
      name: z.string(),
      uid: z.string(),
      resourceVersion: z.string(),
      deletionTimestamp: instant.optional(),
      labels: strings,
      annotations: strings,
    }),
    spec: z.unknown().optional(),
    status: z.object({ providerID: z.string().optional() }).optional(),
  })
  .transform(({ metadata: { annotations, deletionTimestamp, ...metadata }, spec, status }) => ({
    ...metadata,
    deletedAt: deletionTimestamp,
    owner: metadata.labels[OWNER_KEY],
    saved: annotations[SAVED_KEY],
    providerId: status?.providerID ?? '',
    spec,
  }));
export type ApiObject = z.output<typeof apiObject>;

const classReference = z.object({ name: z.string(), kind: z.string().optional() });

/** The name of the class that the object refers to, if that is of the given kind. */
export function readClass({ spec }: ApiObject, path: readonly string[], kind: string): string | undefined {
  const reference = classReference.safeParse(readFields(spec, path)).data;
  return (reference?.kind ?? kind) === kind ? reference?.name : undefined;
}

/** A kind that is not installed has no objects. One that is installed and cannot be listed is an error. */
export async function listObjects(kube: Kube, group: string, resource: string): Promise<ApiObject[]> {
  const collection = await findResourcePath(kube, group, resource);
  return collection ? kube.list(collection, apiObject) : [];
}

/** Returns whether it was still there, and still the object that was meant. */
export async function deleteObject(
  kube: Kube,
  group: string,
  resource: string,
  { name, uid }: { name: string; uid: string },
): Promise<boolean> {
  const collection = await findResourcePath(kube, group, resource);
  if (!collection) return false;
  const request = { method: 'DELETE', path: joinPath(collection, name), body: { preconditions: { uid } } } as const;
  return (await ignoreStatus([404, 409], kube.write(request))) !== undefined;
}
