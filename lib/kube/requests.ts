import * as z from 'zod';
import { pickLargest, type Resources, sumResources } from '../cluster/resources.ts';
import { quantities } from './fields.ts';

// https://github.com/kubernetes/kubernetes/blob/release-1.34/staging/src/k8s.io/component-helpers/resource/helpers.go

const POD_LEVEL = /^(cpu|memory|hugepages-.*)$/;

/** The API server fills missing requests in from limits on a pod, but not on a template for pods. */
export const requested = z
  .object({ requests: quantities, limits: quantities })
  .prefault({})
  .transform(({ requests, limits }): Resources => ({ ...limits, ...requests }));

export interface Container {
  resources: Resources;
  restartPolicy?: string | undefined;
}

export interface Sizes {
  containers: Container[];
  initContainers: Container[];
  resources?: { requests: Resources } | undefined;
  overhead: Resources;
}

export function isSidecar({ restartPolicy }: Container): boolean {
  return restartPolicy === 'Always';
}

/** What the scheduler sets aside for a pod: the most that it needs at any moment, from its start to its end. */
export function sumRequests({ containers, initContainers, resources, overhead }: Sizes): Resources {
  const sum = (some: Container[]): Resources => sumResources(some.map((container) => container.resources));
  const running = sum([...containers, ...initContainers.filter(isSidecar)]);
  const starting = initContainers.map((each, index) =>
    sum([...initContainers.slice(0, index).filter(isSidecar), each]),
  );
  const podLevel = Object.entries(resources?.requests ?? {}).filter(([name]) => POD_LEVEL.test(name));
  return sumResources([
    { ...pickLargest([running, ...starting]), ...Object.fromEntries(podLevel) },
    overhead,
    { pods: 1 },
  ]);
}
