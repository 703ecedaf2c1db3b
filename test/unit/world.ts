import { encodeDeploymentState } from '../../lib/cluster/formats/deployment-state.ts';
import { findRecord } from '../../lib/cluster/formats/drain-record.ts';
import { encodePoolState, readPoolState, type StateChange } from '../../lib/cluster/formats/pool-state.ts';
import { AWAKE_KEY } from '../../lib/cluster/formats/signals.ts';
import { computeSizeWithout, countUnfilled, type Group, sumWeights } from '../../lib/cluster/group.ts';
import type { InstanceType, Launch } from '../../lib/cluster/launch.ts';
import type { Node } from '../../lib/cluster/node.ts';
import { createPodInterner, type Pod } from '../../lib/cluster/pod.ts';
import type { PoolResource } from '../../lib/cluster/pool-resource.ts';
import { GIBIBYTE } from '../../lib/cluster/quantity.ts';
import type { Resources } from '../../lib/cluster/resources.ts';
import type { ObservedPool, ScalingData } from '../../lib/cluster/scaling-data.ts';
import { HOSTNAME_LABEL, ZONE_LABEL } from '../../lib/cluster/selector.ts';
import type { ClusterSnapshot } from '../../lib/cluster/snapshot.ts';
import { setRetiringMark, setUnneededSince } from '../../lib/cluster/taints.ts';
import type { ClusterConfig } from '../../lib/config/schema.ts';
import { NOTHING_STORED } from '../../lib/cost/simulated-cluster.ts';
import { applyRecord } from '../../lib/drain/marks.ts';
import { apiPod } from '../../lib/kube/api-pod.ts';
import { planPools } from '../../lib/planner/planner.ts';
import type { PoolsPlan } from '../../lib/planner/pools-plan.ts';
import { listEntries } from '../../lib/planner/pools-plan.ts';
import { remember } from '../../lib/primitives/collections.ts';
import { DAY, formatTime, MINUTE } from '../../lib/primitives/time.ts';
import { cluster, group, instance, NOW, node } from './builders.ts';

export const [ZONE_A, ZONE_B, ZONE_C] = ['us-east-1a', 'us-east-1b', 'us-east-1c'];

export const M5_LARGE: InstanceType = {
  name: 'm5.large',
  architecture: 'amd64',
  hardware: { cpu: 2000, memory: 8 * GIBIBYTE },
  podLimit: 29,
};

export const launch = (overrides: Partial<Launch> = {}): Launch => ({
  sources: ['lt-1:1'],
  definition: 'first',
  types: [M5_LARGE],
  os: 'linux',
  diskBytes: 20 * GIBIBYTE,
  managedImage: false,
  kubelet: { labels: {}, taints: [], kubeReserved: {}, systemReserved: {} },
  ...overrides,
});

export const size = (cores: number, gibibytes: number, more: Resources = {}) => ({
  cpu: 1000 * cores,
  memory: gibibytes * GIBIBYTE,
  pods: 110,
  ...more,
});

export interface PoolOptions {
  /** What its nodes offer, which the pool has learned unless this is null. */
  size?: Resources | null;
  labels?: Record<string, string>;
  taints?: Node['taints'];
  config?: object;
  group?: Partial<Group>;
  facts?: Partial<ObservedPool>;
  resource?: Partial<PoolResource>;
  state?: StateChange;
  /** False leaves it out of the configuration. */
  listed?: boolean;
  /** The pool whose pattern matches it, which the settings list. */
  of?: string;
}

/** A cluster in memory, for decisions about scaling, that can also take their effects. */
export class World {
  now = NOW;
  readonly snapshot: ClusterSnapshot = {
    version: 1,
    cluster: 'prod',
    takenAt: NOW,
    nodes: [],
    pods: [],
    instances: [],
    groups: [],
  };
  readonly scalingData: ScalingData = {
    pools: [],
    daemons: [],
    podDisruptionBudgets: [],
    namespaces: [],
    persistentVolumeClaims: [],
    attachLimits: [],
    autoscalers: [],
    readings: [],
    listing: { resources: [], claims: [], classes: [] },
  };
  readonly #pools = new Map<string, PoolOptions>();
  readonly #configs = new Map<string, ClusterConfig>();
  readonly #intern = createPodInterner();
  #serial = 0;

