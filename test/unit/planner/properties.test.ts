import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isPresent } from '../../../lib/cluster/pod.ts';
import { HOSTNAME_LABEL, ZONE_LABEL } from '../../../lib/cluster/selector.ts';
import { planPools } from '../../../lib/planner/planner.ts';
import { listEntries } from '../../../lib/planner/pools-plan.ts';
import { sumBy } from '../../../lib/primitives/collections.ts';
import { SchedulingSimulator } from '../../../lib/scheduling/simulator.ts';
import { firstFitDecreasing } from '../../bench/packing.ts';
import { nodeLabels, oneIn, podsFor, taints, ZONES } from '../arbitrary-pods.ts';
import { SEED } from '../builders.ts';
import { size, World } from '../world.ts';

const between = (min: number, max: number) => fc.integer({ min, max });

const pools = fc.array(
  fc.record({
    size: fc.constantFrom(
      size(4, 16),
      size(8, 16, { 'ephemeral-storage': 2e10 }),
      size(16, 64, { 'nvidia.com/gpu': 2 }),
    ),
    labels: nodeLabels,
    taints: oneIn(3, taints),
    group: fc.record({ min: between(0, 1), max: between(1, 12), zones: fc.subarray(ZONES, { minLength: 1 }) }),
    config: fc.record({
      max: oneIn(3, between(2, 20)),
      min: oneIn(4, between(0, 2)),
      priority: between(0, 1),
      spare: oneIn(5, between(1, 2)),
      overProvision: oneIn(5, between(1, 2)),
    }),
    nodes: between(0, 5),
  }),
  { minLength: 1, maxLength: 4 },
);

