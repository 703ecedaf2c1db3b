import * as z from 'zod';
import { InputError, readStored } from '../../primitives/errors.ts';
import { instant } from '../../primitives/time.ts';
import { consolidationSchema } from './consolidation.ts';
import { pauseSchema } from './pause.ts';
import { sightingsSchema } from './sightings.ts';
import { zonalShiftSchema } from './zonal-shift.ts';

/** Others' HPAs whose minimum we have raised, each with its own. */
export const raisedHpasSchema = z.array(z.object({ namespace: z.string(), name: z.string(), min: z.number() }));

/** What a deployment remembers about a cluster as a whole. */
const deploymentStateSchema = z.object({
  version: z.literal(1),
  /** The fingerprint of the settings that the functions run with. */
  configuration: z.string().optional(),
  pauses: z.array(pauseSchema).optional(),
  /** The last pod that was deleted in spite of its budget. */
  forced: z.object({ at: instant, uid: z.string() }).optional(),
  /** Some of the detached instances whose Nodes are gone. */
  detached: sightingsSchema.optional(),
  raised: raisedHpasSchema.optional(),
  consolidation: consolidationSchema.optional(),
  zonalShifts: z.array(zonalShiftSchema).optional(),
  /** The failed status checks and scheduled events that have been told of, for as long as EC2 lists them. */
  noticed: z.array(z.string()).optional(),
});
export type DeploymentState = z.output<typeof deploymentStateSchema>;
export type DeploymentChange = Omit<DeploymentState, 'version'>;

export function encodeDeploymentState(state: DeploymentState): string {
  return JSON.stringify(z.encode(deploymentStateSchema, state));
}

export function readDeploymentState(text: string | undefined, key?: string): DeploymentState | InputError {
  const what = key ? `The key "${key}" of the state ConfigMap` : 'The stored state of the cluster';
  return text === undefined ? { version: 1 } : readStored(deploymentStateSchema, text, what);
}

/** A state that cannot be read may have held a pause, so it counts as one. */
export function assumePaused({ message }: InputError): DeploymentState {
  return { version: 1, pauses: [{ since: 0, covers: 'voluntary', note: message }] };
}

/** Why a run with these settings cannot be taken to speak for the deployment, if it cannot. */
export function explainForeignness(text: string | undefined, fingerprint: string): string | undefined {
  const state = readDeploymentState(text);
  if (state instanceof InputError) return state.message;
  return (state.configuration ?? fingerprint) === fingerprint
    ? undefined
    : 'the functions run with another configuration';
}
