import { DRAIN_TAINT } from '../cluster/formats/drain-record.ts';
import type { PodRequirements } from '../cluster/pod-requirements.ts';
import type { PersistentVolumeClaim, ScalingData } from '../cluster/scaling-data.ts';
import { getLabel, HOSTNAME_LABEL, type Labels, NAME_KEY } from '../cluster/selector.ts';
import { remember } from '../primitives/collections.ts';
import { type EquivalenceGroup, EquivalenceGroups, type Hint, type Peers } from './equivalence.ts';
import { CORDON, findMismatch, type PodInfo, type SimulatedNode } from './filters.ts';
import { FreeCapacityIndex } from './free-capacity-index.ts';
import { NodeInfo } from './node-info.ts';
import { GLANCE } from './search-budget.ts';
import { type Judgement, Topology } from './topology.ts';
import { reaches, Storage } from './volumes.ts';

/** Keys that single out one node. */
const PERSONAL_KEYS = [HOSTNAME_LABEL, NAME_KEY];

/** A cluster on which pods and nodes can be tried out, by the scheduler's rules, and every change undone. */
export class SchedulingSimulator {
  readonly #topology: Topology;
  readonly #storage: Storage;
  /** The node labels that some pod or volume asks about. Nodes that agree on them, and on taints, share an index. */
  readonly #askedKeys: string[];
  readonly #indexes = new Map<string, { sample: SimulatedNode; index: FreeCapacityIndex }>();
  readonly #indexesByLabels = new Map<Labels, { sample: SimulatedNode; index: FreeCapacityIndex }>();
  readonly #groups: EquivalenceGroups;
  readonly #open = new Map<NodeInfo, FreeCapacityIndex>();
  readonly #undo: (() => void)[] = [];
  #trials = 0;
  #ranks = 0;
  #eras = 0;
  #era = 0;
  #steps = 0;

  /** Takes the requirements of every pod that will be put on it or tried. */
  constructor(
    allRequirements: PodRequirements[],
    { namespaces, persistentVolumeClaims: claims }: Pick<ScalingData, 'namespaces' | 'persistentVolumeClaims'>,
    private readonly budget = Number.POSITIVE_INFINITY,
  ) {
    this.#topology = new Topology(allRequirements, namespaces);
    this.#storage = new Storage(claims);
    this.#groups = new EquivalenceGroups(allRequirements, this.#topology);
    const asked = new Set([...listKeysAsked(allRequirements, claims), ...this.#topology.keys]);
    this.#askedKeys = [...asked].filter((key) => !PERSONAL_KEYS.includes(key));
  }

  /** Once the budget is spent, searches end early, and a pod that they leave over may still have a place. */
  get isSpent(): boolean {
    return this.#steps > this.budget;
  }

  spend(steps: number): void {
    this.#steps += steps;
  }

  /** Runs a search that can be done without, on a budget of its own. Undefined if that does not last. */
  attempt<Result>(steps: number, search: () => Result): Result | undefined {
    const before = this.#steps;
    this.#steps = Math.max(before, this.budget - steps);
    const result = search();
    const { isSpent } = this;
    this.#steps = before;
    return isSpent ? undefined : result;
  }

  findEquivalents(pod: PodInfo): EquivalenceGroup {
    return this.#groups.find(pod);
  }

  findPeers(pod: PodInfo): Peers | undefined {
    return this.#groups.findPeers(pod);
  }

  /** Whether more than their requests decides which pods can share a node with it, or can run beside it in a zone. */
  dependsOnPods(pod: PodInfo): boolean {
    return this.#topology.concerns(pod) || pod.requirements.hostPorts.length > 0 || Boolean(pod.volumeClaims?.length);
  }

  /** Adds a node with its pods. Only an `open` one is given more by `schedulePod`. */
  add(node: SimulatedNode, pods: PodInfo[], { open }: { open: boolean }): NodeInfo {
    const nodeInfo = new NodeInfo(node, this.#ranks++);
    if (this.#trials > 0) this.spend(2 + pods.length);
    this.#countNode(node, 1);
    for (const pod of pods) this.#apply(pod, nodeInfo, 1);
    this.#addUndo(() => {
      for (const pod of pods) this.#apply(pod, nodeInfo, -1);
    });
    if (!open) return nodeInfo;
    const index = this.#findIndex(node);
    index.push(nodeInfo);
    this.#open.set(nodeInfo, index);
    this.#addUndo(() => {
      index.pop();
      this.#open.delete(nodeInfo);
    });
    return nodeInfo;
  }

