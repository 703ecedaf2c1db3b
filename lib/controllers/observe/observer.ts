import { describeClusterState } from '../../aws/eks.ts';
import { needsRepair } from '../../cluster/conditions.ts';
import { encodeDeploymentState, readDeploymentState } from '../../cluster/formats/deployment-state.ts';
import { isRequested } from '../../cluster/pool-resource.ts';
import type { ClusterSnapshot, SnapshotFailure, SnapshotPart } from '../../cluster/snapshot.ts';
import { addUnattached } from '../../cluster/unattached.ts';
import { withAllJobs } from '../../config/jobs.ts';
import { allowsRetirement, hasWorkloads, plansRetirement, sizesPools } from '../../config/settings.ts';
import { ignoreStatus } from '../../kube/errors.ts';
import { listNodes } from '../../kube/nodes.ts';
import type { StateData } from '../../kube/state.ts';
import { readState, toDeploymentKey } from '../../kube/state.ts';
import { memoize } from '../../primitives/cached.ts';
import { InputError, toMessage } from '../../primitives/errors.ts';
import { observeGroups } from '../../providers/groups/find.ts';
import type { Reach } from '../../providers/provider.ts';
import { listRememberedPools } from '../../providers/registry.ts';
import { findSleep } from '../../sleep/schedule.ts';
import type { Cluster } from '../client-cache.ts';
import type { CleanupReads } from './cleanup.ts';
import { addCleanupReads, observeCleanup } from './cleanup.ts';
import { observeInstanceStatus } from './instance-status.ts';
import { readPauses } from './pauses.ts';
import type { ScalingReads } from './scaling.ts';
import { observeScaling } from './scaling.ts';
import { summarizeState } from './stored.ts';
import { observeLaunched } from './unattached.ts';
import { isUnfinished } from './wanted-pools.ts';
import { observeWorkloads } from './workloads.ts';
import { observeZonalShifts } from './zonal-shifts.ts';

export interface ObserverOptions {
  /** Its configuration is the functions', whatever the cluster has on record. */
  isDeployed?: boolean;
  /** For an estimate, which is also made where nothing is deployed and there is no right to read the state. */
  isStateOptional?: boolean | undefined;
  /** Has the pools listed even if nothing is to be retired. */
  reach?: Reach | undefined;
  /** The pools that are not read by then are left out, so that the others can be acted on. */
  readBy?: number | undefined;
  /** Keys of the state as they would be after a write, to preview that. */
  supposed?: StateData | undefined;
}

