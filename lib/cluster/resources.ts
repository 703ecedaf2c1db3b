import * as z from 'zod';
import { sumBy } from '../primitives/collections.ts';
import { GIBIBYTE } from './quantity.ts';

/** Amounts by resource name, in the units of `parseQuantity`. What is not named is zero. */
export const resourcesSchema = z.record(z.string(), z.number());
export type Resources = z.output<typeof resourcesSchema>;

/** A name that every object seems to have, such as "constructor", is no resource's, and would spoil every sum. */
export function isResourceName(name: string): boolean {
  return !(name in Object.prototype);
}

export const NVIDIA_GPU = 'nvidia.com/gpu';
export const AMD_GPU = 'amd.com/gpu';
export const GAUDI = 'habana.ai/gaudi';
export const NEURON = 'aws.amazon.com/neuron';
export const NEURON_CORE = 'aws.amazon.com/neuroncore';

/** Each counts whole chips. */
const ACCELERATORS = [NVIDIA_GPU, AMD_GPU, NEURON, GAUDI];

function combineResources(all: Resources[], combine: (amounts: number[]) => number): Resources {
  const names = new Set(all.flatMap(Object.keys));
  return Object.fromEntries([...names].map((name) => [name, combine(all.map((each) => each[name] ?? 0))]));
}

export function sumResources(all: Iterable<Resources>): Resources {
  const sum: Resources = {};
  for (const each of all) addTo(sum, each);
  return sum;
}

export function pickLargest(all: Resources[]): Resources {
  return combineResources(all, (amounts) => Math.max(...amounts));
}

export function pickSmallest(all: Resources[]): Resources {
  return combineResources(all, (amounts) => Math.min(...amounts));
}

export function subtractResources(whole: Resources, part: Resources): Resources {
  const rest = { ...whole };
  addTo(rest, part, -1);
  return rest;
}

export function addTo(sum: Resources, added: Resources, times = 1): void {
  for (const name in added) sum[name] = (sum[name] ?? 0) + times * (added[name] ?? 0);
}

/** The first resource of which more is requested than is free. */
export function findShortage(requests: Resources, free: Resources): string | undefined {
  for (const name in requests) {
    const amount = requests[name] ?? 0;
    if (amount > 0 && amount > (free[name] ?? 0)) return name;
  }
  return undefined;
}

export function isAccelerator(resource: string): boolean {
  return ACCELERATORS.includes(resource) || resource === NEURON_CORE;
}

/** Whether it is an accelerator or, by its name, a share of one. */
export function resemblesAccelerator(resource: string): boolean {
  return isAccelerator(resource) || /gpu|nvidia|neuron/i.test(resource);
}

/** What a plugin or a controller adds to a node some time after it has registered. */
export function listExtendedResources(resources: Resources): string[] {
  return Object.keys(resources).filter((name) => name.includes('/') && (resources[name] ?? 0) > 0);
}

/** The extended resources that are not the VPC's. A plugin may offer an accelerator under any name, whole or in slices. */
export function listDevices(resources: Resources): string[] {
  return listExtendedResources(resources).filter((name) => !name.startsWith('vpc.amazonaws.com/'));
}

export function countGpus(resources: Resources): number {
  return sumBy(ACCELERATORS, (name) => resources[name] ?? 0);
}

/** The three sizes by which nodes are compared and limited. */
export function toSizes(resources: Resources): Record<'cpu' | 'memory' | 'gpu', number> {
  return { cpu: resources.cpu ?? 0, memory: resources.memory ?? 0, gpu: countGpus(resources) };
}

/** One number for some resources, in cores. It stands in for a price, so they count about as they do in EC2's. */
export function measureSize(resources: Resources): number {
  const { cpu, memory, gpu } = toSizes(resources);
  return cpu / 1000 + memory / (8 * GIBIBYTE) + 16 * gpu;
}
