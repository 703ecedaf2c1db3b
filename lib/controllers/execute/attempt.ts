import type { Action, Decision, Outcome } from '../../planner/actions.ts';
import type { Blocker } from '../../planner/blocker.ts';
import { toMessage } from '../../primitives/errors.ts';

export type Result = Omit<Outcome, 'action'>;

/** Carries an action out, and has its failure be an outcome like any other. A blocker is only passed on. */
export async function attempt<Kind extends Action>(
  decision: Decision<Kind>,
  perform: (action: Kind) => Promise<Result>,
): Promise<Outcome> {
  try {
    return { action: decision, ...(isBlocker(decision) ? { result: 'done' } : await perform(decision)) };
  } catch (error) {
    return { action: decision, result: 'failed', detail: toMessage(error) };
  }
}

/** Attempts a write that returns whether things were still as they had been seen. */
export function attemptWrite<Kind extends Action>(
  decision: Decision<Kind>,
  write: (action: Kind) => Promise<boolean>,
): Promise<Outcome> {
  return attempt<Kind>(decision, async (action) => ({ result: (await write(action)) ? 'done' : 'absent' }));
}

function isBlocker(decision: Decision): decision is Blocker {
  return decision.type === 'hold';
}
