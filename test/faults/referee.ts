import { MINUTE, SECOND } from '../../lib/primitives/time.ts';
import type { AwsCall } from '../sandbox/aws/front.ts';
import { listIn } from '../sandbox/aws/lifecycle.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import type { KubeCall } from '../sandbox/kube/front.ts';
import { CLUSTER_LABEL } from '../sandbox/kube/workloads.ts';
import { BudgetReferee, RETIREMENT_BUDGET, RETIREMENTS } from './budget-referee.ts';
import type { LaunchReferee } from './launch-referee.ts';
import { LeaseReferee } from './lease-referee.ts';
import { readState } from './state.ts';

const NOTICE = 2 * MINUTE;
/** For the calls, between the last moment at which a grace period fits and the deletion. */
const LEEWAY = 10 * SECOND;

/** How long after a change a function may still act on what it read before. */
const LONGEST_RUN = 40 * SECOND;
/** How long a budget holds against sleep. */
const EVICTION_TIMEOUT = 2 * MINUTE;

const RECORD = 'poolkeeper.dev/drain';

/** Watches each call as it takes effect, and the state at the end. It shares no code with the product. */
export class Referee {
  readonly violations: string[] = [];
  launches: LaunchReferee | undefined;
  calmSince = Number.POSITIVE_INFINITY;
  /** When AWS takes each instance that it has warned of or holds. */
  readonly deadlines = new Map<string, number>();
  /** Until when each of those has time for its budgets, whatever its pods' grace periods. */
  readonly #patience = new Map<string, number>();
  /** The instances whose end is accounted for. */
  readonly ended = new Set<string>();
  /** The machines that are to be repaired, and the size of each one's pool. */
  readonly #broken = new Map<string, { isDead: boolean; size: number; group: string }>();
  /** The groups that sleep: since when, and until when. */
  readonly #sleeps = new Map<string, { start: number; end: number }>();
  /** A zone that is shifted away from, and since when Poolkeeper has had that on record. */
  #shift: { zone: string; end: number; knownSince?: number } | undefined;
  /** The UIDs of the pods whose eviction has been asked for. */
  readonly #asked = new Set<string>();
  readonly #uncordonedAt = new Map<string, number>();
  readonly #lease: LeaseReferee;
  readonly #budget: BudgetReferee;
  /** The input of each instance's last call. One that Auto Scaling has refused may be made again. */
  readonly #decremented = new Map<string, object>();

  constructor(
    private readonly cluster: Cluster,
    private readonly now: () => number,
    retirementBudget = RETIREMENT_BUDGET,
  ) {
    this.#lease = new LeaseReferee(cluster);
    this.#budget = new BudgetReferee(cluster, now, retirementBudget);
    cluster.aws.witness = (call) => this.#seeAws(call);
    cluster.kube.witness = (call) => this.#seeKube(call);
  }

  /** EC2 gives two minutes, and budgets hold for at least the first. */
  seeWarning(id: string) {
    this.deadlines.set(id, this.now() + NOTICE);
    this.#patience.set(id, this.now() + NOTICE / 2);
  }

  /** The hook may hold the instance for 500 minutes, and budgets hold for 30. */
  seeHook(id: string) {
    this.deadlines.set(id, this.now() + 500 * MINUTE);
    this.#patience.set(id, this.now() + 30 * MINUTE);
  }

  seeBroken({ id, group }, terms: { isDead: boolean; size: number }) {
    this.#broken.set(id, { ...terms, group });
  }

  seeSleep(group: string, end: number) {
    this.#sleeps.set(group, { start: this.now(), end });
  }

  seeWaking(group: string) {
    this.#sleeps.get(group).end = this.now();
  }

