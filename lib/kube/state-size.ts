import type { PoolState } from '../cluster/formats/pool-state.ts';
import { encodePoolState, readPoolState } from '../cluster/formats/pool-state.ts';
import { compareBy, sumBy } from '../primitives/collections.ts';
import { InputError } from '../primitives/errors.ts';
import type { StateData } from './state.ts';
import { isCacheKey, isPoolKey } from './state.ts';

/** Three quarters of what Kubernetes allows, so that a pause always finds room. */
export const STATE_LIMIT = 768 * 1024;

type Changes = Record<string, string | null>;

export function measureState(data: Changes): number {
  return sumBy(Object.entries(data), ([key, text]) => (text === null ? 0 : key.length + Buffer.byteLength(text)));
}

/** Whether it says that something is still to be done or undone. Such a state is never dropped. */
export function hasOpenWork({
  retirement,
  request,
  rollRequest,
  sleep,
  scaleInProtection,
  signals,
  intents,
  rebalancingSuspendedAt,
}: PoolState): boolean {
  return (
    (retirement ??
      request ??
      rollRequest ??
      sleep ??
      scaleInProtection ??
      intents ??
      rebalancingSuspendedAt ??
      signals?.before) !== undefined
  );
}

/**
 * The changes, and as many more as keep the data within its limit. Prices, forecasts and learned templates go first,
 * since they can be had again, and then the keys of pools that are gone.
 * `existing` holds the keys of the others, if it is known.
 */
export function fitState(data: StateData, changes: Changes, existing?: Set<string>): Changes {
  const fitted = { ...changes };
  const merged = { ...data, ...changes };
  let excess = measureState(merged) - STATE_LIMIT;
  if (excess <= 0) return fitted;
  const pools = Object.entries(merged)
    .flatMap(([key, text]) => {
      const state = text !== null && isPoolKey(key) ? readPoolState(text, key) : undefined;
      return state && !(state instanceof InputError) ? { key, state, isGone: existing?.has(key) === false } : [];
    })
    .sort(
      compareBy(
        ({ isGone }) => !isGone,
        // One that is being written has the nodes to learn from. Dropping another's would have them take turns.
        ({ key }) => !(key in changes),
        ({ state }) => state.writtenAt ?? 0,
      ),
    );
  const replace = (key: string, text: string | null): void => {
    if (excess <= 0) return;
    excess -= measureState({ [key]: merged[key] ?? null }) - measureState({ [key]: text });
    merged[key] = text;
    fitted[key] = text;
  };
  for (const key of Object.keys(merged).filter(isCacheKey)) replace(key, null);
  for (const { key, state } of pools)
    if (state.learned || state.learnedTypes)
      replace(key, encodePoolState({ ...state, learned: undefined, learnedTypes: undefined }));
  for (const { key, state, isGone } of pools) if (isGone && !hasOpenWork(state) && !state.signals) replace(key, null);
  return fitted;
}

/** Whether it is over its limit even without all that can be dropped. */
export function isOverLimit(data: StateData, existing: Set<string>): boolean {
  return measureState({ ...data, ...fitState(data, {}, existing) }) > STATE_LIMIT;
}
