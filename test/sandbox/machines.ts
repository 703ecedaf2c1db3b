import { randomUUID } from 'node:crypto';
import { groupBy } from '../../lib/primitives/collections.ts';
import type { Capacity } from './aws/capacity.ts';
import { findCapacityType, findGroup, findGroupTemplate } from './aws/definitions.ts';
import { lifecycleAction } from './aws/events.ts';
import { launchInstances } from './aws/launch-instances.ts';
import type { Launches } from './aws/launches.ts';
import type { Lifecycle } from './aws/lifecycle.ts';
import type { Moto } from './aws/moto.ts';
import { toTagRecord } from './aws/query.ts';
import type { Admin } from './kube/admin.ts';
import type { Kubelets } from './kube/kubelets.ts';
import { CLUSTER_LABEL } from './kube/workloads.ts';
import { createTurns } from './turns.ts';

export interface Machine {
  id: string;
  /** The name of its Node, which is its private DNS name. */
  node: string;
  group: string | undefined;
  type?: string;
  zone?: string;
}

export interface GroupOptions {
  name?: string;
  capacityRebalance?: boolean;
  tags?: Record<string, string>;
  zone?: string;
  /** Laid over the input of CreateAutoScalingGroup. */
  input?: object;
  /** What its Nodes register with. */
  node?: NodeOptions;
}

interface NodeOptions {
  ready?: string;
  name?: string;
  labels?: object;
  taints?: object[];
  resources?: object;
  ownerReferences?: object[];
  /** How long ago its kubelet became Ready. */
  readyFor?: number;
}

export interface HoldOptions {
  hook?: string;
  timeout?: number;
  Origin?: string;
  Destination?: string;
}

const RESOURCES = { cpu: '2', memory: '8Gi', pods: '110' };

/** One cluster's instances and groups, and the Nodes that kubelets and the cloud controller would keep for them. */
export class Machines {
  /** While false, new instances run but do not register. */
  joining = true;
  /** While true, the cloud controller is slow, and the Node of a terminated instance stays with its pods. */
  keepsNodes = false;
  /** The conditions that new Nodes come up with, beside Ready. */
  conditions: object[] = [];
  /** What the Nodes of each instance type offer, unless their group says otherwise. */
  readonly sizes = new Map<string, object>();
  readonly #known = new Map<string, Machine & { state?: string }>();
  readonly #nodeOptions = new Map<string, NodeOptions>();
  readonly #absent = new Set<string>();
  /** The groups that launch from a template of their own, which may get further versions. */
  readonly #rolled = new Set<string>();
  readonly #inTurn = createTurns();

  constructor(
    private readonly cluster: string,
    private readonly world: {
      moto: Moto;
      admin: Admin;
      kubelets: Kubelets;
      lifecycle: Lifecycle;
      launches: Launches;
      capacity: Capacity;
    },
  ) {}

