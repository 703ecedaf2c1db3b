import type { ClusterState } from '../cluster/cluster-state.ts';
import { decrementsGroup, readRemovalReason } from '../cluster/formats/drain-record.ts';
import type { PoolState, RollState, StateChange } from '../cluster/formats/pool-state.ts';
import { findSize, weighMember } from '../cluster/group.ts';
import type { Offering, ScalablePool } from '../cluster/node-pool.ts';
import { findOffering } from '../cluster/node-pool.ts';
import type { Pod } from '../cluster/pod.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { weighNodes } from '../cluster/state-node.ts';
import { isMarkedRetiring } from '../cluster/taints.ts';
import { countAllowed } from '../config/budget.ts';
import type { Roll } from '../config/schema.ts';
import { allowsRetirement } from '../config/settings.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { compareBy } from '../primitives/collections.ts';
import { formatTime } from '../primitives/time.ts';
import { findBlocker } from './blockers.ts';
import type { DisruptionRules, PoolTerms } from './candidate.ts';
import { findPoolGate, findWindowWait } from './gates.ts';
import { findArrivalWait, isInRequest, isNewToRoll, reviewRoll } from './roll-progress.ts';

export const ROLL_RULES: DisruptionRules = {
  reason: 'roll',
  class: 'eventual',
  isExplicit: false,
  heedsWindows: true,
  findWithdrawal: (_view, record, config) => {
    if (!allowsRetirement(config)) return hold('node-needed', 'retirement has been switched off');
    const isOn = record.removal?.isRolledOnce || config.pools.find(({ name }) => name === record.pool)?.roll?.enabled;
    return isOn ? undefined : hold('node-needed', 'rolling has been switched off');
  },
};

/** A method that asks for a replacement before each of its nodes goes. */
export interface ReplacingMethod {
  name: string;
  /** It applies to a pool whether or not its configuration has it rolled. */
  isAskedFor?: boolean;
  /** Why the node is to be replaced, in words, if it is. */
  findReplacementCause(stateNode: StateNode, pool: ScalablePool, now: number): string | undefined;
}

/** One pass of a roll: the pool scales up past its base, and each node that goes takes it one back. */
export interface RollPlan {
  /** Undefined once there is nothing left to replace or to remove. */
  state: RollState | undefined;
  failure: PoolState['rollFailure'];
  /** No node is left of those that an operator has asked to have replaced. */
  isRequestMet: boolean;
  /** The size that the pool is to have now. */
  size: number;
  /** What the nodes that it surges for were launched as. In a pool of many types, their pods may fit no other. */
  offerings: Offering[];
  terms: PoolTerms;
  replaced: { stateNode: StateNode; method: string; cause: string }[];
  /** The nodes that may go to bring the pool back to its base, when no other is left to. */
  surplus: StateNode[];
  going: StateNode[];
  /** Why even the drains that are under way are to stop. */
  blocker: Blocker | undefined;
  remark: Blocker;
}

