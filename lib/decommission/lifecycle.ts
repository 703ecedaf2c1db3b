import { readPoolState } from '../cluster/formats/pool-state.ts';
import { isWarm } from '../cluster/group.ts';
import type { Instance } from '../cluster/instance.ts';
import type { NodePool, PoolLifecycle, RetirablePool } from '../cluster/node-pool.ts';
import { exists, listLiveNodes } from '../cluster/node-pool.ts';
import type { PoolId, PoolListing, PoolResource } from '../cluster/pool-resource.ts';
import { readSaved } from '../cluster/pool-resource.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { selectsGroups } from '../config/settings.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { InputError, ignoreUnreadable } from '../primitives/errors.ts';
import { describeOverlap, findRules, isMeantBy, toStateName } from '../providers/kinds.ts';

/** The pool with all that belongs to it, and with what is stored of its decommission. */
export function addLifecycle(
  pool: NodePool & { id: PoolId },
  resource: PoolResource,
  cluster: { nodes: StateNode[]; instances: Instance[]; listing: PoolListing },
): RetirablePool {
  const {
    nodes = pool.nodes,
    claims = [],
    instances: tagged = [],
  } = findRules(resource).listMembers?.(resource, cluster) ?? {};
  const ids = new Set([
    ...(pool.group?.members.filter((member) => !isWarm(member)).map(({ id }) => id) ?? []),
    ...nodes.map(({ node }) => node.instanceId),
    ...claims.map(({ instanceId }) => instanceId),
    ...tagged.map(({ id }) => id),
  ]);
  const [state, saved] = [readPoolState(resource.state, toStateName(resource)), readSaved(resource)];
  const unreadable = [state, saved].find((each) => each instanceof InputError);
  const lifecycle: PoolLifecycle = {
    resource,
    state: ignoreUnreadable(state) ?? { version: 1 },
    saved: ignoreUnreadable(saved),
    claims,
    instances: cluster.instances.filter((instance) => instance.state !== 'terminated' && ids.has(instance.id)),
    blocker: unreadable ? hold('state-unreadable', unreadable.message) : findResourceBlocker(resource),
  };
  return { ...pool, nodes, lifecycle };
}

/** Keeps the pools of which the configuration does not say for sure whether they are to go. */
export function blockAmbiguous(pools: RetirablePool[], config: ClusterConfig): RetirablePool[] {
  const describeAmbiguity = ({ lifecycle: { resource }, config: listed }: RetirablePool): string | undefined => {
    const namesakes = config.pools.filter((pool) => isMeantBy(pool, resource));
    const overlap = describeOverlap(namesakes, resource.name);
    if (overlap) return overlap;
    if (namesakes.some(({ decommission = false }) => decommission !== (listed?.decommission ?? false)))
      return `it is listed as ${namesakes.map(({ name }) => name).join(' and ')}, which disagree`;
    if (!listed?.decommission || selectsGroups(listed)) return undefined;
    const meant = pools.filter((pool) => pool.config === listed && (exists(pool) || listLiveNodes(pool).length > 0));
    return meant.length > 1
      ? `several pools have that name: write ${meant.map(({ id }) => toStateName(id)).join(' or ')}`
      : undefined;
  };
  return pools.map((pool) => {
    const ambiguity = pool.lifecycle.blocker ? undefined : describeAmbiguity(pool);
    return ambiguity
      ? { ...pool, lifecycle: { ...pool.lifecycle, blocker: hold('cannot-decommission', ambiguity) } }
      : pool;
  });
}

/** What keeps a pool from being decommissioned must not keep it frozen. */
export function findRestoreBlocker({ lifecycle: { blocker, resource } }: RetirablePool): Blocker | undefined {
  return resource.problem !== undefined && blocker?.detail === resource.problem ? undefined : blocker;
}

function findResourceBlocker({ error, problem }: PoolResource): Blocker | undefined {
  if (error) return hold('call-failed', error);
  return problem ? hold('cannot-decommission', problem) : undefined;
}
