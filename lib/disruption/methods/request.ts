import { formatTime } from '../../primitives/time.ts';
import type { Method } from '../method.ts';
import { isInRequest } from '../roll-progress.ts';
import { defineReplacingMethod } from './replacing.ts';

/** The nodes that a pool had when an operator asked for it to be rolled. */
export const request: Method = {
  ...defineReplacingMethod('request', (stateNode, { scaling: { state } }) =>
    state.rollRequest && !state.rollRequest.isCancelled && isInRequest(stateNode, state.rollRequest)
      ? `a roll was asked for at ${formatTime(state.rollRequest.at)}`
      : undefined,
  ),
  isAskedFor: true,
};
