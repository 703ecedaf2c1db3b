import { listDistinct } from '../primitives/collections.ts';
import { isPattern } from '../primitives/pattern.ts';
import type { Window } from '../primitives/window.ts';
import { toClusterId } from './cluster-id.ts';
import type { ClusterConfig, ClusterSettings, Config, PoolConfig, Selector, Signal, Steering } from './schema.ts';

// What a configuration that has been read comes to.

export function listSettings({ clusters, selectors }: Config): ClusterSettings[] {
  return [...clusters, ...selectors];
}

/** Whether the settings themselves ask for nodes to be retired, as opposed to leaving room for a request. */
export function plansRetirement({ orphans, pools }: ClusterSettings): boolean {
  return orphans.enabled || pools.some(({ decommission, roll }) => decommission || roll?.enabled);
}

/** Whether nodes may be decommissioned or rolled. Unless the settings say, that is so once they look after pools. */
export function allowsRetirement({ retirement, orphans, scaling, repair, pools }: ClusterSettings): boolean {
  return retirement.enabled ?? (orphans.enabled || scaling.enabled || repair.enabled || pools.length > 0);
}

/** A repair is a retirement, and goes by that job's mode. */
export function repairs(cluster: ClusterSettings): boolean {
  return cluster.repair.enabled && allowsRetirement(cluster);
}

export function isSteered({ signals = [], pin }: Partial<Steering>): boolean {
  return signals.length > 0 || pin !== undefined;
}

/** Whether a pass has pools to size, for pods, by signals or for its sleep. */
export function sizesPools({ scaling, pools, sleep = [] }: ClusterSettings): boolean {
  return scaling.enabled || pools.some(isSteered) || sleep.length > 0;
}

export function hasWorkloads({ workloads, prune }: ClusterSettings): boolean {
  return workloads.length > 0 || prune;
}

export function listSignals({ pools, workloads }: ClusterSettings): Signal[] {
  return [...pools, ...workloads].flatMap(({ signals = [] }) => signals);
}

export function findListedPool({ pools }: ClusterSettings, name: string | undefined): PoolConfig | undefined {
  return pools.find((pool) => pool.name === name);
}

export function listWindows(cluster: ClusterSettings, pool: string | undefined): Window[] {
  return findListedPool(cluster, pool)?.windows ?? cluster.retirement.windows;
}

/** Whether a pool is whichever of the cluster's groups match, and not one that it names. */
export function selectsGroups({ autoScalingGroup, nodeGroup, tags }: Partial<PoolConfig>): boolean {
  return tags !== undefined || isPattern(autoScalingGroup ?? nodeGroup ?? '');
}

/** The Auto Scaling groups that belong to a cluster because its settings name them, whatever their tags. */
export function listNamedGroups({ pools, provision }: ClusterSettings): string[] {
  const { terminateHooks = [], launchHooks = [] } = provision ?? {};
  const named = pools.filter((pool) => !selectsGroups(pool)).map(({ autoScalingGroup }) => autoScalingGroup);
  return listDistinct([...named, ...terminateHooks, ...launchHooks]);
}

export function toSelectedCluster({ selector: _, ...settings }: Selector, name: string): ClusterConfig {
  return { ...settings, name, id: toClusterId({ ...settings, name }), selectedBy: settings.id };
}
