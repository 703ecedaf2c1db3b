import fc from 'fast-check';
import { HOSTNAME_LABEL, ZONE_LABEL } from '../../lib/cluster/selector.ts';
import { NOW } from '../unit/builders.ts';
import { affinity, size, spreadOver, World, ZONE_A, ZONE_B, ZONE_C } from '../unit/world.ts';

export const NODE = size(16, 64);
const PODS_PER_NODE = 30;
const REPLICAS = 10;
const ZONES = [ZONE_A, ZONE_B, ZONE_C];

export function requestsFrom(seed: number, count: number, cpus: number[], mebibytes: number[]) {
  const requests = fc.record({
    cpu: fc.constantFrom(...cpus).map((cpu) => `${cpu}m`),
    memory: fc.constantFrom(...mebibytes).map((memory) => `${memory}Mi`),
  });
  return fc.sample(requests, { seed, numRuns: count, unbiased: true });
}

/** Every fifth workload takes one of these in turn. */
const CONSTRAINTS = [
  (app: string) => spreadOver(ZONE_LABEL, app),
  (app: string) => spreadOver(HOSTNAME_LABEL, app),
  (app: string) => affinity('podAntiAffinity', HOSTNAME_LABEL, app),
];

/**
 * Three zonal pools, with thirty pods on each node and as many pending as there are nodes. A third of the nodes are
 * under half full and have been marked for long enough, so removing them is simulated too.
 */
export function largeCluster(nodes: number, { constrained }: { constrained: boolean }) {
  const world = new World({ scaleDown: { delayAfterScaleUp: '0s' } });
  for (const zone of ZONES) world.pool(zone, { size: NODE, group: { zones: [zone], max: 100_000 } });
  const unneeded = [{ key: 'poolkeeper.dev/unneeded', value: String(NOW / 1000 - 3600), effect: 'PreferNoSchedule' }];
  const isLight = (index: number) => index < nodes / 3;
  const names = Array.from({ length: nodes }, (_, index) =>
    world.node(ZONES[index % 3], { taints: isLight(index) ? unneeded : [] }),
  );
  let apps = 0;
  const workload = (requests: object, options = {}) => {
    const app = `app-${++apps}`;
    const shape = constrained && apps % 5 === 0 ? CONSTRAINTS[apps % 3](app) : { metadata: { labels: { app } } };
    return world.pods(REPLICAS, requests, { ...shape, ...options });
  };

  const running = (nodes * PODS_PER_NODE) / REPLICAS;
  const [small, larger] = [
    requestsFrom(1, running, [50, 100, 250], [128, 256, 512]),
    requestsFrom(2, running, [250, 400, 500], [512, 1024, 2048]),
  ];
  for (let index = 0; index < running; index += 1) {
    const first = (index * REPLICAS) % nodes;
    const pods = workload((isLight(first) ? small : larger)[index], { on: names[first] });
    for (const [replica, pod] of pods.entries()) pod.node = names[first + replica];
  }
  for (const requests of requestsFrom(3, nodes / REPLICAS, [2000, 6000, 14_000], [4096, 16_384, 57_344]))
    workload(requests);
  return world;
}
