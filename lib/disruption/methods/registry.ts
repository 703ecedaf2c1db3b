import type { ClusterState } from '../../cluster/cluster-state.ts';
import type { ScalablePool } from '../../cluster/node-pool.ts';
import type { RemovalReason } from '../../planner/reasons.ts';
import { listDistinct } from '../../primitives/collections.ts';
import type { Candidate, DisruptionClass, DisruptionRules } from '../candidate.ts';
import type { DisruptionContext, Method } from '../method.ts';
import type { ReplacingMethod } from '../roll.ts';
import { planRoll } from '../roll.ts';
import { mergeSurges, type SurgePlan } from '../surge-plan.ts';
import { ceiling } from './ceiling.ts';
import { consolidation } from './consolidation.ts';
import { decommission } from './decommission.ts';
import { drift } from './drift.ts';
import { emptiness } from './emptiness.ts';
import { expiration } from './expiration.ts';
import { repair } from './repair.ts';
import { request } from './request.ts';
import { sleep } from './sleep.ts';
import { surge } from './surge.ts';
import { underutilization } from './underutilization.ts';
import { unready } from './unready.ts';

/** A node that several methods name is the first one's. */
export const METHODS: Method[] = [
  decommission,
  sleep,
  ceiling,
  repair,
  request,
  drift,
  expiration,
  unready,
  surge,
  consolidation,
  emptiness,
  underutilization,
];

export function findDisruptionRules(reason: RemovalReason | undefined): DisruptionRules | undefined {
  return METHODS.find(({ rules }) => rules.reason === reason)?.rules;
}

/** What the pool launches and removes for the methods that replace nodes. */
export function planReplacements(pool: ScalablePool, state: ClusterState): SurgePlan | undefined {
  const own = METHODS.map((method) => method.planSurge?.(pool, state));
  return mergeSurges(listDistinct([...own, planRoll(pool, listReplacingMethods(), state)]));
}

function listReplacingMethods(): ReplacingMethod[] {
  return METHODS.flatMap(({ findReplacementCause, ...method }) =>
    findReplacementCause ? { ...method, findReplacementCause } : [],
  );
}

/** One for each node. A method that only says why a node stays gives way to one that wants it gone. */
export function findCandidates(context: DisruptionContext, wanted: DisruptionClass): Candidate[] {
  const byNode = new Map<string, Candidate>();
  for (const method of METHODS.filter(({ rules }) => rules.class === wanted)) {
    for (const candidate of method.findCandidates(context)) {
      const { name } = candidate.stateNode.node;
      const earlier = byNode.get(name);
      if (!earlier || (earlier.blocker && !candidate.blocker)) byNode.set(name, candidate);
    }
  }
  return [...byNode.values()];
}
