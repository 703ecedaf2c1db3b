import { findRecord, readRemovalReason } from '../../lib/cluster/formats/drain-record.ts';
import { countUnfilled } from '../../lib/cluster/group.ts';
import type { Pod } from '../../lib/cluster/pod.ts';
import { MEBIBYTE } from '../../lib/cluster/quantity.ts';
import type { Resources } from '../../lib/cluster/resources.ts';
import { HOSTNAME_LABEL, ZONE_LABEL } from '../../lib/cluster/selector.ts';
import { compareForEviction, keepsOrder } from '../../lib/drain/evictions.ts';
import { MINUTE } from '../../lib/primitives/time.ts';
import { getSpotPrice, INSTANCE_TYPES, type InstanceType } from '../bench/cost/instance-types.ts';
import type { Phase, ReplicaSet, Workload } from '../bench/cost/workloads.ts';
import { Dice } from '../sandbox/dice.ts';
import { schedule } from './scheduler.ts';
import { affinity, launch, type PoolOptions, spreadOver, World, ZONE_A, ZONE_B, ZONE_C } from './world.ts';

export const NO_WAITS = {
  consolidation: { after: '0s' },
  scaleDown: { after: '0s', delayAfterScaleUp: '0s', delayAfterFailure: '0s' },
};

export const findType = (name: string) => INSTANCE_TYPES.find((type) => type.name === name);

export const EBS = 'ebs.csi.aws.com';

export type MachineType = InstanceType & { devices?: Resources };

const toLaunchType = ({ name, vcpu, memory, maxPods, devices }: MachineType) => ({
  name,
  architecture: 'amd64',
  hardware: { cpu: 1000 * vcpu, memory: memory * MEBIBYTE, ...devices },
  podLimit: maxPods,
});

interface PricedPoolOptions extends PoolOptions {
  name?: string;
  capacityType?: 'on-demand' | 'spot';
  flexible?: string[];
  /** By type, for a group that chooses among several. */
  weights?: Record<string, number>;
}

/** A world whose pools launch real instance types, and whose pods are evicted and scheduled again. */
export class PricedWorld extends World {
  /** How many new nodes become Ready at a time. */
  wave = 1000;
  evictions = 0;
  /** The evicted pods that found no place at once. */
  stranded = 0;
  /** How many volumes each new node can attach. */
  attachLimit: number | undefined;
  readonly #types = new Map<string, MachineType>();
  readonly #dice: Dice;
  readonly #replicas = new Map<ReplicaSet, Set<Pod>>();

  constructor(scaling: object = NO_WAITS, settings: object = {}, seed = 1) {
    super(scaling, settings);
    this.#dice = new Dice(seed);
    this.scalingData.prices = { currency: 'USD', onDemand: {}, spot: {} };
    this.define(INSTANCE_TYPES);
  }

  /** Makes more types known, with their prices. */
  define(types: MachineType[]) {
    const { onDemand, spot } = this.scalingData.prices;
    for (const type of types) {
      this.#types.set(type.name, type);
      onDemand[type.name] = type.price;
      spot[type.name] = Object.fromEntries([ZONE_A, ZONE_B, ZONE_C].map((zone) => [zone, getSpotPrice(type, zone)]));
    }
    return this;
  }

