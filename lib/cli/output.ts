import type { Entry, Plan } from '../planner/plan.ts';
import type { Reason } from '../planner/reasons.ts';
import { toPrintable } from '../text/printable.ts';
import type { CommonOptions } from './options.ts';
import { describeObserveMode, renderPlan } from './render.ts';
import { renderParagraph } from './terminal.ts';

export function printJson(value: unknown, { isOneLine = false } = {}): void {
  // JSON.stringify leaves some control characters as they are. Within the basic plane, their escapes are JSON's too.
  const escapeCharacter = (character: string): string => (character.length === 1 ? toPrintable(character) : character);
  console.log(JSON.stringify(value, undefined, isOneLine ? 0 : 2).replace(/[^\n -~]/gu, escapeCharacter));
}

/** Prints the result and returns the exit code. */
export function printPlan(plan: Plan, { output, detailedExitcode }: CommonOptions): number {
  const { observing, summary } = plan;
  if (output === 'json') printJson(plan);
  else console.log(renderPlan(plan));
  if (observing.length > 0)
    (output === 'json' ? console.error : console.log)(renderParagraph(describeObserveMode(observing)));
  if (summary.failed > 0) return 1;
  return detailedExitcode && summary.planned + summary.observed > 0 ? 2 : 0;
}

/** These are blocked by how they are set up, and not in the middle of any work. A refused eviction is followed until the timeout. */
const NO_WORK: ReadonlySet<Reason> = new Set(['pool-not-understood', 'cannot-scale', 'pod-too-new', 'pod-blocked']);

/** For a command that acts. Work that it leaves blocked is not finished, and a script must not go on as if it were. */
export function printOutcome(plan: Plan, options: CommonOptions): number {
  const exitCode = printPlan(plan, options);
  const isBlocked = ({ status, reason, cluster = '' }: Entry): boolean =>
    status === 'blocked' && !NO_WORK.has(reason) && !plan.observing.includes(cluster);
  return plan.entries.some(isBlocked) ? 1 : exitCode;
}