  #isAsleep(group: string) {
    return this.now() < this.#sleeps.get(group)?.end + LONGEST_RUN;
  }

  /** The instances that wait in that zone will get no pods. */
  async seeShift(zone: string, end: number) {
    this.#shift = { zone, end };
    await this.launches?.seeDemandChange();
  }

  #isShifted(zone: string) {
    const { zone: shifted, knownSince = Number.POSITIVE_INFINITY, end } = this.#shift ?? {};
    return zone === shifted && this.now() > knownSince + LONGEST_RUN && this.now() < end - SECOND;
  }

  async #seeAws(call: AwsCall) {
    const { action, input } = call;
    this.#lease.seeAws(call);
    if (action === 'CreateFleet') this.violations.push(...(await this.launches.findViolations(call)));
    const zone = input['AvailabilityZones.member.1'] ?? input['LaunchTemplateConfigs.1.Overrides.1.AvailabilityZone'];
    if (this.#isShifted(zone)) this.violations.push(`${action} launches in ${zone}, which is shifted away from`);
    const id = input.InstanceId ?? input['InstanceId.1'] ?? input['InstanceIds.member.1'];
    if (input.ShouldDecrementDesiredCapacity === 'true') {
      const earlier = this.cluster.aws.calls.find((each) => each.input === this.#decremented.get(id));
      if (earlier && earlier.status !== 400)
        this.violations.push(`${id} is decremented twice, and the first answer was ${earlier.status ?? 'not given'}`);
      this.#decremented.set(id, input);
    }
    for (const each of action === 'DetachInstances' ? listIn(input, 'InstanceIds.') : []) {
      if (!('poolkeeper.dev/detached' in (await this.cluster.machines.tagsOf({ id: each }))))
        this.violations.push(`${each} is detached with no tag that leads to it`);
    }
    if (!/^(Terminate|CompleteLifecycle)/.test(action)) return;
    for (const each of action === 'TerminateInstances' ? listIn(input, 'InstanceId.') : [id]) {
      const { node } = this.cluster.machines.all().find((machine) => machine.id === each);
      const broken = this.#broken.get(each);
      if (broken && !this.deadlines.has(each) && !this.#hasReplacement(broken))
        this.violations.push(`${node} is ended before its replacement is launched`);
      // A trial has EC2 take its machines at a tick, which is a little late.
      const isTaken = this.now() >= this.deadlines.get(each);
      const left = broken?.isDead || isTaken ? [] : await this.#workingOn(node);
      if (left.length > 0) this.violations.push(`${action} for ${node}, which still runs ${left}`);
      this.ended.add(each);
    }
  }

  #hasReplacement({ group, size }) {
    return this.cluster.machines.all().filter((machine) => machine.group === group).length > size;
  }

  /** An event that is acknowledged in time has to have left its Node cordoned, with the reason on it. */
  async seeAcknowledged(body: string) {
    const { detail, 'detail-type': type } = JSON.parse(body);
    // It waits for its turn, uncordoned.
    if (type.includes('Rebalance')) return;
    const id = detail['instance-id'] ?? detail.EC2InstanceId;
    const machine = this.cluster.machines.all().find((each) => each.id === id);
    const node = await this.cluster.node(machine);
    if (!node || this.ended.has(id) || this.now() >= this.deadlines.get(id) - SECOND) return;
    const reason = detail.EC2InstanceId ? 'terminate-hook' : 'spot-interruption';
    if (!node.spec.unschedulable || !node.metadata.annotations?.[RECORD]?.includes(reason))
      this.violations.push(`the ${reason} of ${machine.node} was acknowledged, and left no mark`);
  }

  async #seeKube(call: KubeCall) {
    const { method, path, body } = call;
    if (path.includes('/leases')) this.violations.push(...(await this.#lease.findViolations(call)));
    if (method === 'DELETE' && path.includes('/pods/')) await this.#seeDeletion(path);
    if (path.endsWith('/eviction')) await this.#seeEviction(path.slice(0, -'/eviction'.length), body);
    if (method === 'PATCH' && body.spec?.unschedulable) await this.#seeCordon(path, body);
    if (method === 'PATCH' && body.spec?.unschedulable === null) this.#uncordonedAt.set(path, this.now());
  }

  async #seeEviction(path: string, { deleteOptions }) {
    const { admin } = this.cluster;
    const pod = await admin.get(path);
    if (!pod || pod.metadata.uid !== deleteOptions.preconditions.uid) return;
    this.#asked.add(pod.metadata.uid);
    const nodePath = `/api/v1/nodes/${pod.spec.nodeName}`;
    const node = await admin.get(nodePath);
    const isDraining = node?.spec.unschedulable && node.metadata.annotations?.[RECORD];
    if (node && !isDraining && !(this.now() < this.#uncordonedAt.get(nodePath) + LONGEST_RUN))
      this.violations.push(`${path} is evicted from ${pod.spec.nodeName}, which is not being drained`);
  }

  /** Faults can use up a whole notice. Without them, each pod has to have been asked to go before EC2 takes its machine. */
  async seeReclaim({ id, node }) {
    this.ended.add(id);
    if (this.deadlines.get(id) - NOTICE < this.calmSince) return;
    for (const { metadata } of await this.cluster.workloads.podsOn(node))
      if (!metadata.deletionTimestamp && !this.#asked.has(metadata.uid))
        this.violations.push(`${node} is taken from ${metadata.name}, which was never asked to go`);
  }

  async #seeCordon(path: string, patch) {
    const { metadata } = (await this.cluster.admin.get(path)) ?? {};
    if (metadata?.resourceVersion !== patch.metadata.resourceVersion) return;
    const { name, labels, annotations = {} } = metadata;
    const { removal, causes } = JSON.parse(patch.metadata.annotations[RECORD]);
    // A step may put back a cordon that is gone, and needs no Lease for that.
    if (!removal || causes.length > 1 || annotations[RECORD]?.includes('"removal"')) return;
    this.#lease.seeWrite(`the cordon of ${name}`);
    if (this.#isShifted(labels['topology.kubernetes.io/zone']))
      this.violations.push(`${name} is cordoned for ${causes[0].reason} in a zone that is shifted away from`);
    const { group } = this.cluster.machines.all().find(({ node }) => node === name);
    if (causes[0].reason === 'sleep' && !this.#isAsleep(group))
      this.violations.push(`${name} is put to sleep outside its window`);
    if (RETIREMENTS.includes(causes[0].reason))
      this.violations.push(...this.#budget.findViolations(await this.#nodes(), name));
  }

  /** The API server holds evictions to their budgets, so only a deletion can break one. */
  async #seeDeletion(path: string) {
    const pod = await this.cluster.admin.get(path);
    const machine = pod && this.cluster.machines.all().find(({ node }) => node === pod.spec.nodeName);
    if (!machine || (this.#broken.get(machine.id)?.isDead && this.ended.has(machine.id))) return;
    if (this.#isAsleep(machine.group) && this.now() >= this.#sleeps.get(machine.group).start + EVICTION_TIMEOUT) return;
    const [patience = Number.POSITIVE_INFINITY, deadline] = [this.#patience, this.deadlines].map((each) =>
      each.get(machine.id),
    );
    // A hook's machine waits for the grace period. One that EC2 takes has to begin it in time.
    const isHeld = this.cluster.aws.lifecycle.states.has(machine.id);
    const lastMoment = isHeld ? 0 : deadline - pod.spec.terminationGracePeriodSeconds * SECOND - LEEWAY;
    if (this.now() < patience || this.now() < lastMoment)
      this.violations.push(`${path} is deleted while there is time`);
  }

  /** A pod that is told to stop may work until the end of its grace period. */
  async #workingOn(node: string) {
    return (await this.cluster.workloads.podsOn(node))
      .filter(({ metadata }) => !metadata.deletionTimestamp || this.now() < Date.parse(metadata.deletionTimestamp))
      .map(({ metadata }) => metadata.name);
  }

  #nodes() {
    return this.cluster.admin.list(`/api/v1/nodes?labelSelector=${CLUSTER_LABEL}=${this.cluster.name}`);
  }

  /** Not only at the end, when most of the nodes that we wrote to are gone. */
  async seeNodes(rivalMarks: Map<string, string[]>) {
    // A killed function's last call can still set the rival off, and the listing may be older than that mark.
    const due = new Map(rivalMarks);
    const nodes = await this.#nodes();
    this.violations.push(...this.#budget.findViolations(nodes));
    if (this.#shift && (await readState(this.cluster)).includes('zonalShifts')) this.#shift.knownSince ??= this.now();
    for (const { metadata, spec } of nodes) {
      const isKept = (key: string) => metadata.labels[key] && spec.taints?.some((taint) => taint.key === key);
      for (const key of due.get(metadata.name) ?? [])
        if (!isKept(key)) this.violations.push(`${metadata.name} has lost ${key}`);
    }
  }

  async listRetiring(): Promise<string[]> {
    return this.#budget.listRetiring(await this.#nodes());
  }

  /** What is wrong with the state, if this is its last. */
  async faultsOfState(members: string[]) {
    const { machines, aws } = this.cluster;
    const ofNodes = (await this.#nodes()).flatMap(({ metadata, spec }) =>
      [
        ...(spec.taints ?? []).map(({ key }) => key),
        ...Object.keys({ ...metadata.labels, ...metadata.annotations }),
        spec.unschedulable && 'the cordon',
      ]
        .filter((key) => /^(poolkeeper\.dev\/|node\.kubernetes\.io\/(?!instance-type)|the cordon)/.test(key))
        .map((key) => `${metadata.name} still has ${key}`),
    );
    const ofInstances = machines
      .all()
      .flatMap((machine) => [
        ...aws.lifecycle.holding(machine.id).map((hook) => `${hook} still holds ${machine.id}`),
        ...(machines.stateOf(machine) !== 'terminated' && !members.includes(machine.id)
          ? [`${machine.id} is left running in no group`]
          : []),
        ...(machines.stateOf(machine) === 'terminated' && !this.ended.has(machine.id)
          ? [`${machine.node} was ended by a change of size, with no drain`]
          : []),
      ]);
    return [...ofNodes, ...ofInstances];
  }
}
