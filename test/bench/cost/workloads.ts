import { Dice } from '../../sandbox/dice.ts';
import type { Requests } from './instance-types.ts';

export type Phase = 'peak' | 'trough';

export interface ReplicaSet extends Requests, Record<Phase, number> {
  name: string;
  constraint?: 'zone spread' | 'host anti-affinity';
}

export interface Workload {
  name: string;
  replicaSets: ReplicaSet[];
  daemons: (Requests & { name: string })[];
  zones: string[];
  capacityType: 'on-demand' | 'spot';
}

const ZONES = ['us-east-1a', 'us-east-1b', 'us-east-1c'];

const DAEMONS = [
  { name: 'network', cpu: 50, memory: 64 },
  { name: 'proxy', cpu: 100, memory: 128 },
  { name: 'logs', cpu: 200, memory: 400 },
];

/** On demand in one zone, with no daemons. */
export const toWorkload = (name: string, replicaSets: ReplicaSet[]): Workload => ({
  name,
  replicaSets,
  daemons: [],
  zones: ZONES.slice(0, 1),
  capacityType: 'on-demand',
});

/** Many small replicated services. Some keep their size all day, and others shrink to a tenth. */
export function generateServices(seed: number, count = 40): Workload {
  const dice = new Dice(`services ${seed}`);
  const replicaSets = Array.from({ length: count }, (_, index) => {
    const cpu = dice.pick([100, 250, 500, 1000, 2000, 4000]);
    const memory = Math.round((cpu / 1000) * 1024 * dice.pick([1, 2, 2, 4, 4, 8, 12]));
    const peak = dice.pick([2, 3, 4, 6, 8, 12, 20, 30]);
    return { name: `service-${index}`, cpu, memory, peak, trough: Math.ceil(peak / dice.pick([1, 2, 4, 10])) };
  });
  return toWorkload(`services-${seed}`, replicaSets);
}

/** Large pods of few shapes, of which under half make up nearly all the work. */
export function generateBatch(seed: number, count = 12): Workload {
  const dice = new Dice(`batch ${seed}`);
  const replicaSets = Array.from({ length: count }, (_, index) => {
    const cpu = dice.chance(0.5) ? dice.pick([8000, 12_000, 16_000, 24_000, 32_000]) : 6000 + 100 * dice.below(150);
    const memory = 1024 * Math.min(Math.round((cpu / 1000) * (1 + 5 * dice.share())), 96);
    const peak = index < count * 0.4 ? 10 + dice.below(26) : 1 + dice.below(2);
    return { name: `shape-${index}`, cpu, memory, peak, trough: Math.ceil(peak * (0.2 + 0.45 * dice.share())) };
  });
  return toWorkload(`batch-${seed}`, replicaSets);
}

/** Services in three zones with daemons. Half spread over the zones, and some small ones keep to a pod on a node. */
export function generateZonal(seed: number, count = 30): Workload {
  const dice = new Dice(`zonal ${seed}`);
  const replicaSets = generateServices(seed, count).replicaSets.map((set): ReplicaSet => {
    if (dice.chance(0.5)) return { ...set, constraint: 'zone spread' };
    return set.peak <= 8 && dice.chance(0.5) ? { ...set, constraint: 'host anti-affinity' } : set;
  });
  return { ...toWorkload(`zonal-${seed}`, replicaSets), zones: ZONES, daemons: DAEMONS };
}

/** Services on spot, in three zones. */
export function generateSpot(seed: number, count = 30): Workload {
  return { ...generateServices(seed, count), name: `spot-${seed}`, zones: ZONES, capacityType: 'spot' };
}

export const GENERATORS = {
  services: generateServices,
  batch: generateBatch,
  zonal: generateZonal,
  spot: generateSpot,
};
