import type { SignalSource } from './source.ts';
import { defineLoadReader } from './source.ts';

export const followQueue: SignalSource = ({ queue }) =>
  queue &&
  defineLoadReader(
    {
      signal: `queue ${queue.name}`,
      series: { queue: queue.name },
      config: queue.forecast,
      perReplica: queue.messagesPerReplica,
    },
    (value) => `${value} messages`,
  );
