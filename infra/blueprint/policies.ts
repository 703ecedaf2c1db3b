import { chunks } from '../../lib/model/collections.ts';
import type { Statement } from './site.ts';

/** A role's inline policies hold 10,240 characters. The rest is left for the queues, the logs and the network. */
const INLINE_CHARACTERS = 8000;
/** A managed policy holds 6,144, and a role takes ten. One is left to the user. */
const MANAGED_CHARACTERS = 6000;
const MANAGED_POLICIES = 9;
const RESOURCES_PER_STATEMENT = 15;

export interface Policies {
  statements: Statement[];
  /** What does not fit inline. */
  managed: Statement[][];
}

/** Shares statements out over a role's policies. Undefined if IAM has no room for them. */
export function packPolicies(statements: Statement[]): Policies | undefined {
  if (sizeOf(statements) <= INLINE_CHARACTERS) return { statements, managed: [] };
  const pieces = statements.flatMap((statement) =>
    chunks(statement.Resource ?? [], RESOURCES_PER_STATEMENT).map((Resource) => ({ ...statement, Resource })),
  );
  const managed: Statement[][] = [];
  for (const piece of pieces) {
    const last = managed.at(-1);
    if (last && sizeOf([...last, piece]) <= MANAGED_CHARACTERS) last.push(piece);
    else managed.push([piece]);
  }
  const fits = managed.length <= MANAGED_POLICIES && managed.every((policy) => sizeOf(policy) <= MANAGED_CHARACTERS);
  return fits ? { statements: [], managed } : undefined;
}

function sizeOf(statements: Statement[]): number {
  return JSON.stringify(statements).length;
}
