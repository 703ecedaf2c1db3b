import type { ClusterConfig, PoolConfig } from '../config/schema.ts';
import { type Action, hold } from '../planner/plan.ts';
import { InputError } from '../primitives/errors.ts';
import { isSamePool, karpenterPoolIn, type NodeClaim } from '../providers/karpenter/generations.ts';
import { type PoolState, readPoolState } from './formats/pool-state.ts';
import type { Group } from './group.ts';
import { isWarm } from './group.ts';
import type { Instance } from './instance.ts';
import { estateKey, isEstateOf, type PoolListing, type PoolResource, readSaved, type Saved } from './pool-resource.ts';
import type { ClusterSnapshot } from './snapshot.ts';
import type { StateNode } from './state-node.ts';

/** A pool of any kind, with everything that belongs to it. */
export interface Estate {
  facts: PoolResource;
  /** Its name in the configuration or, where it is not listed, its own. */
  name: string;
  listed: PoolConfig | undefined;
  state: PoolState;
  saved: Saved | undefined;
  group: Group | undefined;
  stateNodes: StateNode[];
  claims: NodeClaim[];
  /** Those that are not terminated. */
  instances: Instance[];
  /** Why nothing may be done to it. */
  trouble: Action | undefined;
}

export function estatesOf(
  listing: PoolListing,
  stateNodes: StateNode[],
  snapshot: ClusterSnapshot,
  cluster: ClusterConfig,
): Estate[] {
  const estates = listing.resources.map((facts): Estate => {
    const group = snapshot.groups.find(({ name }) => name === facts.group);
    const own = stateNodes.filter((stateNode) =>
      group ? isOfGroup(stateNode, group) : isKarpenters(stateNode, facts),
    );
    const claims = listing.claims.filter(({ pool }) => isSamePool(pool, facts));
    const ids = new Set([
      ...(group?.members.filter((member) => !isWarm(member)).map(({ id }) => id) ?? []),
      ...own.map(({ node }) => node.instanceId),
      ...claims.map(({ instanceId }) => instanceId),
    ]);
    const isOwn = ({ id, karpenter, group: other }: Instance): boolean =>
      ids.has(id) || (other === undefined && isSamePool(karpenter, facts));
    const listed = cluster.pools.find((pool) => isEstateOf(pool, facts));
    const [state, saved] = [readPoolState(facts.state, estateKey(facts)), readSaved(facts)];
    const unreadable = [state, saved].find((each) => each instanceof InputError);
    return {
      facts,
      name: listed?.name ?? facts.name,
      listed,
      state: state instanceof InputError ? { version: 1 } : state,
      saved: saved instanceof InputError ? undefined : saved,
      group,
      stateNodes: own,
      claims,
      instances: snapshot.instances.filter((instance) => instance.state !== 'terminated' && isOwn(instance)),
      trouble: unreadable && hold('state-unreadable', unreadable.message),
    };
  });
  return estates.map((estate) => ({ ...estate, trouble: estate.trouble ?? troubleWith(estate, estates, cluster) }));
}

export function exists({ facts }: Estate): boolean {
  return facts.identity !== undefined;
}

/** The Node of a terminated instance lingers if Karpenter is not there to remove its finalizer. */
export function liveMachines({ stateNodes }: Estate): StateNode[] {
  return stateNodes.filter(({ instance, node }) =>
    instance ? instance.state !== 'terminated' : node.kubelet !== 'silent',
  );
}

export function liveClaims({ claims }: Estate): number {
  return claims.filter(({ deletedAt }) => deletedAt === undefined).length;
}

/** What is left in it, in words. */
export function remainsOf(estate: Estate): string | undefined {
  const { group, instances } = estate;
  const members = group?.members.filter(({ lifecycle }) => !/^(Warmed:|Terminated|Detached)/.test(lifecycle)) ?? [];
  const counts = {
    nodes: liveMachines(estate).length,
    instances: Math.max(instances.length, members.length),
    // Without Karpenter, a deleted claim stays for ever.
    claims: liveClaims(estate),
    'launches to come': members.length === 0 ? (group?.desired ?? 0) : 0,
  };
  const left = Object.entries(counts).filter(([, count]) => count > 0);
  return left.map(([what, count]) => `${what}: ${count}`).join(', ') || undefined;
}

/** One that was detached for a replacement still needs the pool's role and security groups until it is gone. */
function isOfGroup({ group, record }: StateNode, wanted: Group): boolean {
  return group === wanted || (record?.group === wanted.name && record.replacement?.method === 'detach');
}

/** A group's node may carry Karpenter's label, and is the group's all the same. */
function isKarpenters({ node, group, instance }: StateNode, facts: PoolResource): boolean {
  return !group && instance?.group === undefined && isSamePool(karpenterPoolIn(node.labels), facts);
}

function troubleWith(estate: Estate, all: Estate[], { pools }: ClusterConfig): Action | undefined {
  const { facts, listed } = estate;
  if (facts.error) return hold('call-failed', facts.error);
  const refusal = (detail: string): Action => hold('cannot-decommission', detail);
  if (facts.problem) return refusal(facts.problem);
  const namesakes = pools.filter((pool) => isEstateOf(pool, facts));
  if (namesakes.some(({ decommission = false }) => decommission !== (listed?.decommission ?? false))) {
    return refusal(`it is listed as ${namesakes.map(({ name }) => name).join(' and ')}, which disagree`);
  }
  const meant = all.filter((each) => each.listed === listed && (exists(each) || liveMachines(each).length > 0));
  return listed?.decommission && meant.length > 1
    ? refusal(`both generations have that name: write nodepool/${facts.name} or provisioner/${facts.name}`)
    : undefined;
}