  /** A pool of one type, named after it, or one that may get some `flexible` types too. */
  offer(
    type: string,
    { name = type, capacityType = 'on-demand', flexible, weights, ...options }: PricedPoolOptions = {},
  ) {
    const describe = (each: string) => toLaunchType(this.#types.get(each));
    const flexibleTypes = flexible?.filter((each) => each !== type).map(describe);
    const types = (weights ? Object.keys(weights) : [type]).map(describe);
    const kubelet = { ...launch().kubelet, labels: options.labels ?? {}, taints: options.taints ?? [] };
    const facts = {
      launch: launch({ types, flexibleTypes, capacityType, kubelet }),
      ...options.facts,
    };
    return this.pool(name, {
      ...options,
      size: null,
      facts,
      group: { max: 1000, weighting: weights, ...options.group },
    });
  }

  /** A group for each type, or one flexible group, and the workload's DaemonSets. */
  offerAll({ zones, capacityType, daemons }: Workload, layout: 'groups' | 'flexible') {
    const options = { capacityType, group: { zones } };
    const names = INSTANCE_TYPES.map(({ name }) => name);
    if (layout === 'flexible') this.offer('m6i.large', { ...options, name: 'flexible', flexible: names });
    else for (const name of names) this.offer(name, options);
    for (const { cpu, memory } of daemons) {
      const [model] = this.pods(1, { cpu: `${cpu}m`, memory: `${memory}Mi` });
      this.scalingData.daemons.push(this.snapshot.pods.pop() && model);
    }
    return this;
  }

  /** Returns its name. */
  machine(pool: string, { type = this.facts(pool).launch.types[0].name, ...options } = {}) {
    const { allocatable, maxPods, vcpu, memory, devices } = this.#types.get(type);
    const name = this.node(pool, {
      member: { type, weight: this.group(pool).weighting?.[type] ?? 1 },
      allocatable: { cpu: allocatable.cpu, memory: allocatable.memory * MEBIBYTE, pods: maxPods, ...devices },
      capacity: { cpu: 1000 * vcpu, memory: memory * MEBIBYTE, pods: maxPods, ...devices },
      ...options,
    });
    if (this.attachLimit) this.scalingData.attachLimits.push({ node: name, limits: { [EBS]: this.attachLimit } });
    const { zone } = this.group(pool).members.at(-1);
    Object.assign(this.snapshot.instances.at(-1), { type, zone, capacityType: this.facts(pool).launch.capacityType });
    for (const [index, daemon] of this.scalingData.daemons.entries())
      this.snapshot.pods.push({
        ...daemon,
        kind: 'daemon',
        controller: 'DaemonSet',
        name: `${name}-${index}`,
        uid: `${name}-${index}`,
        node: name,
        unschedulableSince: undefined,
      });
    return name;
  }

  get cost() {
    return this.snapshot.instances.reduce(
      (sum, { type, zone, capacityType }) =>
        sum + (capacityType === 'spot' ? getSpotPrice(this.#types.get(type), zone) : this.#types.get(type).price),
      0,
    );
  }

  get types() {
    return this.snapshot.instances.map(({ type }) => type).sort();
  }

  get pending() {
    return this.#dice
      .shuffled(this.snapshot.pods.filter(({ node }) => !node))
      .sort((a, b) => a.createdAt - b.createdAt);
  }

  /** As the ReplicaSet controller does, it first deletes the pods that share a node with most of their like. */
  scale({ replicaSets }: Workload, phase: Phase) {
    for (const [index, set] of replicaSets.entries()) {
      const pods = this.#replicas.get(set) ?? new Set();
      this.#replicas.set(set, pods);
      const rules = {
        'zone spread': spreadOver(ZONE_LABEL, set.name),
        'host anti-affinity': affinity('podAntiAffinity', HOSTNAME_LABEL, set.name),
      };
      const options = rules[set.constraint] ?? { metadata: { labels: { app: set.name } } };
      const requests = { cpu: `${set.cpu}m`, memory: `${set.memory}Mi` };
      const createdAt = this.now - MINUTE + 1000 * Math.floor(index / 8);
      for (const pod of this.pods(Math.max(0, set[phase] - pods.size), requests, { ...options, createdAt }))
        pods.add(pod);
      const countAlike = ({ node }: Pod) => [...pods].filter((pod) => pod.node === node).length;
      const doomed = this.#dice
        .shuffled([...pods])
        .sort((a, b) => countAlike(b) - countAlike(a))
        .slice(0, pods.size - set[phase]);
      for (const pod of doomed) pods.delete(pod);
      this.snapshot.pods = this.snapshot.pods.filter((pod) => !doomed.includes(pod));
    }
  }

  /** A pass and a minute, in which nodes are drained and launched. Returns what the pass decided. */
  minute() {
    const result = this.pass();
    this.now += MINUTE;
    const draining = this.snapshot.nodes.filter((node) => findRecord(node)?.removal).map(({ name }) => name);
    const evicted = draining.flatMap((name) => this.#evict(name));
    for (const pod of evicted) Object.assign(pod, { node: undefined, createdAt: this.now - MINUTE / 2 });
    this.evictions += evicted.length;
    this.stranded += this.#schedule(evicted).length;
    this.finishRemovals();

    const launches = result.plan.scaling.flatMap(({ pool, actions }) =>
      actions.flatMap(({ launches = [] }) =>
        launches.flatMap((request) => Array(request.count).fill({ ...request, pool: pool.name })),
      ),
    );
    for (const [index, { pool, instanceType: type, zone }] of this.#dice.shuffled(launches).entries()) {
      // A heavy instance stands for several that were asked for.
      if (this.group(pool).weighting && countUnfilled(this.group(pool)) === 0) continue;
      this.machine(pool, { type, zone, age: MINUTE / 2 });
      if ((index + 1) % this.wave === 0) this.#schedule(this.pending);
    }
    this.#schedule(this.pending);
    return result;
  }

  /** Returns whether it came to rest. */
  settle(minutes = 400, watch = (_result: ReturnType<World['pass']>) => undefined) {
    for (let [minute, quiet] = [0, 0]; minute < minutes; minute += 1) {
      const result = this.minute();
      watch(result);
      const isBusy = result.entries.some(
        ({ action, reason }) => action !== 'hold' || /^(waiting-|consolidation)/.test(reason),
      );
      quiet = isBusy ? 0 : quiet + 1;
      if (quiet === 2) return true;
    }
    return false;
  }

  /** A ReplicaSet's pods come back as they are evicted, which is largest first only in consolidation. */
  #evict(name: string) {
    const pods = this.#dice.shuffled(
      this.snapshot.pods.filter(({ node, kind }) => kind === 'ordinary' && node === name),
    );
    const reason = readRemovalReason(findRecord(this.snapshot.nodes.find((node) => node.name === name)));
    return keepsOrder(reason) ? pods.sort(compareForEviction) : pods;
  }

  #schedule(pods: Pod[]) {
    const left = schedule(this.snapshot, pods, this.#dice);
    for (const pod of pods)
      pod.unschedulableSince = pod.node ? undefined : (pod.unschedulableSince ?? this.now - MINUTE / 2);
    return left;
  }
}
