// What a pass has planned for a pool's surge, how several plans become one, and what is stored of it.

import type { StateChange } from '../cluster/formats/pool-state.ts';
import type { RollState } from '../cluster/formats/roll.ts';
import type { Offering, ScalablePool } from '../cluster/node-pool.ts';
import type { Pod } from '../cluster/pod.ts';
import { isMarkedRetiring } from '../cluster/taints.ts';
import { type Blocker, hold } from '../planner/blocker.ts';
import type { Candidate, PoolTerms } from './candidate.ts';

/** What one pass does to replace a pool's nodes. */
export interface SurgePlan {
  /** Undefined once there is nothing left to replace or to remove. */
  state: RollState | undefined;
  isReplacing: boolean;
  /** The size that the pool is to have now. */
  size: number;
  /** What the nodes that it surges for were launched as. Their pods may fit no other type, and their volumes no other zone. */
  offerings: Offering[];
  terms: PoolTerms;
  replaced: (Candidate & { method: string })[];
  /** The nodes beyond the pool's base, and the drains that have begun. */
  leftOver: Candidate[];
  /** What else there is to store of the pool, and to say. */
  change: StateChange;
  remarks: Blocker[];
}

/** A pool has one base, so of several plans one leads: the first that replaces, or else the one that has a surplus. */
export function mergeSurges(plans: SurgePlan[]): SurgePlan | undefined {
  const lead = plans.find(({ isReplacing }) => isReplacing) ?? plans.find(({ state }) => state) ?? plans[0];
  if (!lead || plans.length === 1) return lead;
  const wait = hold('waiting-for-turn', 'the pool replaces others first');
  const waiting = new Map(plans.filter((each) => each !== lead).map(({ terms }) => [terms, { ...terms, wait }]));
  const makeWait = <Named extends Candidate>(named: Named): Named => ({
    ...named,
    terms: waiting.get(named.terms) ?? named.terms,
  });
  return {
    ...lead,
    replaced: plans.flatMap(({ replaced }) => replaced.map(makeWait)),
    leftOver: plans.flatMap(({ leftOver }) => leftOver.map(makeWait)),
    change: Object.assign({}, ...plans.map(({ change }) => change)),
    remarks: plans.flatMap(({ remarks }) => remarks),
  };
}

/** What to store once the pass has scaled the pool up to some size, and has found some pods no place. */
export function recordSurge(
  { group, nodes, scaling }: ScalablePool,
  plan: SurgePlan | undefined,
  to: number,
  stranded: Pod[],
): StateChange {
  const ended = { roll: undefined, rollFailure: undefined, repairHold: undefined };
  // The record of a pool that is no longer rolled keeps passes coming until its nodes have lost their marks.
  if (!plan) return nodes.some(({ node }) => isMarkedRetiring(node)) ? {} : ended;
  const { state, size, change } = plan;
  if (!state) return { ...ended, ...change };
  // Auto Scaling cannot be told a zone, and reaches the one of a volume by launching in the others first.
  const needsZone = size > 0 && scaling.size >= size && stranded.some(({ volumeClaims }) => volumeClaims.length > 0);
  const detours =
    Math.min((state.detours ?? 0) + (needsZone ? 1 : 0), Math.max(0, group.zones.length - 1)) || undefined;
  const forPods = Math.max(0, to - Math.max(scaling.size, size));
  return {
    ...ended,
    ...change,
    roll: { ...state, base: state.base + forPods, asked: Math.max(state.asked, to), detours },
  };
}
