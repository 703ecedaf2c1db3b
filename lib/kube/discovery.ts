import * as z from 'zod';
import { listDistinct } from '../primitives/collections.ts';
import type { Kube } from './client.ts';

const version = z.object({ groupVersion: z.string() });
const groupSchema = z.object({ preferredVersion: version.optional(), versions: z.array(version) }).optional();
const resourceSchema = z.object({
  name: z.string(),
  kind: z.string(),
  namespaced: z.boolean(),
  group: z.string().optional(),
  version: z.string().optional(),
});
const resourcesSchema = z.object({ resources: z.array(resourceSchema) }).optional();

/** The API versions of a group that the cluster serves, the preferred one first. */
export async function listServedVersions(kube: Kube, group: string): Promise<string[]> {
  const served = groupSchema.parse(await kube.discover(`/apis/${group}`));
  return listDistinct([served?.preferredVersion, ...(served?.versions ?? [])].map((each) => each?.groupVersion));
}

export async function listServedResources(
  kube: Kube,
  apiVersion: string,
): Promise<{ base: string; resources: z.output<typeof resourceSchema>[] }> {
  const base = `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`;
  return { base, resources: resourcesSchema.parse(await kube.discover(base))?.resources ?? [] };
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
