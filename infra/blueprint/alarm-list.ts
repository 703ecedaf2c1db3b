import { PROBLEM_THRESHOLDS } from '../../lib/planner/metrics.ts';
import type { Alarm } from './alarm.ts';
import type { Names } from './names.ts';
import { AGE, type Statistic, toOwnMetric, toQueueMetric, WAITING } from './series.ts';

// What each alarm watches. Those on our own metrics are over the whole deployment here, and are narrowed by their users.

const AT_ONCE = { breaches: 1, minutes: 1 };
/** A drain that only passes keep going takes a step every other minute. */
const EVERY_OTHER_MINUTE = { breaches: 7, minutes: 15 };

export function listQueueAlarms(names: Names): Alarm[] {
  return [
    {
      word: 'dead-letters',
      entry: 'dead-letters',
      says: 'Messages have been given up.',
      series: toQueueMetric(names.deadLetterQueue, WAITING),
      threshold: 0,
      ...AT_ONCE,
    },
    {
      word: 'events-behind',
      entry: 'falling-behind',
      says: 'Warnings wait for over 30 seconds.',
      series: toQueueMetric(names.interruptionQueue, AGE),
      threshold: 30,
      ...AT_ONCE,
    },
    {
      word: 'work-behind',
      entry: 'falling-behind',
      says: 'Work waits for over two minutes.',
      series: toQueueMetric(names.workQueue, AGE),
      // Steps are sent up to 15 minutes ahead, and SQS does not promise to leave a delayed message out of the age.
      onlyWhile: toQueueMetric(names.workQueue, WAITING),
      threshold: 120,
      breaches: 3,
      minutes: 3,
    },
  ];
}

export function buildSilenceAlarm(names: Names): Alarm {
  return {
    word: 'silent',
    entry: 'silent-controller',
    says: 'No pass has run for five minutes.',
    series: toOwnMetric(names, 'Passes'),
    threshold: 1,
    isFloor: true,
    breaches: 5,
    minutes: 5,
  };
}

export function listProblemAlarms(names: Names): Alarm[] {
  const watch = (word: string, metric: keyof typeof PROBLEM_THRESHOLDS, statistic: Statistic) => ({
    word,
    entry: word,
    series: toOwnMetric(names, metric, statistic),
    threshold: PROBLEM_THRESHOLDS[metric],
  });
  return [
    { ...watch('failures', 'Failures', 'Sum'), says: 'Calls keep failing.', breaches: 3, minutes: 5 },
    {
      ...watch('stuck-drain', 'DrainAge', 'Maximum'),
      says: 'A drain has taken over an hour.',
      breaches: 1,
      minutes: 3,
    },
    {
      ...watch('blocked', 'ScalingBlocked', 'Sum'),
      says: 'Work is blocked until someone sees to it.',
      ...EVERY_OTHER_MINUTE,
    },
    {
      ...watch('unmet-demand', 'UnmetPods', 'Maximum'),
      says: 'Pods have had no node to wait for, for a quarter of an hour.',
      breaches: 13,
      minutes: 15,
    },
  ];
}

/** Takes the place of the four problem alarms where a stack has no room for them. */
export function buildCombinedAlarm(names: Names): Alarm {
  return {
    word: 'problems',
    entry: 'alarms-for-a-team',
    says: 'Calls keep failing, a drain is stuck, work is blocked or pods get no node.',
    series: toOwnMetric(names, 'Problems'),
    threshold: 0,
    ...EVERY_OTHER_MINUTE,
  };
}

/** The hub cannot see the queue of the events that a member failed to forward. */
export function buildUndeliveredAlarm(queue: string): Alarm {
  return {
    word: 'undelivered',
    entry: 'undelivered-events',
    says: 'Events have not reached the hub.',
    series: toQueueMetric(queue, WAITING),
    threshold: 0,
    ...AT_ONCE,
  };
}
