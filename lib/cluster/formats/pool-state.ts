import * as z from 'zod';
import { toCanonical } from '../../primitives/collections.ts';
import { InputError, readStored } from '../../primitives/errors.ts';
import { instant, SECOND } from '../../primitives/time.ts';
import { templateSchema } from '../node-template.ts';
import { failureSchema, launchIntentSchema, shortageSchema } from './launches.ts';
import { poolRequestSchema, retirementSchema } from './retirement.ts';
import { repairsSchema, rollSchema } from './roll.ts';
import { sightingsSchema } from './sightings.ts';
import { awakeSchema, historySchema } from './signals.ts';
import { storeAs } from './stored-as.ts';

/** How long the Lease lasts. A call that was made under it has had its effect, or will have none, by then. */
export const LEASE_DURATION = 30 * SECOND;

/** When another writer has undone one change this often, Poolkeeper stops making it. */
export const MAX_REVERTS = 2;

const backoffSchema = z.object({ failedAt: instant, until: instant, cause: z.string() });
export type Backoff = z.output<typeof backoffSchema>;

/** The members whose scale-in protection is ours to lift: those named, or all but those. */
const scaleInProtectionSchema = z.object({
  since: instant,
  members: z.enum(['only', 'except']),
  ids: z.array(z.string()),
});
export type ScaleInProtection = z.output<typeof scaleInProtectionSchema>;

/** What is remembered about a pool, or a workload, from one pass to the next. */
const poolStateSchema = z.object({
  version: z.literal(1),
  writtenAt: instant.optional(),
  /** The deployment that scales or rolls it. */
  owner: z.string().optional(),
  learned: z.object({ definition: z.string(), template: templateSchema }).optional(),
  /** Of its flexible types: the sizes of those that have been seen, and the whole template of the first. */
  learnedTypes: z
    .object({
      definition: z.string(),
      template: templateSchema,
      sizes: z.array(
        z.object({
          name: z.string(),
          size: templateSchema.pick({ capacity: true, allocatable: true, attachLimits: true }),
        }),
      ),
    })
    .optional(),
  scaledUpAt: instant.optional(),
  /** When it was last asked for the first of two waves, whatever came of that. */
  firstWaveAt: instant.optional(),
  /** Since when it has been scaling up, until all the new nodes are there or have failed. */
  scalingUpSince: instant.optional(),
  /** Its last change of size, in words. */
  decided: z.object({ at: instant, text: z.string() }).optional(),
  scaledDownAt: instant.optional(),
  /** When a scale-down last had to be undone. */
  undoneAt: instant.optional(),
  /** Since when the group has had fewer instances than it should. */
  shortSince: instant.optional(),
  /** When Auto Scaling last refused a new size. */
  refusedAt: instant.optional(),
  /** Since when a direct launch has had no answer. Its token is made from this. */
  launchingSince: instant.optional(),
  intents: z.array(launchIntentSchema).optional(),
  shortages: z.array(shortageSchema).optional(),
  /** The last launch that failed for more than one offering's capacity. */
  launchFailure: failureSchema.optional(),
  /** Why its size was last set in place of a direct launch. */
  directRefusal: failureSchema.optional(),
  /** Why its flexible types were last given up. */
  fleetRefusal: failureSchema.optional(),
  /** Kept past its end, so that the next one is longer. */
  backoff: backoffSchema.optional(),
  scaleInProtection: scaleInProtectionSchema.optional(),
  /** Some of the instances that have no Node, with when each was first reported. */
  unregistered: sightingsSchema.optional(),
  unregisteredRemovedAt: instant.optional(),
  /** Every instance that was launched by then has been a Node, so one that is none has not merely failed to join. */
  joinedUpTo: instant.optional(),
  request: poolRequestSchema.optional(),
  cancelledAt: instant.optional(),
  /** When an operator had a decommission go on that had stopped over reverts. */
  resumedAt: instant.optional(),
  /** When an operator let the pool be retired as an orphan, however large. */
  confirmedAt: instant.optional(),
  retirement: storeAs(retirementSchema, {
    unregistered: 'leftovers',
    unregisteredRemovedAt: 'leftoversRemovedAt',
  }).optional(),
  signals: historySchema.optional(),
  /** Under a ceiling: the minimum that we have given it, and how often another writer has raised that. */
  sleep: z
    .object({
      min: z.number(),
      reverts: z.number(),
      isAsleep: z.boolean().optional(),
      /** A copy of the group's tag, which Terraform may take off, and what tells that group from a later one of its name. */
      awake: awakeSchema.optional(),
      createdAt: instant.optional(),
    })
    .optional(),
  /** An operator's request to replace the instances that were launched by then, by EC2's clock. */
  rollRequest: z.object({ at: instant, launchedBy: instant, isCancelled: z.literal(true).optional() }).optional(),
  roll: rollSchema.optional(),
  rollFailure: z.object({ target: z.string(), at: instant, cause: z.string() }).optional(),
  repairs: repairsSchema.optional(),
  /** Why its unhealthy nodes stay. It is kept so that this is told once, and because a failure outlasts the node that showed it. */
  repairHold: z
    .object({
      reason: z.enum(['repair-failed', 'too-many-unhealthy', 'zonal-shift']),
      cause: z.string(),
      target: z.string(),
      /** The replacement that failed. */
      node: z.string().optional(),
    })
    .optional(),
  /** When we suspended the group's AZRebalance for a zonal shift. */
  rebalancingSuspendedAt: instant.optional(),
});
export type PoolState = z.output<typeof poolStateSchema>;

/** The fields to set. One that is undefined is removed. */
export type StateChange = Omit<PoolState, 'version' | 'writtenAt'>;

const storedPoolState = storeAs(poolStateSchema, {
  scaledUpAt: 'grewAt',
  scalingUpSince: 'growingSince',
  scaledDownAt: 'shrankAt',
  scaleInProtection: 'shield',
  unregistered: 'strays',
  unregisteredRemovedAt: 'straysRemovedAt',
});

export function encodePoolState(state: PoolState): string {
  return JSON.stringify(z.encode(storedPoolState, state));
}

/** A text that cannot be read is returned as the error that says why. */
export function readPoolState(text: string | undefined, group: string): PoolState | InputError {
  return text === undefined ? { version: 1 } : readStored(storedPoolState, text, `The stored state of ${group}`);
}

/** The keys of the state ConfigMap that can be read as a pool's state. */
export function listPoolStates(data: Record<string, string>): { key: string; text: string; state: PoolState }[] {
  return Object.entries(data).flatMap(([key, text]) => {
    const state = readPoolState(text, key);
    return state instanceof InputError ? [] : { key, text, state };
  });
}

/** The part of a change that the state does not have yet. Writing no more than that keeps what others wrote since. */
export function pickUnstored(change: StateChange, state: PoolState): StateChange {
  const stored = new Map(Object.entries(state));
  return Object.fromEntries(
    Object.entries(change).filter(([key, value]) => toCanonical(value) !== toCanonical(stored.get(key))),
  );
}

export function isUnstored(change: StateChange, state: PoolState): boolean {
  return Object.keys(pickUnstored(change, state)).length > 0;
}

/** Whether no deployment of another name scales, rolls or decommissions the pool. */
export function isOwnedBy(state: PoolState, owner: string): boolean {
  return [state, state.request, state.retirement].every((each) => (each?.owner ?? owner) === owner);
}
