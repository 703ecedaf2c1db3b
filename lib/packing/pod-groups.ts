import type { Pod } from '../cluster/pod.ts';
import type { Resources } from '../cluster/resources.ts';
import { HOSTNAME_LABEL, type Labels, selects } from '../cluster/selector.ts';
import { groupBy, listDistinct, remember } from '../primitives/collections.ts';
import type { SimulatedNode } from '../scheduling/filters.ts';
import type { SchedulingSimulator } from '../scheduling/simulator.ts';

/** Amounts of the resources that some pod requests, with cpu and memory first. */
export type Vector = Float64Array;

/** Replicas that the scheduler cannot tell apart. */
export interface PodGroup {
  index: number;
  pods: [Pod, ...Pod[]];
  requests: Vector;
  cpu: number;
  memory: number;
  /** Only the simulator can tell whether one fits on a node that has room for it. */
  dependsOnPods: boolean;
  /** The commonest of those rules, by which packing keeps close to what the simulator will allow. */
  isOnePerNode: boolean;
  spreadsOverZones: boolean;
}

/** Some pods as numbers, which a search can try far more often than it could the simulator. */
export class PodGroups {
  readonly all: PodGroup[];
  readonly #resources: string[];
  readonly #byLabels = new Map<Labels, PodGroup[]>();
  /** Most groups ask the same of a node's labels and taints, so one pod answers for them all. */
  readonly #spokesmen: Pod[];

  constructor(
    readonly simulator: SchedulingSimulator,
    pods: Pod[],
  ) {
    const replicas = [...groupBy(pods, (pod) => simulator.findEquivalents(pod)).values()]
      .flatMap((alike) => [...groupBy(alike, ({ labels }) => labels).values()])
      .flatMap(([first, ...others]): PodGroup['pods'][] => (first ? [[first, ...others]] : []));
    const requested = replicas.flatMap(([{ requirements }]) => Object.keys(requirements.requests));
    this.#resources = listDistinct(['cpu', 'memory', ...requested.sort()]);
    this.all = replicas.map((own, index) => this.#describe(own, index));
    for (const group of this.all) remember(this.#byLabels, group.pods[0].labels, (): PodGroup[] => []).push(group);

    const known = new Map<string, Pod>();
    this.#spokesmen = replicas.map(([pod]) => {
      const { nodeSelector, nodeTerms, tolerations } = pod.requirements;
      const asked = [nodeSelector, nodeTerms, tolerations, pod.volumeClaims.length > 0 && pod.uid];
      return remember(known, JSON.stringify(asked), () => pod);
    });
  }

  /** The group of a pod that need not be one of these. */
  findReplicas({ labels, requirements }: Pod): PodGroup | undefined {
    return this.#byLabels.get(labels)?.find(({ pods: [first] }) => first.requirements === requirements);
  }

  toVector(resources: Resources): Vector {
    return Float64Array.from(this.#resources, (name) => Math.max(0, resources[name] ?? 0));
  }

  /** For each group, whether the node's labels and taints suit it. */
  listMatches(node: SimulatedNode): boolean[] {
    const known = new Map<Pod, boolean>();
    return this.#spokesmen.map((pod) => remember(known, pod, () => this.simulator.matchesNode(pod, node)));
  }

  #describe(pods: PodGroup['pods'], index: number): PodGroup {
    const [pod] = pods;
    const { requests, hostPorts, antiAffinity, spread } = pod.requirements;
    const shunsItself = antiAffinity.some(({ selector }) => selector && selects(selector, pod.labels));
    return {
      index,
      pods,
      requests: this.toVector(requests),
      cpu: requests.cpu ?? 0,
      memory: requests.memory ?? 0,
      dependsOnPods: this.simulator.dependsOnPods(pod),
      isOnePerNode: hostPorts.length > 0 || shunsItself,
      spreadsOverZones: spread.some(({ term }) => term.topologyKey !== HOSTNAME_LABEL),
    };
  }
}

/** The largest share of any resource that the requests take. Above 1, they do not fit. */
export function measureShare(requests: Vector, room: Vector): number {
  let share = 0;
  for (let index = 0; index < requests.length; index += 1) {
    const amount = requests[index] ?? 0;
    if (amount > 0) share = Math.max(share, amount / (room[index] ?? 0));
  }
  return share;
}

export function hasRoom(free: Vector, requests: Vector): boolean {
  for (let index = 0; index < requests.length; index += 1)
    if ((requests[index] ?? 0) > (free[index] ?? 0)) return false;
  return true;
}

export function addVector(sum: Vector, added: Vector, times: number): void {
  for (let index = 0; index < added.length; index += 1) sum[index] = (sum[index] ?? 0) + times * (added[index] ?? 0);
}
