import { toChunks } from '../../lib/primitives/collections.ts';
import type { Statement } from './site.ts';

/** A role's inline policies hold 10,240 characters. The rest is left to the user. */
const INLINE_CHARACTERS = 9000;
/** A managed policy holds 6,144, and a role takes ten. One is left to the user. */
const MANAGED_CHARACTERS = 6000;
const MANAGED_POLICIES = 9;
const RESOURCES_PER_STATEMENT = 15;
const ACCOUNT_DIGITS = 12;
/** An estimate, for a name or region that is known only at deployment. */
const UNKNOWN_NAME_CHARACTERS = 32;

export interface Policies {
  statements: Statement[];
  /** What does not fit inline. */
  managed: Statement[][];
}

/** Shares statements out over a role's policies, beside its `own`, which stay inline. Undefined if IAM has no room. */
export function packPolicies(own: Statement[], statements: Statement[]): Policies | undefined {
  const all = [...own, ...statements];
  if (measureSize(all) <= INLINE_CHARACTERS) return { statements: all, managed: [] };
  const pieces = statements.flatMap((statement) =>
    toChunks(statement.Resource ?? [], RESOURCES_PER_STATEMENT).map((Resource) => ({ ...statement, Resource })),
  );
  const managed: Statement[][] = [];
  for (const piece of pieces) {
    const last = managed.at(-1);
    if (last && measureSize([...last, piece]) <= MANAGED_CHARACTERS) last.push(piece);
    else managed.push([piece]);
  }
  const fits =
    managed.length <= MANAGED_POLICIES && managed.every((policy) => measureSize(policy) <= MANAGED_CHARACTERS);
  return fits ? { statements: own, managed } : undefined;
}

/** A placeholder counts as its value. Its own length differs between the tools, and in CDK from one run to the next. */
function measureSize(statements: Statement[]): number {
  return JSON.stringify(statements).replace(/\$\{.*?\}/g, (placeholder) => ' '.repeat(measurePlaceholder(placeholder)))
    .length;
}

function measurePlaceholder(placeholder: string): number {
  if (/AWS\W+Partition|local\.partition/.test(placeholder)) return 'aws-us-gov'.length;
  if (/local\.region/.test(placeholder)) return 'ap-southeast-2'.length;
  return /AWS\W+AccountId|local\.account_id/.test(placeholder) ? ACCOUNT_DIGITS : UNKNOWN_NAME_CHARACTERS;
}