  constructor(
    private readonly scaling: object = {},
    private readonly settings: object = {},
  ) {
    this.snapshot.scalingData = this.scalingData;
  }

  get config() {
    const pools = [...this.#pools]
      .filter(([, { listed = true }]) => listed)
      .map(([name, { config }]) => ({ name, autoScalingGroup: name, ...config }));
    const settings = { scaling: this.scaling, pools, ...this.settings };
    return remember(this.#configs, JSON.stringify(settings), () => cluster({}, settings));
  }

  pool(name: string, options: PoolOptions = {}) {
    const { size: allocatable = size(4, 16), labels = {}, taints = [] } = options;
    this.#pools.set(name, { ...options, size: allocatable ?? size(4, 16) });
    const tags = { 'kubernetes.io/cluster/prod': 'owned', ...options.group?.tags };
    this.snapshot.groups.push(group(null, { name, desired: 0, zones: [ZONE_A], ...options.group, tags }));
    const template = { labels, zoneLabels: [ZONE_LABEL], taints, capacity: allocatable, allocatable, attachLimits: {} };
    const learned = allocatable ? { definition: 'first', template } : undefined;
    const state = encodePoolState({ version: 1, learned, ...options.state });
    if (options.listed !== false)
      this.scalingData.pools.push({
        name: options.of ?? name,
        group: name,
        doubts: [],
        launch: launch(),
        state,
        ...options.facts,
      });
    this.scalingData.listing.resources.push({
      kind: 'AutoScalingGroup',
      name,
      group: name,
      identity: '1',
      limits: { min: 0 },
      state,
      ...options.resource,
    });
    return this;
  }

  group(name: string) {
    return this.snapshot.groups.find((each) => each.name === name);
  }

  facts(name: string) {
    return this.scalingData.pools.find((each) => (each.group ?? each.name) === name);
  }

  /** An instance without a Node. It raises the desired size unless it fills a gap. */
  instance(pool: string, { age = DAY, zone = this.group(pool).zones[0], ...member } = {}) {
    const [own, id] = [this.group(pool), `i-${++this.#serial}`];
    const isFull = countUnfilled(own) === 0;
    own.members.push({ id, lifecycle: 'InService', weight: 1, zone, type: 'm5.large', ...member });
    // Auto Scaling overshoots the size of a weighted group, and does not raise it.
    if (isFull) own.desired = sumWeights(own.members);
    this.snapshot.instances.push(instance({ id, group: pool, launchedAt: this.now - age }));
    return id;
  }

  /** Returns its name. */
  node(pool: string, { age = DAY, zone = this.group(pool).zones[0], member = {}, ...overrides } = {}) {
    const instanceId = this.instance(pool, { age, zone, ...member });
    const { size: allocatable, labels, taints = [] } = this.#pools.get(pool);
    const name = overrides.name ?? `${pool}-${instanceId}`;
    const times = { createdAt: this.now - age, kubeletSince: this.now - age };
    const all = { [HOSTNAME_LABEL]: name, [ZONE_LABEL]: zone, ...labels, ...overrides.labels };
    this.snapshot.nodes.push(
      node({
        name,
        uid: name,
        instanceId,
        allocatable,
        capacity: allocatable,
        taints,
        ...times,
        ...overrides,
        labels: all,
      }),
    );
    return name;
  }

  /** Replicated pods, read as the API server's would be. They are pending unless `on` names a node. */
  pods(count: number, requests: object, { on = undefined, metadata = {}, spec = {}, ...overrides } = {}): Pod[] {
    const since = formatTime(this.now - MINUTE);
    const model = apiPod.parse({
      metadata: {
        namespace: 'shop',
        name: '',
        uid: '',
        creationTimestamp: since,
        ownerReferences: [{ kind: 'ReplicaSet', controller: true }],
        ...metadata,
      },
      spec: { nodeName: on, containers: [{ name: 'app', resources: { requests } }], ...spec },
      status: {
        conditions: on
          ? []
          : [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', lastTransitionTime: since }],
      },
    });
    const shared = this.#intern({ ...model, ...overrides });
    return Array.from({ length: count }, () => {
      const serial = String(++this.#serial).padStart(8, '0');
      const pod = { ...shared, name: `pod-${serial}`, uid: serial };
      this.snapshot.pods.push(pod);
      return pod;
    });
  }

  decide() {
    const plan = planPools(this.snapshot, this.config, this.now);
    const entries = listEntries(plan, 'planned');
    const wordsOf = (some) => some.map(({ action, reason }) => (action === 'hold' ? reason : action));
    return {
      plan,
      entries,
      /** The new desired size of each pool that gets one. */
      sizes: Object.fromEntries(
        entries.filter((each) => each.size).map((each) => [each.group ?? each.pool, each.size.to]),
      ),
      /** The actions, or for a hold its reason, about a node, an instance or a pool. */
      about: (name: string) =>
        wordsOf(entries.filter((each) => (each.node ?? each.instanceId ?? each.group ?? each.pool) === name)),
      why: ({ name }: Pod) => entries.find((each) => !each.node && each.target === `shop/${name}`),
      removed: entries.filter(({ action }) => action === 'cordon').map((each) => each.node),
    };
  }

  /** Decides, and does to sizes, state and Nodes what a pass would. No instance is launched and no pod moves. */
  pass() {
    const result = this.decide();
    this.#apply(result.plan);
    return result;
  }

  /** Ends the instances of the nodes that are being removed, with their pods. Returns their names. */
  finishRemovals() {
    const { snapshot } = this;
    const going = snapshot.nodes.filter((each) => findRecord(each)?.removal);
    for (const each of going) {
      const { instanceId, name } = each;
      const own = snapshot.groups.find(({ members }) => members.some(({ id }) => id === instanceId));
      Object.assign(own, {
        desired: findRecord(each).removal.keepsSize ? own.desired : computeSizeWithout(own, instanceId),
        members: own.members.filter(({ id }) => id !== instanceId),
      });
      snapshot.instances = snapshot.instances.filter(({ id }) => id !== instanceId);
      snapshot.pods = snapshot.pods.filter((pod) => pod.node !== name);
    }
    snapshot.nodes = snapshot.nodes.filter((each) => !going.includes(each));
    return going.map(({ name }) => name);
  }

  resource(name: string) {
    return this.scalingData.listing.resources.find((each) => each.name === name);
  }

  #store(name: string, change: StateChange) {
    const holders = [this.facts(name), this.resource(name)].filter(Boolean);
    const state = encodePoolState({ ...readPoolState(holders[0].state, name), ...change });
    for (const holder of holders) holder.state = state;
  }

  #apply({ scaling, nodes, decommissions, consolidation }: PoolsPlan) {
    if (consolidation)
      this.snapshot.stored = { ...NOTHING_STORED, state: encodeDeploymentState({ version: 1, consolidation }) };
    for (const { pool, change } of decommissions) this.#store(pool.id.name, change);
    for (const {
      pool: {
        group: { name },
      },
      actions,
      change,
    } of scaling) {
      this.#store(name, change);
      const own = this.group(name);
      for (const action of actions) {
        if (action.type === 'grow' || action.type === 'withdraw') own.desired = action.size.to;
        if (action.type === 'lower-minimum') {
          Object.assign(own, { min: action.min }).tags[AWAKE_KEY] = JSON.stringify(action.awake);
          this.#store(name, { sleep: { ...change.sleep, min: action.min } });
        }
        if (action.type === 'wake') own.min = action.min;
        if (action.isBack) delete own.tags[AWAKE_KEY];
      }
    }
    for (const { node: before, actions, record } of nodes) {
      const index = this.snapshot.nodes.findIndex(({ name }) => name === before.name);
      this.snapshot.nodes[index] = actions.reduce((each, { type }) => {
        if (type === 'hold' || type === 'delete-pod') return each;
        if (type.endsWith('-retiring')) return setRetiringMark(each, type === 'mark-retiring');
        const timed = setUnneededSince(each, type === 'mark-unneeded' ? this.now : undefined);
        return type.startsWith('mark-') ? timed : applyRecord(timed, record);
      }, this.snapshot.nodes[index]);
    }
  }
}

export const spreadOver = (topologyKey: string, app: string) => ({
  metadata: { labels: { app } },
  spec: {
    topologySpreadConstraints: [
      { topologyKey, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', labelSelector: { matchLabels: { app } } },
    ],
  },
});

export const affinity = (kind: 'podAffinity' | 'podAntiAffinity', topologyKey: string, app: string, own = app) => ({
  metadata: { labels: { app: own } },
  spec: {
    affinity: {
      [kind]: {
        requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey, labelSelector: { matchLabels: { app } } }],
      },
    },
  },
});
