import { parseClusterName } from '../config/cluster-id.ts';
import type { HistoryFilter } from './history.ts';

// https://docs.aws.amazon.com/AmazonCloudWatch/latest/logs/FilterAndPatternSyntax.html

/** Means nothing to a pattern, and is short enough that all the names fit in its 1,024 characters. */
const PLAIN_NAME = /^[\w.-]{1,128}$/;

/** Holds are most of a log, so those outside a drain are told only to someone who asks about their subject. */
export function wantsHolds({ node, pod, reason }: HistoryFilter): boolean {
  return (node ?? pod ?? reason) !== undefined;
}

/**
 * A filter pattern for CloudWatch Logs that keeps at least the lines that the filter needs. It only saves pages, so a
 * name that is not plain is left out of it. A pool, pod or reason is not on every line of a drain, and is left out too.
 */
export function buildPattern(filter: HistoryFilter): string {
  const [cluster, node] = [filter.cluster && parseClusterName(filter.cluster), filter.node].map((name) =>
    name && PLAIN_NAME.test(name) ? name : undefined,
  );
  // This line may have a node's name and not its instance's id.
  const isGone = equals('reason', 'node-gone');
  const isHeld = equals('status', 'held');
  const isWanted = matchAny(
    ...['done', 'observed', 'blocked'].map((status) => equals('status', status)),
    equals('level', 'ERROR'),
    isGone,
    wantsHolds(filter) ? isHeld : `(${isHeld} && ${equals('instanceId', 'i-*')})`,
  );
  const conditions = [
    isWanted,
    cluster && equals('cluster', `*${cluster}`),
    node && matchAny(equals('node', node), equals('instanceId', node), isGone),
  ];
  return `{ ${conditions.filter(Boolean).join(' && ')} }`;
}

function equals(field: string, value: string): string {
  return `($.${field} = "${value}")`;
}

function matchAny(...conditions: string[]): string {
  return `(${conditions.join(' || ')})`;
}
