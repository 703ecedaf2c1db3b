// What the answer to a launch says of its offering, of the way in which it was asked for, and of its pool.

import type { LaunchRequest } from '../planner/actions.ts';
import { shorten } from '../text/printable.ts';

const MAX_CAUSE = 300;

/**
 * The codes that are about one type in one zone. Most are Karpenter's:
 * https://github.com/aws/karpenter-provider-aws/blob/main/pkg/errors/errors.go
 */
const SHORTAGES = [
  'InsufficientInstanceCapacity',
  'InsufficientCapacity',
  'UnfulfillableCapacity',
  'Unsupported',
  'InvalidFleetConfiguration',
  'SpotMaxPriceTooLow',
  'MaxSpotInstanceCountExceeded',
  'VcpuLimitExceeded',
  'InstanceLimitExceeded',
  'MaxFleetCountExceeded',
  'ReservationCapacityExceeded',
  'InsufficientFreeAddressesInSubnet',
];

/** Denials of our own role. Auto Scaling launches under its own when the size is set, so these need not stop the pool. */
const DENIAL = /^(UnauthorizedOperation|AccessDenied|AuthFailure|UnsupportedOperation)/;

export interface LaunchAnswer {
  instances: { id: string; type: string }[];
  /** They can come with instances, and even with all that were asked for. */
  errors: { code: string; message: string }[];
  /** The call itself was turned down. */
  isRefused?: boolean;
}

export interface LaunchError {
  /** After a `call` that has failed, it is not known what was launched. */
  kind: 'shortage' | 'refusal' | 'failure' | 'call';
  cause: string;
}

/** What came of one request. Its `count` is of the instances that it got. */
export interface LaunchAttempt extends LaunchRequest {
  /** What they add to the group's size. */
  added: number;
  error?: LaunchError | undefined;
}

export function isShortage(code: string): boolean {
  return SHORTAGES.includes(code);
}

/** Why an answer has less than was asked for. Of a group's several types, one that is short says the most. */
export function explainShortfall({ errors, isRefused }: LaunchAnswer): LaunchError {
  const { code, message } = errors.find((each) => isShortage(each.code)) ?? errors[0] ?? {};
  const cause = shorten(message ?? 'fewer instances were launched than were asked for', MAX_CAUSE);
  if (code === undefined || isShortage(code)) return { kind: 'shortage', cause };
  return { kind: isRefused || DENIAL.test(code) ? 'refusal' : 'failure', cause };
}
