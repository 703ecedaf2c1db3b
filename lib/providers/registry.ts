import pMap from 'p-map';
import { listPoolStates } from '../cluster/formats/pool-state.ts';
import type { Group } from '../cluster/group.ts';
import type { Instance } from '../cluster/instance.ts';
import type { PoolId, PoolListing, PoolResource } from '../cluster/pool-resource.ts';
import type { ClaimedNode } from '../cluster/scaling-data.ts';
import type { Cluster } from '../controllers/client-cache.ts';
import type { StateData } from '../kube/state.ts';
import { toDeploymentKey, toStateKey } from '../kube/state.ts';
import { groupBy, listDistinct } from '../primitives/collections.ts';
import { InputError } from '../primitives/errors.ts';
import { autoScalingGroupProvider } from './auto-scaling-group/provider.ts';
import { karpenterProvider } from './karpenter/provider.ts';
import { findRules, toStateName } from './kinds.ts';
import { managedNodeGroupProvider } from './managed-node-group/provider.ts';
import type { PoolRules } from './pool-rules.ts';
import type { KnownObjects, Provider, Scaler } from './provider.ts';

/** Of two that list the same group, the first has it: a node group's group need not carry the tag that says so. */
const PROVIDERS: Provider[] = [managedNodeGroupProvider, autoScalingGroupProvider, karpenterProvider];

export function findProvider(pool: Pick<PoolId, 'kind'>): Provider {
  return findByRules(findRules(pool));
}

/** Throws if such a pool is not Poolkeeper's to size. */
export function findScaler(rules: PoolRules | undefined): Scaler {
  const { scaler } = findByRules(rules);
  if (!scaler) throw new InputError(`${rules?.sizedBy} sizes it`);
  return scaler;
}

/** Every pool that exists, and those that are gone while nodes or a record of them are left. */
export async function listPools(
  cluster: Cluster,
  { state, ...known }: Omit<KnownObjects, 'remembered'> & { state: StateData },
): Promise<{ listing: PoolListing; groups: Group[] }> {
  const remembered = listRememberedPools(state);
  const parts = await pMap(PROVIDERS, (provider) => provider.list(cluster, { ...known, remembered }));
  const listing: PoolListing = {
    resources: [],
    claims: parts.flatMap(({ claims = [] }) => claims),
    classes: parts.flatMap(({ classes = [] }) => classes),
    error: parts.find(({ error }) => error)?.error,
    state: state[toDeploymentKey(cluster.config.owner)],
  };
  const gone = remembered
    .filter((pool) => !findRules(pool).findListingError?.(listing))
    .map(({ kind, name }): PoolResource => ({ kind, name, limits: {} }));

  const resources = new Map<string, PoolResource>();
  const taken = new Set<string | undefined>();
  for (const resource of [...parts.flatMap((part) => part.resources), ...gone]) {
    const name = toStateName(resource);
    if (resources.has(name) || (resource.group && taken.has(resource.group))) continue;
    resources.set(name, { ...resource, state: state[toStateKey(name)] });
    taken.add(resource.group);
  }
  const groups = groupBy([...known.groups, ...parts.flatMap((part) => part.groups ?? [])], ({ name }) => name);
  return {
    listing: { ...listing, resources: [...resources.values()] },
    groups: listDistinct([...groups.values()].map(([first]) => first)),
  };
}

/** The instances of the pools that have no group. */
export async function findUngroupedInstances(cluster: Cluster, { resources }: PoolListing): Promise<Instance[]> {
  const providers = listDistinct(resources.map(findProvider));
  return (await pMap(providers, (provider) => provider.findInstances?.(cluster) ?? [])).flat();
}

export async function listClaimedNodes(cluster: Cluster): Promise<ClaimedNode[]> {
  return (await pMap(PROVIDERS, (provider) => provider.listClaimedNodes?.(cluster) ?? [])).flat();
}

export async function inspectPools(
  cluster: Cluster,
  listing: PoolListing,
  groups: Group[],
  instances: Instance[],
): Promise<PoolListing> {
  let inspected = listing;
  for (const provider of PROVIDERS)
    inspected = (await provider.inspect?.(cluster, inspected, groups, instances)) ?? inspected;
  return inspected;
}

export function listRememberedPools(data: StateData): PoolId[] {
  return listPoolStates(data).flatMap(({ state }) => state.retirement ?? state.request ?? []);
}

function findByRules(rules: PoolRules | undefined): Provider {
  const provider = PROVIDERS.find((each) => each.rules === rules);
  if (!provider) throw new Error(`No provider is registered for ${rules?.configKey}`);
  return provider;
}
