import type { Intent } from '../interruption/events/fields.ts';
import { takeHints } from './hints.ts';
import { handleInterruptionEvents } from './interruptions.ts';
import { admitRequests } from './requests.ts';
import type { Failures, Run } from './run.ts';

/** Acts on what some events ask for. */
export async function takeIntents(run: Run, intents: Intent[]): Promise<Failures<Intent>> {
  const events = intents.filter((intent) => 'instanceId' in intent);
  const requests = intents.filter((intent) => 'pool' in intent);
  const hints = intents.flatMap((intent) => ('instanceId' in intent || 'pool' in intent ? [] : intent));
  const failures = await Promise.all([
    handleInterruptionEvents(run, events),
    admitRequests(run, requests),
    takeHints(run, hints),
  ]);
  return new Map(failures.flatMap((some): [Intent, unknown][] => [...some]));
}
