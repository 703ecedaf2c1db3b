import { sumResources, toSizes } from '../../cluster/resources.ts';
import { sumBy } from '../../primitives/collections.ts';
import type { Expander } from './expander.ts';

/**
 * The unused shares of cpu, memory and GPUs, added up. Rounded, so that a tie goes by name and not by noise.
 * https://github.com/kubernetes/autoscaler/blob/cluster-autoscaler-release-1.34/cluster-autoscaler/expander/waste/waste.go
 */
export const scoreWaste: Expander = (option) => {
  const nodes = option.estimate();
  const free = Object.values(toSizes(sumResources(nodes.map((node) => node.free))));
  const whole = Object.values(toSizes(sumResources(nodes.map(({ allocatable }) => allocatable))));
  return Math.round(1e6 * sumBy(free.entries(), ([index, amount]) => amount / Math.max(1, whole[index] ?? 0)));
};
