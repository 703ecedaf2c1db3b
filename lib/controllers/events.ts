import type { Intent } from '../interruption/events/fields.ts';
import { takeAlarms } from './alarms.ts';
import { handleInterruptionEvents } from './interruptions.ts';
import { admitRequests } from './requests.ts';
import type { Failures, Run } from './run.ts';

/** Acts on what some events ask for. */
export async function takeIntents(run: Run, intents: Intent[]): Promise<Failures<Intent>> {
  const events = intents.filter((intent) => 'instanceId' in intent);
  const requests = intents.filter((intent) => 'pool' in intent);
  const alarms = intents.filter((intent) => 'alarm' in intent);
  const failures = await Promise.all([
    handleInterruptionEvents(run, events),
    admitRequests(run, requests),
    takeAlarms(run, alarms),
  ]);
  return new Map(failures.flatMap((some): [Intent, unknown][] => [...some]));
}
