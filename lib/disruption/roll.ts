import { removalReasonOf, shrinksGroup } from '../cluster/formats/drain-record.ts';
import type { PoolState, RollState, StateChange } from '../cluster/formats/pool-state.ts';
import type { Pod } from '../cluster/pod.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { allowedBy } from '../config/budget.ts';
import type { ClusterConfig, Roll } from '../config/schema.ts';
import { windowsOf } from '../config/settings.ts';
import { type Action, hold } from '../planner/plan.ts';
import { isoTime } from '../primitives/time.ts';
import type { Launches } from '../provisioning/backoff.ts';
import type { Pool } from '../provisioning/pool-scaling.ts';
import { isMarkedRetiring } from './marks.ts';
import { type Cohort, windowWait } from './method.ts';
import { driftOf, whyOutdated } from './methods/drift.ts';

/** One pass of a roll: the pool grows past its base, and each node that goes takes it one back. */
export interface Rolling {
  /** Undefined once there is nothing left to replace or to give back. */
  state: RollState | undefined;
  failure: PoolState['rollFailure'];
  /** The size that the pool is to have now. */
  size: number;
  /** Undefined while even the drains that are under way are to stop. */
  cohort: Cohort | undefined;
  remark: Action;
}

export interface RollTerms {
  cluster: ClusterConfig;
  /** What holds every roll in the cluster. */
  obstacle: Action | undefined;
  isBound(stateNode: StateNode): boolean;
  now: number;
}

export function planRoll(pool: Pool, roll: Roll, launches: Launches, terms: RollTerms): Rolling {
  const { name, group, launch, stateNodes } = pool;
  const { cluster, isBound, now } = terms;
  const inService = stateNodes.filter(({ member }) => member?.lifecycle === 'InService');
  const removing = inService.filter(({ record }) => shrinksGroup(record));
  const going = inService.filter(({ record }) => record?.removal && removalReasonOf(record) === 'roll');
  const staying = stateNodes.filter(({ condition }) => condition !== 'leaving');
  const outdated = new Map(
    [...staying, ...going].flatMap((stateNode) => {
      const why = whyOutdated(stateNode, launch, roll, now);
      return why ? [[stateNode, why] as const] : [];
    }),
  );

  const { state, failure } = reviewed(
    pool,
    roll,
    launches,
    { size: group.desired - removing.length, timeout: cluster.scaling.launchTimeout },
    now,
  );
  const obstacle = pool.handsOff ?? terms.obstacle ?? pool.removalBlocker;
  // With no room to grow first, a node is drained first, and its group launches another in its place.
  const isFull = state.base >= pool.max && group.desired <= state.base;
  const pause = windowWait(windowsOf(cluster, name), now);
  const movable = failure
    ? []
    : [...outdated.keys()].filter((stateNode) => going.includes(stateNode) || !isBound(stateNode));
  const width = roll.maxSurge ?? allowedBy(roll.maxUnavailable, state.base);
  const isRolling = !obstacle && !pause && movable.length > 0;
  const surge = isRolling && !isFull ? Math.min(width, movable.length) + (state.detours ?? 0) : 0;
  const arrival = arrivalWait(pool, launches, state, failure !== undefined);
  // Whether the size has already fallen for an instance that is being terminated cannot be told.
  const isSizeInDoubt = removing.some(({ record }) => record?.removal?.calledAt !== undefined);
  const surplus = group.desired - removing.length - state.base;

  const givesBack = movable.length === 0 && surplus > 0;
  const spare = staying.filter((stateNode) => !outdated.has(stateNode) || isNew(stateNode, state));
  const members = givesBack
    ? new Map([...spare, ...going].map((stateNode) => [stateNode, 'the pool returns to its size']))
    : new Map([...(failure ? [] : outdated), ...going.map((stateNode) => [stateNode, undefined] as const)]);
  const cohort: Cohort = {
    reason: 'roll',
    pool: name,
    members,
    size: state.base,
    budget: roll.maxUnavailable,
    floor: state.base,
    surplus: isFull ? Number.POSITIVE_INFINITY : surplus,
    keepsSize: isFull,
    mayReplace: !givesBack,
    wait: pause ?? arrival,
    isMarked: isRolling,
    needsRoom: cluster.retirement.waitForRoom,
    buysRoom: !givesBack && !isFull && (state.detours ?? 0) >= group.zones.length - 1,
    since: state.since,
  };
  const awaitsLastNode = isFull && pool.state.roll !== undefined && arrival !== undefined && !failure;
  return {
    state: isRolling || surplus > 0 || going.length > 0 || awaitsLastNode ? state : undefined,
    failure,
    size: surge > 0 && !isSizeInDoubt ? state.base + surge : 0,
    cohort: obstacle ? undefined : cohort,
    remark: failure
      ? hold('roll-failed', `${failure.cause}; it is tried again from ${isoTime(failure.at + roll.retryAfter)}`)
      : ((outdated.size > 0 ? (obstacle ?? hold('roll', `${outdated.size} of ${stateNodes.length}`)) : undefined) ??
        hold('up-to-date')),
  };
}

