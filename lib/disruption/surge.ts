// How a pool replaces nodes, whatever for: it scales up past its base, and each node that goes takes it one back.

import type { ClusterState } from '../cluster/cluster-state.ts';
import { decrementsGroup, isDetachingRemoval, readRemovalReason } from '../cluster/formats/drain-record.ts';
import type { RollState } from '../cluster/formats/roll.ts';
import { findSize, weighMember } from '../cluster/group.ts';
import { findOffering, type ScalablePool } from '../cluster/node-pool.ts';
import { mayBeStarting } from '../cluster/startup.ts';
import { findRemovalReason, type StateNode, weighNodes } from '../cluster/state-node.ts';
import { type Budget, countAllowed } from '../config/budget.ts';
import { type Blocker, hold } from '../planner/blocker.ts';
import { compareBy } from '../primitives/collections.ts';
import { findBlocker } from './blockers.ts';
import type { DisruptionRules, PoolTerms } from './candidate.ts';
import { findWindowWait } from './gates.ts';
import type { SurgePlan } from './surge-plan.ts';

export interface Replaced {
  stateNode: StateNode;
  method: string;
  cause: string;
}

/** What a roll or a repair asks of a pool. */
export interface SurgeRequest {
  rules: DisruptionRules;
  state: RollState;
  wanted: Replaced[];
  maxUnavailable: Budget;
  maxSurge?: number | undefined;
  /** Why even the drains that are under way are to stop. */
  blocker: Blocker | undefined;
  /** Its new nodes have failed, so no further one is replaced. */
  hasFailed: boolean;
  /** The nodes that may go to bring the pool back to its base. Undefined if it keeps what it has. */
  surplus: StateNode[] | undefined;
  isNew(stateNode: StateNode): boolean;
  /** A pool that is at its maximum has the node detached, so that its replacement comes first there too. */
  detaches?: boolean;
}

/** What a pool launches now. */
export function identifyTarget({ scaling: { launch } }: ScalablePool): string {
  return [launch.definition, ...(launch.images ?? [])].join();
}

/** The stored surge with what other writers have added to the pool since, or one that begins now. */
export function followSize(pool: ScalablePool, now: number): RollState {
  const { desired: asked } = pool.group;
  const { roll: stored } = pool.scaling.state;
  return stored
    ? { ...stored, base: stored.base + Math.max(0, asked - stored.asked), asked }
    : { target: identifyTarget(pool), since: now, base: findSize(pool.group) - weighNodes(listRemoving(pool)), asked };
}

export function listStaying({ nodes }: ScalablePool): StateNode[] {
  return nodes.filter(({ condition }) => condition !== 'leaving');
}

export function listGoing({ nodes }: ScalablePool, { reason }: DisruptionRules): StateNode[] {
  return nodes.filter((each) =>
    isDetachingRemoval(each.record)
      ? findRemovalReason(each) === reason
      : each.member?.lifecycle === 'InService' && each.record?.removal && readRemovalReason(each.record) === reason,
  );
}

function listRemoving({ nodes }: ScalablePool): StateNode[] {
  return nodes.filter(({ member, record }) => member?.lifecycle === 'InService' && decrementsGroup(record));
}

