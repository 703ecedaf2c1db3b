import type { Pod } from '../../lib/cluster/pod.ts';
import type { Resources } from '../../lib/cluster/resources.ts';

// What packing is measured against. It shares no code with the product.

const NAMES = ['cpu', 'memory', 'pods'];

/** The textbook algorithm, with a pod's size as Cluster Autoscaler has it: its share of cpu plus its share of memory. */
export function firstFitDecreasing(pods: Pod[], node: Resources) {
  const sizeOf = ({ cpu = 0, memory = 0 }: Resources) => cpu / node.cpu + memory / node.memory;
  const bins: Resources[] = [];
  for (const requests of pods.map(({ requirements }) => requirements.requests).sort((a, b) => sizeOf(b) - sizeOf(a))) {
    const bin =
      bins.find((free) => NAMES.every((name) => (requests[name] ?? 0) <= free[name])) ??
      bins[bins.push({ ...node }) - 1];
    for (const name of NAMES) bin[name] -= requests[name] ?? 0;
  }
  return bins.length;
}

/** No packing can do with fewer nodes than its scarcest resource fills. */
export function lowerBound(pods: Pod[], node: Resources) {
  const filled = (name: string) =>
    pods.reduce((sum, { requirements }) => sum + (requirements.requests[name] ?? 0), 0) / node[name];
  return Math.ceil(Math.max(...NAMES.map(filled)));
}