/** What to store once the pass has grown the pool from one size to another, and has found some pods no place. */
export function rollChange(
  { state, failure, size }: Rolling,
  from: number,
  to: number,
  stranded: Pod[],
  zones: number,
): StateChange {
  if (!state) return { roll: undefined, rollFailure: failure };
  // Auto Scaling cannot be told a zone, and reaches the one of a volume by launching in the others first.
  const needsZone = size > 0 && from >= size && stranded.some(({ volumeClaims }) => volumeClaims.length > 0);
  const detours = Math.min((state.detours ?? 0) + (needsZone ? 1 : 0), Math.max(0, zones - 1)) || undefined;
  const forPods = Math.max(0, to - Math.max(from, size));
  return {
    roll: { ...state, base: state.base + forPods, asked: Math.max(state.asked, to), detours },
    rollFailure: failure,
  };
}

function reviewed(
  pool: Pool,
  { retryAfter }: Roll,
  launches: Launches,
  { size, timeout }: { size: number; timeout: number },
  now: number,
): { state: RollState; failure: Rolling['failure'] } {
  const {
    launch,
    group,
    state: { roll: stored, rollFailure },
  } = pool;
  const target = [launch.definition, ...(launch.images ?? [])].join();
  const earlier = rollFailure?.target === target && now < rollFailure.at + retryAfter ? rollFailure : undefined;
  if (!stored) return { state: { target, since: now, base: size, asked: group.desired }, failure: earlier };

  const isFreshStart = stored.target !== target || earlier !== rollFailure;
  const state = {
    ...stored,
    target,
    since: isFreshStart ? now : stored.since,
    base: stored.base + Math.max(0, group.desired - stored.asked),
    asked: group.desired,
  };
  const cause = earlier ? undefined : failureIn(pool, launches, state, now - timeout);
  return { state, failure: cause === undefined ? earlier : { target, at: now, cause } };
}

function isNew({ instance }: StateNode, { since }: RollState): boolean {
  return instance !== undefined && instance.launchedAt > since;
}

function failureIn(
  { stateNodes, unregistered, launch }: Pool,
  { obstacle, lastFailedAt = 0 }: Launches,
  state: RollState,
  /** A node that has not been Ready since then is given up. */
  readyBy: number,
): string | undefined {
  const stray = unregistered.find(({ launchedAt }) => launchedAt > state.since);
  if (stray) return `${stray.id} did not join`;
  for (const stateNode of stateNodes.filter((each) => isNew(each, state) && each.condition !== 'leaving')) {
    const { node, condition, lacks } = stateNode;
    if (condition !== 'starting' && lacks) return `${node.name} ${lacks}`;
    if (condition === 'unready' && node.kubeletSince <= readyBy) return `${node.name} is no longer Ready`;
    // Replacing it in turn would never end.
    const drift = driftOf(stateNode, launch);
    if (drift) return `${node.name} is new, and ${drift}`;
  }
  const hasFailed =
    obstacle?.reason === 'launch-failed' || (obstacle?.reason === 'backing-off' && lastFailedAt > state.since);
  return hasFailed ? obstacle.detail : undefined;
}

function arrivalWait(pool: Pool, { expected }: Launches, state: RollState, hasFailed: boolean): Action | undefined {
  const { stateNodes, joining, unregistered, missing } = pool;
  const isUnproven = (stateNode: StateNode): boolean =>
    stateNode.condition === 'starting' || (!hasFailed && stateNode.condition === 'unready' && isNew(stateNode, state));
  const coming =
    Math.max(expected, missing) + joining.length + unregistered.length + stateNodes.filter(isUnproven).length;
  return coming > 0 ? hold('waiting-for-replacement', `${coming} on the way`) : undefined;
}

/** For a pool that is no longer rolled. Its record keeps passes coming until its nodes have lost their marks. */
export function forgetRoll({ stateNodes }: Pool): StateChange {
  return stateNodes.some(({ node }) => isMarkedRetiring(node)) ? {} : { roll: undefined, rollFailure: undefined };
}
