import type { RemovalReason } from '../../planner/reasons.ts';
import type { Candidate, DisruptionClass, DisruptionRules } from '../candidate.ts';
import type { DisruptionContext, Method } from '../method.ts';
import type { ReplacingMethod } from '../roll.ts';
import { ceiling } from './ceiling.ts';
import { consolidation } from './consolidation.ts';
import { decommission } from './decommission.ts';
import { drift } from './drift.ts';
import { emptiness } from './emptiness.ts';
import { expiration } from './expiration.ts';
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

export function listReplacingMethods(): ReplacingMethod[] {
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
