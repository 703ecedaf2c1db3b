import { MAX_DELIVERIES } from '../../lib/lambda/retries.ts';

export const RUNTIME = 'nodejs24.x';
export const BATCH_SIZE = 10;

/** The configuration travels in each function's package, because a function's environment holds only 4 KB. */
export const CONFIG_FILE = 'poolkeeper.yaml';

export const FUNCTION_NAMES = ['interruption', 'reconcile', 'schedule', 'replay'] as const;
export type FunctionName = (typeof FUNCTION_NAMES)[number];

export interface FunctionSettings {
  timeout: number;
  memorySize: number;
  /** The controller reaches clusters, so it is what goes in a VPC. The scheduler only sends messages. */
  role: 'controller' | 'scheduler';
  queue?: 'interruption' | 'work';
  /** Lambda takes a function that feeds its own queue for a runaway, and cuts it off after 16 steps. */
  chains?: boolean;
}

export const FUNCTIONS: Record<FunctionName, FunctionSettings> = {
  // Under 30 seconds, which is the visibility timeout of most queues that are adopted.
  interruption: { timeout: 25, memorySize: 512, role: 'controller', queue: 'interruption' },
  // Lambda gives out CPU by memory, and a pass over a large cluster is mostly parsing.
  reconcile: { timeout: 30, memorySize: 1024, role: 'controller', queue: 'work', chains: true },
  schedule: { timeout: 30, memorySize: 256, role: 'scheduler' },
  replay: { timeout: 60, memorySize: 1024, role: 'controller' },
};

/**
 * AWS advises six times the timeout, which would bring a crashed spot message back after its instance is gone.
 */
export function computeVisibilityTimeout(name: FunctionName): number {
  return FUNCTIONS[name].timeout + 5;
}

/** The functions give a message up first, with its cause. This catches one that crashes them. */
export const MAX_RECEIVE_COUNT = MAX_DELIVERIES + 5;