export function planRoll(pool: ScalablePool, roll: Roll, methods: ReplacingMethod[], cluster: ClusterState): RollPlan {
  const { name, group, nodes, scaling } = pool;
  const { config, now } = cluster;
  const inService = nodes.filter(({ member }) => member?.lifecycle === 'InService');
  const removing = inService.filter(({ record }) => decrementsGroup(record));
  const going = inService.filter(({ record }) => record?.removal && readRemovalReason(record) === 'roll');
  const staying = nodes.filter(({ condition }) => condition !== 'leaving');
  const wanted = [...staying, ...going].flatMap((stateNode) =>
    methods
      .filter(({ isAskedFor }) => roll.enabled || isAskedFor)
      .flatMap((method) => {
        const cause = method.findReplacementCause(stateNode, pool, now);
        return cause ? { stateNode, method: method.name, cause } : [];
      })
      .slice(0, 1),
  );
  const size = findSize(group) - weighNodes(removing);
  const { state, failure } = reviewRoll(pool, roll, size, cluster);

  const blocker = scaling.blocker ?? findPoolGate(pool, cluster);
  const basis = { rules: ROLL_RULES, needsRoom: config.retirement.waitForRoom };
  const isMovable = ({ stateNode }: { stateNode: StateNode }): boolean =>
    going.includes(stateNode) || !findBlocker(stateNode, basis, cluster);
  // The heaviest first, so that a surge makes up for whichever of them goes.
  const movable = (failure ? [] : wanted.filter(isMovable))
    .map(({ stateNode }) => stateNode)
    .sort(compareBy((each) => -weighNodes([each])));
  const isRolling = !blocker && !findWindowWait(config, name, now) && movable.length > 0;
  // With no room to scale up first, a node is drained first, and its group launches another in its place.
  const isFull = state.base + weighMember(movable[0]?.member) > scaling.max && group.desired <= state.base;
  const meanWeight = weighNodes(inService) / inService.length || scaling.weight;
  const budget = countAllowed(roll.maxUnavailable, Math.ceil(state.base / meanWeight));
  const next = movable.slice(0, roll.maxSurge ?? budget);
  const surge = isRolling && !isFull ? weighNodes(next) + (state.detours ?? 0) * scaling.weight : 0;
  // Whether the size has already fallen for an instance that is being terminated cannot be told.
  const isSizeInDoubt = removing.some(({ record }) => record?.removal?.calledAt !== undefined);
  const surplus = size - state.base;
  // Less than an instance weighs cannot be given back.
  const weights = [...staying.map(({ member }) => member), ...scaling.joining].map(weighMember);
  const hasSurplus = surplus >= Math.min(...weights, scaling.missing > 0 ? scaling.weight : (weights[0] ?? 1));
  const isReturning = movable.length === 0 && hasSurplus;
  const wait = findArrivalWait(pool, state, failure !== undefined);
  const awaitsLastNode = isFull && scaling.state.roll !== undefined && wait !== undefined && !failure;
  const kept = new Set(wanted.map(({ stateNode }) => stateNode).filter((each) => !isNewToRoll(each, state)));
  // A request that is cancelled gives back the nodes that it has added, and not those that it was to replace.
  const { rollRequest } = scaling.state;
  const isSpared = (each: StateNode): boolean =>
    rollRequest?.isCancelled === true && isInRequest(each, rollRequest) && !kept.has(each);

  return {
    state: isRolling || hasSurplus || going.length > 0 || awaitsLastNode ? state : undefined,
    failure,
    isRequestMet: !wanted.some(({ method }) => methods.some(({ name, isAskedFor }) => name === method && isAskedFor)),
    size: surge > 0 && !isSizeInDoubt ? state.base + surge : 0,
    offerings: next
      .flatMap(({ member = {} }) => findOffering(pool, member) ?? [])
      .filter(({ isOwn, isAvailable }) => !isOwn && isAvailable),
    terms: {
      ...basis,
      pool: name,
      floor: state.base,
      surplus: isFull ? undefined : { size: surplus, blocker: hold('waiting-for-replacement') },
      budget,
      wait,
      scalesUpSince:
        !isReturning && !isFull && (scaling.launch.flexibleTypes || (state.detours ?? 0) >= group.zones.length - 1)
          ? state.since
          : undefined,
      keepsSize: isFull,
      mayReplace: !isReturning,
      isRolledOnce: rollRequest && true,
      isMarked: isRolling,
    },
    replaced: blocker || failure || isReturning ? [] : wanted,
    surplus: !blocker && isReturning ? staying.filter((each) => !kept.has(each) && !isSpared(each)) : [],
    going: going.filter((each) => !isSpared(each)),
    blocker,
    remark: failure
      ? hold('roll-failed', `${failure.cause}; it is tried again from ${formatTime(failure.at + roll.retryAfter)}`)
      : ((wanted.length > 0 ? (blocker ?? hold('roll', `${wanted.length} of ${nodes.length}`)) : undefined) ??
        hold('up-to-date')),
  };
}

/** What to store once the pass has scaled the pool up to some size, and has found some pods no place. */
export function recordRoll(
  { group, nodes, scaling }: ScalablePool,
  plan: RollPlan | undefined,
  to: number,
  stranded: Pod[],
): StateChange {
  // The record of a pool that is no longer rolled keeps passes coming until its nodes have lost their marks.
  if (!plan) return nodes.some(({ node }) => isMarkedRetiring(node)) ? {} : { roll: undefined, rollFailure: undefined };
  const { state, failure, size } = plan;
  if (!state) return { roll: undefined, rollFailure: failure, ...(plan.isRequestMet && { rollRequest: undefined }) };
  // Auto Scaling cannot be told a zone, and reaches the one of a volume by launching in the others first.
  const needsZone = size > 0 && scaling.size >= size && stranded.some(({ volumeClaims }) => volumeClaims.length > 0);
  const detours =
    Math.min((state.detours ?? 0) + (needsZone ? 1 : 0), Math.max(0, group.zones.length - 1)) || undefined;
  const forPods = Math.max(0, to - Math.max(scaling.size, size));
  return {
    roll: { ...state, base: state.base + forPods, asked: Math.max(state.asked, to), detours },
    rollFailure: failure,
  };
}