export function planSurge(pool: ScalablePool, request: SurgeRequest, cluster: ClusterState): SurgePlan {
  const { name, group, nodes, scaling } = pool;
  const { rules, state, wanted, blocker, hasFailed } = request;
  const { config, now } = cluster;
  const [going, removing] = [listGoing(pool, rules), listRemoving(pool)];
  const { waitForRoom } = config.retirement;
  // The heaviest first, so that a surge makes up for whichever of them goes.
  const movable = (hasFailed ? [] : wanted.map(({ stateNode }) => stateNode))
    .filter((each) => going.includes(each) || !findBlocker(each, { rules, needsRoom: waitForRoom }, cluster))
    .sort(compareBy((each) => -weighNodes([each])));
  const isReplacing = !blocker && movable.length > 0 && !(rules.heedsWindows && findWindowWait(config, name, now));
  // With no room to scale up, the group launches another node in place of each that leaves it.
  const isFull = state.base + weighMember(movable[0]?.member) > scaling.max && group.desired <= state.base;
  const detaches = isFull && request.detaches === true;

  const inService = nodes.filter(({ member }) => member?.lifecycle === 'InService');
  const meanWeight = weighNodes(inService) / inService.length || scaling.weight;
  const budget = countAllowed(request.maxUnavailable, Math.ceil(state.base / meanWeight));
  // One that is detached has had its replacement.
  const next = movable.filter(({ record }) => !isDetachingRemoval(record)).slice(0, request.maxSurge ?? budget);
  const surge = isReplacing && !isFull ? weighNodes(next) + (state.detours ?? 0) * scaling.weight : 0;
  // Whether the size has already fallen for an instance that is being terminated cannot be told.
  const isSizeInDoubt = removing.some(({ record }) => record?.removal?.calledAt !== undefined);
  const surplus = findSize(group) - weighNodes(removing) - state.base;
  const hasSurplus = request.surplus !== undefined && surplus >= measureLightest(pool);
  const isReturning = movable.length === 0 && hasSurplus;
  const wait = findArrivalWait(pool, request);
  const awaitsLastNode = isFull && scaling.state.roll !== undefined && wait !== undefined && !hasFailed;
  const hasTriedZones = scaling.launch.flexibleTypes || (state.detours ?? 0) >= group.zones.length - 1;

  const terms: PoolTerms = {
    rules,
    needsRoom: waitForRoom && !detaches,
    pool: name,
    floor: state.base,
    surplus: isFull ? undefined : { size: surplus, blocker: hold('waiting-for-replacement') },
    budget,
    wait,
    scalesUpSince: !isReturning && !isFull && hasTriedZones ? state.since : undefined,
    keepsSize: isFull,
    detaches,
    mayReplace: !isReturning,
    isRolledOnce: scaling.state.rollRequest && true,
    isMarked: isReplacing,
  };
  return {
    state: isReplacing || hasSurplus || going.length > 0 || awaitsLastNode ? state : undefined,
    isReplacing,
    size: surge > 0 && !isSizeInDoubt ? state.base + surge : 0,
    offerings: next.flatMap(({ member = {} }) => findOffering(pool, member) ?? []).filter((each) => each.isAvailable),
    terms,
    replaced: (blocker || hasFailed || isReturning ? [] : wanted).map(({ cause, ...named }) => ({
      ...named,
      terms,
      detail: cause,
    })),
    leftOver: [
      ...((!blocker && isReturning && request.surplus) || []).map((stateNode) => ({
        stateNode,
        terms,
        detail: 'the pool returns to its size',
      })),
      ...going.map((stateNode) => ({ stateNode, terms, blocker })),
    ],
    change: {},
    remarks: [],
  };
}

/** The least by which the pool can become smaller: the weight of its lightest instance. */
function measureLightest(pool: ScalablePool): number {
  const { joining, missing, weight } = pool.scaling;
  const weights = [...listStaying(pool).map(({ member }) => member), ...joining].map(weighMember);
  return Math.min(...weights, missing > 0 ? weight : (weights[0] ?? 1));
}

function findArrivalWait({ nodes, scaling }: ScalablePool, { hasFailed, isNew }: SurgeRequest): Blocker | undefined {
  const { joining, unregistered, missing, template } = scaling;
  const isUnusable = (stateNode: StateNode): boolean =>
    stateNode.condition === 'unready' ||
    (stateNode.condition === 'usable' &&
      (stateNode.badCondition !== undefined || mayBeStarting(stateNode, template.taints)));
  const isUnproven = (stateNode: StateNode): boolean =>
    stateNode.condition === 'starting' || (!hasFailed && isNew(stateNode) && isUnusable(stateNode));
  const coming = missing + joining.length + unregistered.length + nodes.filter(isUnproven).length;
  return coming > 0 ? hold('waiting-for-replacement', `${coming} on the way`) : undefined;
}
