import fc from 'fast-check';
import { HOSTNAME_LABEL, ZONE_LABEL } from '../../lib/cluster/selector.ts';
import { NOW } from '../unit/builders.ts';
import { affinity, size, spreadOver, World, ZONE_A, ZONE_B, ZONE_C } from '../unit/world.ts';

export const NODE = size(16, 64);
const PODS_PER_NODE = 30;
const REPLICAS = 10;
export const ZONES = [ZONE_A, ZONE_B, ZONE_C];
const isLight = (index: number, nodes: number) => index < nodes / 3;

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
  const names = Array.from({ length: nodes }, (_, index) =>
    world.node(ZONES[index % 3], { taints: isLight(index, nodes) ? unneeded : [] }),
  );
  addWorkloads(world, names, { constrained, pending: true });
  return world;
}

/** Thirty pods on each node, which are small on the first third of them, and as many pending as there are nodes. */
export function addWorkloads(world: World, names: string[], { constrained, pending }: Record<string, boolean>) {
  const nodes = names.length;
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
    const pods = workload((isLight(first, nodes) ? small : larger)[index], { on: names[first] });
    for (const [replica, pod] of pods.entries()) pod.node = names[first + replica];
  }
  if (!pending) return;
  for (const requests of requestsFrom(3, nodes / REPLICAS, [2000, 6000, 14_000], [4096, 16_384, 57_344]))
    workload(requests);
}

const SHAPES = {
  plain: (app: string) => ({ metadata: { labels: { app } } }),
  'zone spread': (app: string) => spreadOver(ZONE_LABEL, app),
  'host spread': (app: string) => spreadOver(HOSTNAME_LABEL, app),
  'host anti-affinity': (app: string) => affinity('podAntiAffinity', HOSTNAME_LABEL, app),
};
export const SHAPE_NAMES = Object.keys(SHAPES);

/** Thirty groups of three zones, each of another size and with a full node in each zone, and a burst of some workloads. */
export function burst(pods: number, shape: string, { workloads = 1, max = 100_000, isVaried = false } = {}) {
  const world = new World();
  for (let index = 0; index < 30; index += 1) {
    const [name, cores] = [`group-${index}`, 2 ** (1 + (index % 6))];
    world.pool(name, {
      size: size(cores, cores * 2 ** (index / 12 + 1)),
      labels: { name },
      group: { zones: ZONES, max },
    });
    for (const zone of ZONES) world.pods(1, { cpu: String(cores) }, { on: world.node(name, { zone }) });
  }
  requestsFrom(7, workloads, [250, 500, 1000, 1500], [512, 1024, 2048]).forEach((requests, index) => {
    const options = SHAPES[shape](`app-${index}`);
    if (!isVaried) world.pods(pods / workloads, requests, options);
    else
      for (let pod = 0; pod < pods / workloads; pod += 1)
        world.pods(1, { ...requests, memory: `${500_000 + pod}Ki` }, options);
  });
  return world;
}

/** Pods of as many Jobs, each with requests of its own, that are too large for 100 pools or select none of them. */
export function hopelessJobs(pods: number) {
  const world = new World();
  for (let index = 0; index < 100; index += 1) {
    const name = `group-${index}`;
    world.pool(name, { size: size(4 + index, 16 + index), labels: { name }, group: { zones: ZONES } });
  }
  for (let index = 0; index < pods; index += 1) {
    const metadata = { labels: { 'job-name': `job-${index}` } };
    if (index % 2) world.pods(1, { cpu: `${200_000 + index}m` }, { metadata });
    else
      world.pods(
        1,
        { cpu: '100m', memory: `${1000 + index}Ki` },
        { metadata, spec: { nodeSelector: { name: `none-${index % 50}` } } },
      );
  }
  return world;
}
