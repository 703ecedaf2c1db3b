import * as z from 'zod';
import { Cached } from '../primitives/cached.ts';
import { listDistinct, remember } from '../primitives/collections.ts';
import type { Kube } from './client.ts';

const version = z.object({ groupVersion: z.string() });
const groupSchema = z.object({ preferredVersion: version.optional(), versions: z.array(version) });
const resourceSchema = z.object({
  name: z.string(),
  kind: z.string(),
  namespaced: z.boolean(),
  group: z.string().optional(),
  version: z.string().optional(),
});
const resourcesSchema = z.object({ resources: z.array(resourceSchema) });

/** Keeps each document for as long as its `Kube`, which is one invocation, so a warm function sees upgrades and new CRDs. */
function createDiscovery<Document>(
  schema: z.ZodType<Document>,
): (kube: Kube, path: string) => Promise<Document | undefined> {
  type Found = { document: Document | undefined };
  type Documents = Map<string, Cached<Found>>;
  const known = new WeakMap<Kube, Documents>();
  return async (kube, path) => {
    const documents = remember(known, kube, (): Documents => new Map());
    const cached = remember(
      documents,
      path,
      () => new Cached<Found>(async () => ({ document: await kube.get(path, schema) })),
    );
    return (await cached.get()).document;
  };
}

const discoverGroup = createDiscovery(groupSchema);
const discoverResources = createDiscovery(resourcesSchema);

/** The API versions of a group that the cluster serves, the preferred one first. */
export async function listServedVersions(kube: Kube, group: string): Promise<string[]> {
  const served = await discoverGroup(kube, `/apis/${group}`);
  return listDistinct([served?.preferredVersion, ...(served?.versions ?? [])].map((each) => each?.groupVersion));
}

export async function listServedResources(
  kube: Kube,
  apiVersion: string,
): Promise<{ base: string; resources: z.output<typeof resourceSchema>[] }> {
  const base = `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`;
  return { base, resources: (await discoverResources(kube, base))?.resources ?? [] };
}

/** The path of a resource in the best version that the cluster serves, or undefined if it serves none. */
export async function findResourcePath(kube: Kube, group: string, resource: string): Promise<string | undefined> {
  for (const apiVersion of await listServedVersions(kube, group)) {
    const { base, resources } = await listServedResources(kube, apiVersion);
    if (resources.some(({ name }) => name === resource)) return `${base}/${resource}`;
  }
  return undefined;
}

export async function findEvictionVersion(kube: Kube): Promise<string> {
  const eviction = (await listServedResources(kube, 'v1')).resources.find(({ name }) => name === 'pods/eviction');
  if (!eviction) throw new Error('The cluster does not serve pods/eviction');
  return `${eviction.group}/${eviction.version}`;
}