  isOpen(nodeInfo: NodeInfo): boolean {
    return this.#open.has(nodeInfo);
  }

  /** Has `schedulePod` pass the node over from now on. */
  close(nodeInfo: NodeInfo): void {
    const index = this.#open.get(nodeInfo);
    this.#open.delete(nodeInfo);
    index?.update(nodeInfo, undefined);
    this.#addUndo(() => {
      if (index) this.#open.set(nodeInfo, index);
      index?.update(nodeInfo, nodeInfo.free);
    });
  }

  /**
   * Takes every pod off a node and cordons it. It stays in the simulation, as it does in the cluster while its pods look
   * for a place: an empty domain that holds topology spread down.
   */
  vacate(nodeInfo: NodeInfo): void {
    this.close(nodeInfo);
    const era = this.#era;
    this.#era = ++this.#eras;
    this.#addUndo(() => {
      this.#era = era;
    });
    for (const pod of [...nodeInfo.pods]) this.#count(pod, nodeInfo, -1);
    this.#countNode(nodeInfo.node, -1);
    this.#countNode(
      { ...nodeInfo.node, taints: [...nodeInfo.node.taints, CORDON, { ...CORDON, key: DRAIN_TAINT }] },
      1,
    );
  }

  place(pod: PodInfo, nodeInfo: NodeInfo): void {
    this.#count(pod, nodeInfo, 1);
  }

  /** Puts the pod on the first open node that it fits. */
  schedulePod(pod: PodInfo): NodeInfo | undefined {
    const { requirements } = pod;
    const claims = this.#storage.listClaims(pod);
    const topology = this.#topology.judge(pod);
    const refusal = this.judge(pod, topology);
    const asksNothing = requirements.nodeSelector.length + claims.length === 0 && !requirements.nodeTerms;
    const isPersonal = !asksNothing && listKeysAsked([requirements], claims).some((key) => PERSONAL_KEYS.includes(key));
    let first: NodeInfo | undefined;
    const isLater = (nodeInfo: NodeInfo): boolean => first !== undefined && nodeInfo.rank > first.rank;
    const [{ hostLimit }, equivalents, peers] = [topology, this.findEquivalents(pod), this.findPeers(pod)];
    let refusals = 0;
    const accepts = (nodeInfo: NodeInfo): boolean => {
      if (isLater(nodeInfo) || refusal(nodeInfo) === undefined) return true;
      refusals += 1;
      return false;
    };
    for (const { sample, index } of this.#indexes.values()) {
      if (!index.mayHaveRoom(requirements.requests) || topology.findRefusal(sample, HOSTNAME_LABEL)) continue;
      if (!isPersonal && !this.matchesNode(pod, sample)) continue;
      const hint = hostLimit === undefined ? undefined : equivalents.findHint(index, hostLimit);
      const before = refusals;
      const from = Math.max(this.#readHint(hint), this.#skipCrowded(peers, index, topology));
      const found = index.findFirst(requirements.requests, accepts, from);
      if (hint && refusals > before) this.#moveHint(hint, found ? index.findSlot(found) : index.length);
      if (found && !isLater(found)) first = found;
    }
    this.spend(1 + this.#indexes.size * GLANCE + refusals);
    if (first) this.place(pod, first);
    return first;
  }

  /** Why the scheduler would not put the pod on this node, or undefined if it could. */
  findRefusal(pod: PodInfo, nodeInfo: NodeInfo): string | undefined {
    return this.judge(pod)(nodeInfo);
  }

  /** Gives `findRefusal` for one pod and many nodes. It holds until the next pod is placed. */
  judge(pod: PodInfo, topology = this.#topology.judge(pod)): (nodeInfo: NodeInfo) => string | undefined {
    const claims = this.#storage.listClaims(pod);
    return (nodeInfo) =>
      findMismatch(pod.requirements, nodeInfo.node) ??
      nodeInfo.findShortage(pod) ??
      this.#storage.findRefusal(claims, nodeInfo) ??
      topology.findRefusal(nodeInfo.node);
  }

  /** Whether the node's labels and taints suit the pod and its volumes, whatever else is in the simulation. */
  matchesNode(pod: PodInfo, node: SimulatedNode): boolean {
    return (
      !findMismatch(pod.requirements, node) && this.#storage.listClaims(pod).every((claim) => reaches(claim, node))
    );
  }

  listClaims(pod: PodInfo): PersistentVolumeClaim[] {
    return this.#storage.listClaims(pod);
  }

  /** What the pod needs that the simulator knows nothing of. */
  findUnmodelled(pod: PodInfo): string | undefined {
    const claim = this.#storage.listClaims(pod).find(({ unmodelled }) => unmodelled);
    return pod.requirements.unmodelled ?? (claim && `the claim ${claim.name} ${claim.unmodelled}`);
  }

  /** Makes some changes, and undoes them unless `keep` is content with their result. */
  fork<Result>(changes: () => Result, keep: (result: Result) => boolean = () => false): Result {
    const mark = this.#undo.length;
    this.#trials += 1;
    const result = changes();
    this.#trials -= 1;
    if (!keep(result)) for (const undo of this.#undo.splice(mark).reverse()) undo();
    if (this.#trials === 0) this.#undo.length = 0;
    return result;
  }

  /** The slot before which each node has as many of the pod's peers as it may, or no room for any. */
  #skipCrowded(peers: Peers | undefined, index: FreeCapacityIndex, { hostLimit, findRefusal }: Judgement): number {
    if (!peers?.keepsApartByHost || hostLimit === undefined) return 0;
    const hint = peers.group.findHint(index, hostLimit);
    const from = this.#readHint(hint);
    const found = index.findFirst(peers.least, ({ node }) => !findRefusal(node), from);
    const slot = found ? index.findSlot(found) : index.length;
    if (slot > from) this.#moveHint(hint, slot);
    this.spend(Math.max(0, slot - from) * GLANCE);
    return slot;
  }

  #readHint(hint: Hint | undefined): number {
    return hint?.era === this.#era ? hint.slot : 0;
  }

  #moveHint(hint: Hint, slot: number): void {
    const before = { ...hint };
    Object.assign(hint, { slot, era: this.#era });
    this.#addUndo(() => Object.assign(hint, before));
  }

  #findIndex(node: SimulatedNode): FreeCapacityIndex {
    const known = this.#indexesByLabels.get(node.labels);
    if (known?.sample.taints === node.taints && known.sample.unschedulable === node.unschedulable) return known.index;
    const taints = node.taints.filter(({ effect }) => effect !== 'PreferNoSchedule');
    const kind = JSON.stringify([node.unschedulable, taints, this.#askedKeys.map((key) => getLabel(node.labels, key))]);
    const { index } = remember(this.#indexes, kind, () => ({ sample: node, index: new FreeCapacityIndex() }));
    this.#indexesByLabels.set(node.labels, { sample: node, index });
    return index;
  }

  #countNode(node: SimulatedNode, change: 1 | -1): void {
    this.#topology.countNode(node, change);
    this.#addUndo(() => this.#topology.countNode(node, negate(change)));
  }

  #count(pod: PodInfo, nodeInfo: NodeInfo, change: 1 | -1): void {
    this.#apply(pod, nodeInfo, change);
    this.#addUndo(() => this.#apply(pod, nodeInfo, negate(change)));
  }

  #apply(pod: PodInfo, nodeInfo: NodeInfo, change: 1 | -1): void {
    nodeInfo.count(pod, change);
    this.#topology.countPod(pod, nodeInfo.node, change);
    this.#storage.count(pod, change);
    this.#open.get(nodeInfo)?.update(nodeInfo, nodeInfo.free);
  }

  #addUndo(undo: () => void): void {
    if (this.#trials > 0) this.#undo.push(undo);
  }
}

function negate(change: 1 | -1): 1 | -1 {
  return change === 1 ? -1 : 1;
}

function listKeysAsked(allRequirements: PodRequirements[], claims: PersistentVolumeClaim[]): string[] {
  const selectors = [
    ...allRequirements.flatMap(({ nodeSelector, nodeTerms = [] }) => [nodeSelector, ...nodeTerms]),
    ...claims.flatMap(({ places }) => places.flat()),
  ];
  return selectors.flatMap((selector) => selector.map(({ key }) => key));
}
