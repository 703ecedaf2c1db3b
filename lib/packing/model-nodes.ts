import type { Pod } from '../cluster/pod.ts';
import { ZONE_LABEL } from '../cluster/selector.ts';
import { remember } from '../primitives/collections.ts';
import { Counts } from '../primitives/counts.ts';
import type { Random } from '../primitives/random.ts';
import type { SimulatedNode } from '../scheduling/filters.ts';
import { ModelNode } from './model-node.ts';
import type { NodeOption } from './node-options.ts';
import type { PodGroups } from './pod-groups.ts';
import type { Vector } from './vectors.ts';

export interface NewNode {
  node: ModelNode;
  option: NodeOption;
  /** From 0 to 1 for each trial: how late it comes, among the nodes that are launched with it. */
  delays: number[];
}

/** Makes the nodes of the scheduler's model. A search asks for the same new nodes again and again, so those are kept. */
export class ModelNodes {
  readonly #zoneReplicas = new Map<string, Int32Array>();
  readonly #launched = new Map<NodeOption, NewNode[]>();

  constructor(
    private readonly groups: PodGroups,
    private readonly random: Random,
    private readonly trials: number,
  ) {}

  describe(node: SimulatedNode, free: Vector, pods: Pod[], takes = this.groups.listMatches(node)): ModelNode {
    const replicas = new Int32Array(this.groups.all.length);
    this.#count(replicas, pods);
    return new ModelNode(
      this.groups.addAttachLimits(free, node),
      this.groups.toVector(node.allocatable),
      takes,
      replicas,
      this.findZoneReplicas(node),
    );
  }

  /** A zone's pods count whether or not their nodes can take more. */
  addToZone(node: Pick<SimulatedNode, 'labels'>, pods: Pod[]): void {
    this.#count(this.findZoneReplicas(node), pods);
  }

  findZoneReplicas({ labels }: Pick<SimulatedNode, 'labels'>): Int32Array {
    return remember(this.#zoneReplicas, labels[ZONE_LABEL] ?? '', () => new Int32Array(this.groups.all.length));
  }

  /** An empty node for each. */
  launch(options: NodeOption[]): NewNode[] {
    const used = new Counts<NodeOption>();
    return options.map((option) => {
      const known = remember(this.#launched, option, (): NewNode[] => []);
      const ordinal = used.change(option, 1) - 1;
      known[ordinal] ??= this.#create(option);
      return known[ordinal];
    });
  }

  /** Puts them in the simulator too, which has to be in a fork. */
  simulate(nodes: NewNode[]): void {
    nodes.forEach(({ node, option }, index) => {
      const [{ offering }] = option.sources;
      const name = `new #${index}`;
      const simulated = { ...offering.sample, name, hostname: name };
      node.nodeInfo = this.groups.simulator.add(simulated, offering.daemons, { open: false });
    });
  }

  #count(replicas: Int32Array, pods: Pod[]): void {
    for (const pod of pods) {
      const { index } = this.groups.findReplicas(pod) ?? {};
      if (index !== undefined) replicas[index] = (replicas[index] ?? 0) + 1;
    }
  }

  #create(option: NodeOption): NewNode {
    const [{ offering }] = option.sources;
    const delays = Array.from({ length: this.trials }, () => this.random.next());
    return { node: this.describe(offering.sample, option.room, [], option.takes), option, delays };
  }
}
