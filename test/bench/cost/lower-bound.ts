import type { InstanceType, Requests } from './instance-types.ts';
import type { Phase, Workload } from './workloads.ts';

// What cost is measured against. It shares no code with the product.

type Offering = Pick<InstanceType, 'allocatable' | 'price'>;

const sum = (all: Requests[]): Requests => ({
  cpu: all.reduce((total, { cpu }) => total + cpu, 0),
  memory: all.reduce((total, { memory }) => total + memory, 0),
});

/**
 * The least that a workload could cost in dollars an hour if nodes and pods could be cut at will. It is a linear
 * programme with two constraints, so an optimum buys at most two kinds of node, and trying every pair solves it.
 */
export function findLowerBound({ replicaSets, daemons }: Workload, phase: Phase, offerings: Offering[]) {
  const need = sum(replicaSets.map((set) => ({ cpu: set.cpu * set[phase], memory: set.memory * set[phase] })));
  const overhead = sum(daemons);
  const nodes = offerings
    .map(({ allocatable: { cpu, memory }, price }) => ({
      cpu: cpu - overhead.cpu,
      memory: memory - overhead.memory,
      price,
    }))
    .filter(({ cpu, memory }) => cpu > 0 && memory > 0);

  const alone = nodes.map(({ cpu, memory, price }) => price * Math.max(need.cpu / cpu, need.memory / memory));
  const inPairs = nodes.flatMap((a) =>
    nodes.flatMap((b) => {
      // Cramer's rule, for the counts that meet both needs exactly.
      const determinant = a.cpu * b.memory - b.cpu * a.memory;
      const ofA = (need.cpu * b.memory - b.cpu * need.memory) / determinant;
      const ofB = (a.cpu * need.memory - need.cpu * a.memory) / determinant;
      return determinant > 0 && ofA >= 0 && ofB >= 0 ? [ofA * a.price + ofB * b.price] : [];
    }),
  );
  return Math.min(...alone, ...inPairs);
}
