import * as z from 'zod';
import { distinct } from '../model/collections.ts';
import type { Kube } from './client.ts';

const version = z.object({ groupVersion: z.string() });
const groupSchema = z.object({ preferredVersion: version.optional(), versions: z.array(version) }).optional();
const resourcesSchema = z
  .object({
    resources: z.array(z.object({ name: z.string(), group: z.string().optional(), version: z.string().optional() })),
  })
  .optional();

/** The path of a resource in the best version that the cluster serves, or undefined if it serves none. */
export async function resourcePath(kube: Kube, group: string, resource: string): Promise<string | undefined> {
  const served = groupSchema.parse(await kube.discover(`/apis/${group}`));
  const versions = distinct([served?.preferredVersion, ...(served?.versions ?? [])].map((each) => each?.groupVersion));
  for (const groupVersion of versions) {
    const listed = resourcesSchema.parse(await kube.discover(`/apis/${groupVersion}`));
    if (listed?.resources.some(({ name }) => name === resource)) return `/apis/${groupVersion}/${resource}`;
  }
  return undefined;
}

export async function evictionApiVersion(kube: Kube): Promise<string> {
  const core = resourcesSchema.parse(await kube.discover('/api/v1'));
  const eviction = core?.resources.find(({ name }) => name === 'pods/eviction');
  if (!eviction) throw new Error('The cluster does not serve pods/eviction');
  return `${eviction.group}/${eviction.version}`;
}
