import type { ClusterState } from '../cluster/cluster-state.ts';
import type { ScalablePool } from '../cluster/node-pool.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { toShiftBlocker } from '../cluster/zonal-shifts.ts';
import { allowsRetirement, findListedPool } from '../config/settings.ts';
import { hold } from '../planner/blocker.ts';
import { formatTime } from '../primitives/time.ts';
import type { DisruptionRules } from './candidate.ts';
import { findPoolGate } from './gates.ts';
import { isInRequest, isNewToRoll, reviewRoll } from './roll-progress.ts';
import { listGoing, listStaying, planSurge } from './surge.ts';
import type { SurgePlan } from './surge-plan.ts';

export const ROLL_RULES: DisruptionRules = {
  reason: 'roll',
  class: 'eventual',
  isExplicit: false,
  heedsWindows: true,
  findWithdrawal: (_view, record, config) => {
    if (!allowsRetirement(config)) return hold('node-needed', 'retirement has been switched off');
    const isOn = record.removal?.isRolledOnce || findListedPool(config, record.pool)?.roll?.enabled;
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

/** Undefined for a pool that is not rolled. */
export function planRoll(pool: ScalablePool, methods: ReplacingMethod[], cluster: ClusterState): SurgePlan | undefined {
  const { roll, shifts, state: stored } = pool.scaling;
  if (!roll) return undefined;
  const staying = listStaying(pool);
  const wanted = [...staying, ...listGoing(pool, ROLL_RULES)].flatMap((stateNode) =>
    methods
      .filter(({ isAskedFor }) => roll.enabled || isAskedFor)
      .flatMap((method) => {
        const cause = method.findReplacementCause(stateNode, pool, cluster.now);
        return cause ? { stateNode, method: method.name, cause } : [];
      })
      .slice(0, 1),
  );
  const { state, failure } = reviewRoll(pool, roll, cluster);
  const blocker = pool.scaling.blocker ?? findPoolGate(pool, cluster) ?? shifts.map(toShiftBlocker)[0];
  const isNew = (stateNode: StateNode): boolean => isNewToRoll(stateNode, state);
  const kept = new Set(wanted.map(({ stateNode }) => stateNode).filter((each) => !isNew(each)));
  // A request that is cancelled removes the nodes that it has added, and not those that it was to replace.
  const { rollRequest } = stored;
  const isSpared = (each: StateNode): boolean =>
    rollRequest?.isCancelled === true && isInRequest(each, rollRequest) && !kept.has(each);
  const surplus = stored.roll?.isRepair ? undefined : staying.filter((each) => !kept.has(each) && !isSpared(each));

  const request = {
    ...roll,
    rules: ROLL_RULES,
    state,
    wanted,
    blocker,
    hasFailed: failure !== undefined,
    surplus,
    isNew,
  };
  const plan = planSurge(pool, request, cluster);
  const isAskedFor = (method: string): boolean => methods.some((each) => each.name === method && each.isAskedFor);
  const isRequestMet = !plan.state && !wanted.some(({ method }) => isAskedFor(method));
  const progress = wanted.length > 0 ? hold('roll', `${wanted.length} of ${pool.nodes.length}`) : undefined;
  return {
    ...plan,
    // The group's own type is left to take the emptiest zone.
    offerings: plan.offerings.filter(({ isOwn }) => !isOwn),
    leftOver: plan.leftOver.filter(({ stateNode }) => !isSpared(stateNode)),
    change: { rollFailure: failure, ...(isRequestMet && { rollRequest: undefined }) },
    remarks: [
      failure
        ? hold('roll-failed', `${failure.cause}; it is tried again from ${formatTime(failure.at + roll.retryAfter)}`)
        : ((progress && (blocker ?? progress)) ?? hold('up-to-date')),
    ],
  };
}