  async group(
    size: number,
    { name = `${this.cluster}-general`, capacityRebalance, tags, zone = 'a', input, node }: GroupOptions = {},
  ) {
    this.#nodeOptions.set(name, node);
    if (input && 'LaunchTemplate' in input) this.#rolled.add(name);
    return this.#change(({ autoScaling }) =>
      autoScaling.createAutoScalingGroup({
        AutoScalingGroupName: name,
        LaunchTemplate: { LaunchTemplateName: 'node', Version: '1' },
        AvailabilityZones: [`${this.world.moto.region}${zone}`],
        MinSize: 0,
        MaxSize: 1000,
        DesiredCapacity: size,
        CapacityRebalance: capacityRebalance,
        Tags: this.#tags(tags).map((tag) => ({ ...tag, PropagateAtLaunch: true })),
        ...input,
      }),
    );
  }

  /** Has a group launch in one zone. By itself, moto's would put every instance in its first. */
  async launch(AutoScalingGroupName: string, zone: string, count: number) {
    const { moto, launches, capacity } = this.world;
    const input = {
      AutoScalingGroupName,
      'AvailabilityZones.member.1': zone,
      RequestedCapacity: String(count),
      ClientToken: randomUUID(),
    };
    await moto.inTurn(() => launchInstances(moto, launches, capacity, { action: 'LaunchInstances', input }));
    return this.sync();
  }

  /** An instance in no group. Tags that are given replace the one that names the cluster. */
  async standalone(tags?: Record<string, string>, { joins = true, input = {} } = {}) {
    const [machine] = await this.#change(async ({ ec2 }) => {
      const { Instances } = await ec2.runInstances({
        LaunchTemplate: { LaunchTemplateName: 'node' },
        MinCount: 1,
        MaxCount: 1,
        TagSpecifications: [{ ResourceType: 'instance', Tags: this.#tags(tags, tags === undefined) }],
        ...input,
      });
      if (!joins) this.#absent.add(Instances[0].InstanceId);
    });
    return machine;
  }

  stop = ({ id }: Machine) => this.#change(({ ec2 }) => ec2.stopInstances({ InstanceIds: [id] }));
  start = ({ id }: Machine) => this.#change(({ ec2 }) => ec2.startInstances({ InstanceIds: [id] }));
  terminate = ({ id }: Machine) => this.#change(({ ec2 }) => ec2.terminateInstances({ InstanceIds: [id] }));

  /** Has the instances that were made to stay pending or unlisted run, and be listed. */
  boot() {
    this.world.capacity.pending.clear();
    this.world.capacity.unlisted.clear();
    return this.sync();
  }

  stateOf({ id }: Machine) {
    return this.#known.get(id)?.state;
  }

  all(): Machine[] {
    return [...this.#known.values()];
  }

  async tagsOf({ id }: Machine): Promise<Record<string, string>> {
    const { moto } = this.world;
    const { Reservations } = await moto.inTurn(() => moto.ec2.describeInstances({ InstanceIds: [id] }));
    return Object.fromEntries(Reservations[0].Instances[0].Tags.map(({ Key, Value }) => [Key, Value]));
  }

  /** The group as Auto Scaling describes it, if it exists. */
  rawGroup(name: string) {
    const { moto } = this.world;
    return moto.inTurn(() => findGroup(moto, name));
  }

  /** Changes a group behind Poolkeeper's back. */
  updateGroup(AutoScalingGroupName: string, input: object) {
    return this.#change(({ autoScaling }) => autoScaling.updateAutoScalingGroup({ AutoScalingGroupName, ...input }));
  }

  async describeGroup({ group }: Pick<Machine, 'group'>) {
    const { DesiredCapacity, Instances } = await this.rawGroup(group);
    return { desired: DesiredCapacity, members: Instances.map(({ InstanceId }) => InstanceId) };
  }

  /** Has a hook hold the instance, and returns the event that Auto Scaling would send. */
  async hold(
    machine: Machine,
    kind: 'launch' | 'terminate',
    { hook = `poolkeeper-${kind}`, timeout = 300, Origin, Destination }: HoldOptions = {},
  ) {
    const { moto, lifecycle } = this.world;
    const names = { AutoScalingGroupName: machine.group, LifecycleHookName: hook };
    const { LifecycleTransition } = lifecycleAction(kind, machine.id).detail;
    await moto.inTurn(() =>
      moto.autoScaling.putLifecycleHook({ ...names, LifecycleTransition, HeartbeatTimeout: timeout }),
    );

    const warm = (kind === 'launch' ? Destination : Origin) === 'WarmPool';
    const state = `${warm ? 'Warmed:' : ''}${kind === 'launch' ? 'Pending' : 'Terminating'}:Wait`;
    // An instance that is leaving counts against no maximum, and moto has to be given the room.
    const isLeaving = state === 'Terminating:Wait' && lifecycle.holding(machine.id).length === 0;
    if (isLeaving) await this.#moveMaximum(machine.group, 1);
    const token = lifecycle.hold(machine.id, machine.group, hook, state, async () => {
      if (Destination === 'WarmPool') lifecycle.states.set(machine.id, 'Warmed:Running');
      else if (kind === 'terminate') {
        await this.#change(({ autoScaling }) =>
          autoScaling.terminateInstanceInAutoScalingGroup({
            InstanceId: machine.id,
            ShouldDecrementDesiredCapacity: true,
          }),
        );
      }
      if (isLeaving) await this.#moveMaximum(machine.group, -1);
    });
    return lifecycleAction(kind, machine.id, { ...names, LifecycleActionToken: token, Origin, Destination });
  }

  /** Registers a Node, as its group's are unless `options` say otherwise. */
  async join(machine: Machine, options: NodeOptions = {}) {
    const {
      ready = 'True',
      readyFor = 0,
      taints,
      resources,
      ...metadata
    } = { ...this.#nodeOptions.get(machine.group), ...options };
    const node = metadata.name ?? machine.node;
    const { zone, type } = Object.assign(this.#known.get(machine.id), { node });
    const labels = {
      [CLUSTER_LABEL]: this.cluster,
      'kubernetes.io/hostname': node,
      'node.kubernetes.io/instance-type': type,
      'topology.kubernetes.io/zone': zone,
    };
    const size = { ...RESOURCES, ...this.sizes.get(type), ...resources };
    await this.world.admin.create('/api/v1/nodes', {
      metadata: { ...metadata, name: node, labels: { ...labels, ...metadata.labels } },
      spec: { providerID: `aws:///${zone}/${machine.id}`, taints },
      status: {
        capacity: size,
        allocatable: size,
        conditions: [
          { type: 'Ready', status: ready, lastTransitionTime: new Date(Date.now() - readyFor) },
          ...this.conditions,
        ],
      },
    });
    this.world.kubelets.bringUp(node);
  }

  /** `since` is how long ago that happened. Without it, the kubelet has been so since its Node was made. */
  async setReady({ node }: Machine, status: 'True' | 'False' | 'Unknown', since?: number) {
    this.world.kubelets[status === 'Unknown' ? 'bringDown' : 'bringUp'](node);
    await this.world.admin.patch(`/api/v1/nodes/${node}/status`, {
      status: {
        conditions: [
          { type: 'Ready', status, lastTransitionTime: since === undefined ? undefined : new Date(Date.now() - since) },
        ],
      },
    });
  }

  /** As a node agent would, beside the other conditions. */
  async setCondition({ node }: Machine, type: string, status: string, lastTransitionTime = Date.now()) {
    const path = `/api/v1/nodes/${node}`;
    const others = (await this.world.admin.get(path)).status.conditions.filter((each) => each.type !== type);
    const conditions = [...others, { type, status, lastTransitionTime: new Date(lastTransitionTime) }];
    await this.world.admin.patch(`${path}/status`, { status: { conditions } });
  }

  /** Brings the Nodes in line with the instances. Returns the instances that are new. */
  sync() {
    return this.#inTurn(() => this.#sync());
  }

  async clear() {
    await this.#inTurn(() => this.world.admin.delete(`/api/v1/nodes?labelSelector=${CLUSTER_LABEL}=${this.cluster}`));
  }

  #moveMaximum(AutoScalingGroupName: string, by: number) {
    const { moto } = this.world;
    return moto.inTurn(async () => {
      const { MaxSize } = await findGroup(moto, AutoScalingGroupName);
      await moto.autoScaling.updateAutoScalingGroup({ AutoScalingGroupName, MaxSize: MaxSize + by });
    });
  }

  async #change(change: (moto: Moto) => Promise<unknown>) {
    await this.world.moto.inTurn(() => change(this.world.moto));
    return this.sync();
  }

  async #sync() {
    const { moto, capacity } = this.world;
    const Filters = [{ Name: `tag:${CLUSTER_LABEL}`, Values: [this.cluster] }];
    const { Reservations } = await moto.inTurn(() => moto.ec2.describeInstances({ Filters }));
    const instances = Reservations.flatMap(({ Instances }) => Instances);
    const fresh = instances.filter(({ InstanceId }) => !this.#known.has(InstanceId));
    await this.#noteLaunches(fresh.filter(({ Tags }) => !toTagRecord(Tags)['aws:ec2:fleet-id']).map(toMachine));
    const added = fresh.map(toMachine);
    for (const machine of added) this.#known.set(machine.id, machine);
    for (const { InstanceId: id, State } of instances) {
      const machine = this.#known.get(id);
      if (State.Name !== 'running') capacity.pending.delete(id);
      const state = capacity.pending.has(id) ? 'pending' : State.Name;
      if (machine.state === state) continue;
      const hasBooted = ![undefined, 'pending'].includes(machine.state);
      if (state === 'terminated') await this.#remove(machine);
      else if (hasBooted) await this.setReady(machine, state === 'running' ? 'True' : 'Unknown');
      else if (state !== 'pending' && this.joining && !this.#absent.has(id)) await this.join(machine);
      machine.state = state;
    }
    return added;
  }

  /** Notes what moto leaves out of the instances that their groups launched by themselves. */
  async #noteLaunches(added: Machine[]) {
    const { moto, launches, capacity } = this.world;
    for (const [name, own] of groupBy(added, (machine) => machine.group)) {
      const group = name && (await this.rawGroup(name));
      const template = group && (await moto.inTurn(async () => findGroupTemplate(moto, group)));
      if (!template) continue;
      for (const { id } of own) {
        if (this.#rolled.has(name)) launches.versions.set(id, template.VersionNumber);
        if (findCapacityType(group, template) === 'spot') capacity.spot.add(id);
      }
    }
  }

  async #remove({ node }: Machine) {
    const { admin, kubelets } = this.world;
    kubelets.bringDown(node);
    if (this.keepsNodes) return;
    await admin.delete(`/api/v1/nodes/${node}`);
    await admin.delete(`/api/v1/namespaces/${this.cluster}/pods?fieldSelector=spec.nodeName=${node}`, {
      gracePeriodSeconds: 0,
    });
  }

  #tags(tags: Record<string, string> = {}, namesCluster = true) {
    const all = {
      [CLUSTER_LABEL]: this.cluster,
      ...(namesCluster && { [`kubernetes.io/cluster/${this.cluster}`]: 'owned' }),
      ...tags,
    };
    return Object.entries(all).map(([Key, Value]) => ({ Key, Value }));
  }
}

/** One that is yet to be attached boots as its group's members do, since it has their user data. */
function toMachine({ InstanceId: id, PrivateDnsName: node, InstanceType: type, Placement, Tags }) {
  const tags = toTagRecord(Tags);
  const group = tags['aws:autoscaling:groupName'] ?? tags['poolkeeper.dev/group'];
  return { id, node, type, zone: Placement.AvailabilityZone, group };
}
