import type { Pod } from '../cluster/pod.ts';
import { pickLargest, type Resources } from '../cluster/resources.ts';
import type { PersistentVolumeClaim } from '../cluster/scaling-data.ts';
import { HOSTNAME_LABEL, type Labels, selects } from '../cluster/selector.ts';
import { groupBy, listDistinct, remember } from '../primitives/collections.ts';
import { Counts } from '../primitives/counts.ts';
import type { SimulatedNode } from '../scheduling/filters.ts';
import type { SchedulingSimulator } from '../scheduling/simulator.ts';
import type { Vector } from './vectors.ts';
import { addVector } from './vectors.ts';

/** Beyond so many groups, pods whose requests are within this share of each other all count as the largest. */
const MAX_GROUPS = 200;
const SIMILAR = 0.1;
const SPREAD_CONTROLLERS = ['ReplicaSet', 'ReplicationController', 'StatefulSet'];

/** Replicas that the scheduler cannot tell apart. */
export interface PodGroup {
  index: number;
  pods: [Pod, ...Pod[]];
  requests: Vector;
  cpu: number;
  memory: number;
  /** Only the simulator can tell whether one fits on a node that has room for it. */
  dependsOnPods: boolean;
  /** The scheduler prefers nodes and zones that have few of them. */
  isSpreadByDefault: boolean;
  /** The commonest rules between pods, by which packing keeps close to what the simulator will allow. */
  isOnePerNode: boolean;
  spreadsOverZones: boolean;
}

/** Some pods as numbers, which a search can try far more often than it could the simulator. */
export class PodGroups {
  readonly all: PodGroup[];
  readonly #resources: string[];
  /** Those of the pods' volumes. A vector ends with a number of attachments for each. */
  readonly #drivers: string[];
  readonly #users = new Counts<PersistentVolumeClaim>();
  readonly #byLabels = new Map<Labels, PodGroup[]>();
  /** Most groups ask the same of a node's labels and taints, so one pod answers for them all. */
  readonly #spokesmen: Pod[];

  constructor(
    readonly simulator: SchedulingSimulator,
    pods: Pod[],
  ) {
    const replicas = [...groupBy(pods, (pod) => simulator.findEquivalents(pod)).values()].flatMap((alike) => [
      ...groupBy(alike, ({ labels }) => labels).values(),
    ]);
    const requested = replicas.flatMap(([pod]) => Object.keys(pod?.requirements.requests ?? {}));
    this.#resources = listDistinct(['cpu', 'memory', ...requested.sort()]);
    const claims = pods
      .filter(({ volumeClaims }) => volumeClaims.length > 0)
      .flatMap((pod) => simulator.listClaims(pod));
    for (const claim of claims) this.#users.change(claim, 1);
    this.#drivers = listDistinct(claims.map(({ driver }) => driver)).sort();
    this.all = (replicas.length > MAX_GROUPS ? this.#mergeSimilar(replicas) : replicas)
      .flatMap(([first, ...others]): PodGroup['pods'][] => (first ? [[first, ...others]] : []))
      .map((own, index) => this.#describe(own, index));
    for (const group of this.all) remember(this.#byLabels, group.pods[0].labels, (): PodGroup[] => []).push(group);

    const known = new Map<string, Pod>();
    this.#spokesmen = this.all.map(({ pods: [pod] }) => remember(known, describeAsked(pod), () => pod));
  }

  /** The group of a pod that need not be one of these. */
  findReplicas({ labels, requirements }: Pod): PodGroup | undefined {
    return this.#byLabels.get(labels)?.find(({ pods: [first] }) => first.requirements === requirements);
  }

  toVector(resources: Resources): Vector {
    const vector = new Float64Array(this.#resources.length + this.#drivers.length);
    for (const [index, name] of this.#resources.entries()) vector[index] = Math.max(0, resources[name] ?? 0);
    return vector;
  }

  /** What some queued pods request in all. */
  sumRequests(queued: { group: PodGroup }[]): Vector {
    const sum = this.toVector({});
    for (const { group } of queued) addVector(sum, group.requests, 1);
    return sum;
  }

  /** A copy with the volumes that the node can attach in all. Only the simulator counts those that it has already. */
  addAttachLimits(room: Vector, { attachLimits }: Pick<SimulatedNode, 'attachLimits'>): Vector {
    return this.#addAttachments(room, (driver) => attachLimits[driver] ?? Number.POSITIVE_INFINITY);
  }

  #addAttachments(vector: Vector, count: (driver: string) => number): Vector {
    const copy = vector.slice();
    copy.set(this.#drivers.map(count), this.#resources.length);
    return copy;
  }

  /** For each group, whether the node's labels and taints suit it. */
  listMatches(node: SimulatedNode): boolean[] {
    const known = new Map<Pod, boolean>();
    return this.#spokesmen.map((pod) => remember(known, pod, () => this.simulator.matchesNode(pod, node)));
  }

  #mergeSimilar(replicas: Pod[][]): Pod[][] {
    const toKey = ([pod]: Pod[], index: number): string | number => {
      if (!pod || this.simulator.dependsOnPods(pod)) return index;
      const sizes = this.toVector(pod.requirements.requests).map((amount) => Math.round(Math.log(amount) / SIMILAR));
      return `${sizes.join()} ${describeAsked(pod)}`;
    };
    const similar = groupBy(replicas.entries(), ([index, own]) => toKey(own, index));
    return [...similar.values()].map((entries) => entries.flatMap(([, own]) => own));
  }

  #describe(pods: PodGroup['pods'], index: number): PodGroup {
    const [pod] = pods;
    const { hostPorts, antiAffinity, spread } = pod.requirements;
    const requests = pickLargest(listDistinct(pods.map(({ requirements }) => requirements.requests)));
    const shunsItself = antiAffinity.some(({ selector }) => selector && selects(selector, pod.labels));
    // A node attaches a volume once, however many of its pods share it.
    const own = this.simulator.listClaims(pod).filter((claim) => this.#users.get(claim) === 1);
    return {
      index,
      pods,
      requests: this.#addAttachments(
        this.toVector(requests),
        (name) => own.filter(({ driver }) => driver === name).length,
      ),
      cpu: requests.cpu ?? 0,
      memory: requests.memory ?? 0,
      dependsOnPods: this.simulator.dependsOnPods(pod),
      isSpreadByDefault:
        spread.length === 0 &&
        SPREAD_CONTROLLERS.includes(pod.controller ?? '') &&
        pods.every(({ labels }) => labels === pod.labels),
      isOnePerNode: hostPorts.length > 0 || shunsItself,
      spreadsOverZones: spread.some(({ term }) => term.topologyKey !== HOSTNAME_LABEL),
    };
  }
}

/** What the pod asks of a node's labels and taints. */
function describeAsked({ requirements: { nodeSelector, nodeTerms, tolerations }, volumeClaims, uid }: Pod): string {
  return JSON.stringify([nodeSelector, nodeTerms, tolerations, volumeClaims.length > 0 && uid]);
}
