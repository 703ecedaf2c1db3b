import { formatTime } from '../../primitives/time.ts';
import type { Method } from '../method.ts';
import { defineReplacingMethod } from './replacing.ts';

/** The nodes that a pool had when an operator asked for it to be rolled. */
export const request: Method = {
  ...defineReplacingMethod('request', ({ instance }, { scaling: { state } }) =>
    instance && state.rollRequest && instance.launchedAt <= state.rollRequest.launchedBy
      ? `a roll was asked for at ${formatTime(state.rollRequest.at)}`
      : undefined,
  ),
  isAskedFor: true,
};