/** Reads one cluster for one pass. What several parts need is read once, so that they all see the same. */
export class ClusterObserver {
  readonly listNodes = memoize(() => listNodes(this.cluster.kube));
  readonly listGroups = memoize(() => observeGroups(this.cluster));
  /** As it is stored. */
  readonly readStoredState = memoize(() => readState(this.cluster.kube));
  readonly #describe = memoize(() => describeClusterState(this.cluster.aws, this.cluster.config.name));
  readonly observeWorkloads = memoize(async () =>
    observeWorkloads(this.cluster, this.#readState(), this.now, this.options.isDeployed),
  );

  /** Set if anything is, or may have to be, retired. That spares most passes a reading of every pool and pod. */
  readonly findReach = memoize(async (): Promise<Reach | undefined> => {
    const { config } = this.cluster;
    if (this.options.reach) return this.options.reach;
    if (config.sleep && (await this.#isSleeping())) return 'concerned';
    if (!allowsRetirement(config)) return undefined;
    if (plansRetirement(config)) return 'concerned';
    const data = await this.#readOptionalState();
    const hasWork =
      listRememberedPools(data).length > 0 ||
      Object.values(data).some((text) => isUnfinished(text, config)) ||
      (await this.listNodes()).some((node) => isRequested(node.labels) || needsRepair(node, config));
    return hasWork ? 'concerned' : undefined;
  });

  private readonly cluster: Cluster;

  constructor(
    cluster: Cluster,
    private readonly now: number,
    private readonly options: ObserverOptions = {},
  ) {
    this.cluster = { ...cluster, config: withAllJobs(cluster.config) };
  }

  /** Throws if the Nodes cannot be listed. Any other part that fails is noted, and stops no other. */
  async takeSnapshot(
    parts: SnapshotPart[] = ['pools', 'workloads', 'cleanup', 'instance-status'],
  ): Promise<ClusterSnapshot> {
    const { config } = this.cluster;
    const failures: SnapshotFailure[] = [];
    const read = async <Part>(
      part: SnapshotFailure['part'],
      observe: () => Promise<Part>,
    ): Promise<Part | undefined> =>
      parts.includes(part)
        ? observe().catch((error: unknown) => void failures.push({ part, error: toMessage(error) }))
        : undefined;

    const [nodes, pools, cleanup, workloads, zonalShifts, instanceStatus] = await Promise.all([
      this.listNodes(),
      read('pools', () => this.#observePools()),
      read('cleanup', () => this.#observeCleanup()),
      hasWorkloads(config) ? read('workloads', this.observeWorkloads) : undefined,
      parts.includes('pools') ? observeZonalShifts(this.cluster, this.#describe) : undefined,
      parts.includes('instance-status')
        ? this.listNodes().then((listed) => observeInstanceStatus(this.cluster, listed))
        : undefined,
    ]);
    const { launched, ...shared } = pools || cleanup ? await this.#observeShared() : { launched: undefined };
    const snapshot: ClusterSnapshot = {
      version: 1,
      cluster: config.id,
      selectedBy: config.selectedBy,
      takenAt: this.now,
      nodes,
      pods: [],
      instances: [],
      groups: [],
      ...shared,
      ...pools,
      workloads,
      zonalShifts,
      instanceStatus,
      failures: failures.length > 0 ? failures : undefined,
    };
    const whole = cleanup ? addCleanupReads(snapshot, cleanup) : snapshot;
    if (!launched) return whole;
    const others = launched.groups.filter(({ name }) => !whole.groups.some((group) => group.name === name));
    const groups = [...whole.groups, ...others];
    return addUnattached({ ...whole, groups }, launched.instances, this.now - config.scaling.launchTimeout);
  }

  /** Whether the pools that another controller sizes are to be frozen for the cluster's sleep, or may still be. */
  async #isSleeping(): Promise<boolean> {
    const { config } = this.cluster;
    const data = await this.#readState();
    return findSleep(config, readPauses(data, config), this.now) !== undefined || listRememberedPools(data).length > 0;
  }

  async #observePools(): Promise<ScalingReads | undefined> {
    const reach = await this.findReach();
    if (!reach && !sizesPools(this.cluster.config)) return undefined;
    const known = {
      nodes: this.listNodes(),
      groups: this.listGroups(),
      state: this.#readState(),
      description: this.#describe(),
    };
    const reading = observeScaling(this.cluster, known, { ...this.options, reach }, this.now);
    return (await Promise.all([reading, this.#observeShared()]))[0];
  }

  async #observeCleanup(): Promise<CleanupReads> {
    const known = Promise.all([this.listNodes(), this.#observeShared()]);
    return observeCleanup(
      this.cluster,
      known.then(([nodes, shared]) => ({ nodes, ...shared })),
    );
  }

  readonly #observeShared = memoize(async () => {
    const { config } = this.cluster;
    const [data, groups] = await Promise.all([this.#readOptionalState(), this.listGroups()]);
    const stored = summarizeState(data, groups, config);
    return {
      groups,
      pauses: readPauses(data, config),
      stored,
      launched: await observeLaunched(this.cluster, groups, stored),
    };
  });

  async #readOptionalState(): Promise<StateData> {
    return (await ignoreStatus(this.options.isStateOptional ? [403] : [], this.#readState())) ?? {};
  }

  async #readState(): Promise<StateData> {
    const data = { ...(await this.readStoredState()), ...this.options.supposed };
    const { owner, fingerprint: configuration } = this.cluster.config;
    const own = readDeploymentState(data[toDeploymentKey(owner)]);
    if (!this.options.isDeployed || own instanceof InputError) return data;
    return { ...data, [toDeploymentKey(owner)]: encodeDeploymentState({ ...own, configuration }) };
  }
}

/** For a caller that can do nothing with a part of it. */
export function requireWhole(snapshot: ClusterSnapshot): ClusterSnapshot {
  const [failure] = snapshot.failures ?? [];
  if (failure) throw new Error(failure.error);
  return snapshot;
}
