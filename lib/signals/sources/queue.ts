import { toCarry } from '../arithmetic.ts';
import type { SignalSource } from './source.ts';
import { defineReader } from './source.ts';

export const followQueue: SignalSource = ({ queue }) =>
  queue && {
    scalesFromZero: true,
    ...defineReader(`queue ${queue.name}`, { queue: queue.name }, ({ value }, extent) => ({
      finding: `${value} messages, at ${queue.messagesPerReplica} each`,
      wants: toCarry(value / queue.messagesPerReplica, extent),
    })),
  };