const PROTECTIONS = [
  { annotations: { 'poolkeeper.dev/do-not-disrupt': 'true' } },
  { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } },
  { annotations: { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false' } },
  { ownerReferences: [] },
  { namespace: 'guarded' },
];

const workloads = fc.array(
  fc.record({
    pod: podsFor({
      zoneKey: ZONE_LABEL,
      hostKey: HOSTNAME_LABEL,
      namespaces: ['shop'],
      nodeNames: ['pool-0-i-1'],
      claims: [],
    }),
    replicas: between(1, 6),
    isBound: fc.boolean(),
    protection: oneIn(3, fc.constantFrom(...PROTECTIONS)),
  }),
  { maxLength: 12 },
);

const scaling = fc.record({ balance: fc.boolean(), limits: fc.record({ nodes: oneIn(4, between(0, 20)) }) });

/** A cluster whose bound pods are where the scheduler could have put them. */
const worlds = fc.tuple(scaling, pools, workloads, fc.boolean()).map(([settings, given, apps, hasPending]) => () => {
  const world = new World({ ...settings, scaleDown: { after: '0s', delayAfterScaleUp: '0s', maxDrains: 3 } });
  world.scalingData.namespaces.push({ name: 'guarded', labels: {}, protectedBy: 'a mark' });
  given.forEach(({ nodes, ...options }, index) => {
    const { zones, max } = options.group;
    world.pool(`pool-${index}`, options);
    for (let count = 0; count < Math.min(nodes, max); count += 1)
      world.node(`pool-${index}`, { zone: zones[count % zones.length] });
  });
  const made = apps.map(({ pod: { metadata, spec }, replicas, protection, ...app }) => ({
    ...app,
    protection,
    pods: world.pods(replicas, {}, { metadata: { ...metadata, ...protection }, spec }),
  }));
  const simulator = new SchedulingSimulator(
    world.snapshot.pods.map(({ requirements }) => requirements),
    world.scalingData,
  );
  const hosts = world.snapshot.nodes.map((node) => simulator.add({ ...node, attachLimits: {} }, [], { open: true }));
  for (const pod of made.filter(({ isBound }) => isBound || !hasPending).flatMap(({ pods }) => pods)) {
    const [host] = hosts.filter((each) => !simulator.findRefusal(pod, each)).sort((a, b) => a.pods.size - b.pods.size);
    if (host) simulator.place(pod, host);
    Object.assign(pod, { node: host?.node.name, finished: !host && !hasPending });
  }
  return { world, guarded: made.filter(({ protection }) => protection).flatMap(({ pods }) => pods) };
});

/** Also checks that the property had something to say in a fair share of the worlds. */
function forAllWorlds(check: (made: { world: World; guarded }) => boolean) {
  let telling = 0;
  fc.assert(
    fc.property(worlds, (make) => {
      telling += Number(check(make()));
    }),
    { ...SEED, numRuns: Number(process.env.WORLDS ?? SEED.numRuns) },
  );
  expect(telling).toBeGreaterThan(SEED.numRuns / 10);
}

test('sizes stay within the bounds of the group, the pool and the cluster', () => {
  forAllWorlds(({ world }) => {
    const total = () => sumBy(world.snapshot.groups, ({ desired }) => desired);
    const before = total();
    const { sizes, entries } = world.pass();
    for (const { name, min = 0, max = Number.POSITIVE_INFINITY } of world.config.pools) {
      const group = world.group(name);
      const going = entries.filter(({ pool, action }) => pool === name && action === 'cordon').length;
      if (name in sizes) expect(group.desired).toBeLessThanOrEqual(Math.min(group.max, max));
      if (going > 0)
        expect(group.members.length - going).toBeGreaterThanOrEqual(Math.max(group.min, Math.min(min, group.max)));
    }
    expect(total()).toBeLessThanOrEqual(
      Math.max(before, world.config.scaling.limits.nodes ?? Number.POSITIVE_INFINITY),
    );
    return total() > before;
  });
});

test('a second pass changes nothing', () => {
  forAllWorlds(({ world }) => {
    const changes = () => world.pass().entries.filter(({ action }) => action !== 'hold');
    const first = changes();
    expect(changes()).toEqual([]);
    return first.length > 0;
  });
});

test('planning changes nothing that it is given', () => {
  const freeze = (value) => {
    if (typeof value === 'object' && value !== null && !Object.isFrozen(value))
      Object.values(Object.freeze(value)).forEach(freeze);
    return value;
  };
  forAllWorlds(({ world }) => {
    const { entries } = world.decide();
    const plan = planPools(freeze(structuredClone(world.snapshot)), freeze(world.config), world.now);
    expect(listEntries(plan, 'planned')).toEqual(entries);
    return entries.some(({ action }) => action !== 'hold');
  });
});

test('no protected pod is moved', () => {
  forAllWorlds(({ world, guarded }) => {
    const { removed } = world.pass();
    const holding = guarded.filter(isPresent).flatMap(({ node }) => node ?? []);
    expect(removed.filter((name) => holding.includes(name))).toEqual([]);
    return removed.length > 0 && holding.length > 0;
  });
});

test('the order in which things are listed does not matter', () => {
  forAllWorlds(({ world }) => {
    const { entries } = world.decide();
    for (const list of [world.snapshot.nodes, world.snapshot.pods, world.snapshot.groups, world.scalingData.pools])
      list.reverse();
    expect(world.decide().entries).toEqual(entries);
    return entries.some(({ action }) => action !== 'hold');
  });
});

test('packing is at least as tight as first-fit decreasing', () => {
  const mix = fc.array(fc.tuple(between(1, 20), between(1, 4000), between(1, 16_000)), { minLength: 1, maxLength: 12 });
  fc.assert(
    fc.property(mix, (apps) => {
      const world = new World().pool('general', { group: { max: 1000 } });
      for (const [replicas, cpu, memory] of apps) world.pods(replicas, { cpu: `${cpu}m`, memory: `${memory}Mi` });
      expect(world.decide().sizes.general).toBeLessThanOrEqual(firstFitDecreasing(world.snapshot.pods, size(4, 16)));
    }),
    SEED,
  );
});
