import { findTraits } from '../planner/action-traits.ts';
import type { Entry, Plan, Status } from '../planner/plan.ts';
import { groupBy, listDistinct } from '../primitives/collections.ts';
import { formatTime } from '../primitives/time.ts';
import { formatHourly } from '../report/cost.ts';
import { explainEntry, explainWithFix } from '../report/entries.ts';
import { toPrintable } from '../text/printable.ts';
import { renderParagraph, renderSection, type Style } from './terminal.ts';

const COUNTS: [Status, string][] = [
  ['planned', 'to do'],
  ['done', 'done'],
  ['observed', 'held back by observe mode'],
  ['held', 'on hold or skipped'],
  ['blocked', 'blocked'],
  ['failed', 'failed'],
];

const STYLES: Record<string, Style> = { '+': 'green', '-': 'red', '~': 'yellow', '!': 'red', '*': 'bold', '=': 'dim' };

/** A section for each node, pool or workload that the entries are about. */
export function renderEntries(entries: Entry[], currency?: string): string[] {
  const bySubject = groupBy(
    entries,
    ({ cluster, pool, group, workload, node, instanceId }) =>
      `${cluster} ${node ?? instanceId ?? `${pool} ${group}`} ${workload}`,
  );
  return [...bySubject.values()].map((own) =>
    renderSection(
      findHeading(own),
      own.map((entry) => ({
        label: renderLabel(entry),
        text: explainWithFix(entry, currency),
        style: findStyle(entry),
      })),
    ),
  );
}

export function findStyle(entry: Entry): Style | undefined {
  return STYLES[renderLabel(entry).charAt(0)];
}

export function renderPlan({ entries, summary, hourly, currency }: Plan): string {
  const counts = COUNTS.filter(([status]) => summary[status] > 0).map(
    ([status, words]) => `${summary[status]} ${words}`,
  );
  const changes = summary.planned + summary.done > 0;
  const closing = [
    changes || summary.failed > 0 ? [] : 'No changes.',
    counts.length > 0 ? `${counts.join(', ')}.` : [],
    hourly ? `In all, that ${hourly > 0 ? 'adds' : 'saves'} ${formatHourly(hourly, currency)}.` : [],
  ];
  return [...renderEntries(entries, currency), renderParagraph(closing.flat().join(' '), 'bold')].join('\n\n');
}

export function describeObserveMode(clusters: string[]): string {
  const subject = `${clusters.join(', ')} ${clusters.length === 1 ? 'is' : 'are'}`;
  return `${subject} in observe mode, so nothing is changed there. Set "mode: enforce" to let Poolkeeper act.`;
}

export function renderProgress(entry: Entry, now: number): string {
  const about = entry.node ?? entry.instanceId ?? entry.group ?? entry.pool ?? entry.workload ?? entry.cluster;
  const why = entry.status === 'done' ? '' : `: ${explainEntry(entry)}`;
  return toPrintable([formatTime(now).slice(11, 19), about, `${renderLabel(entry)}${why}`].filter(Boolean).join(' '));
}

function findHeading(entries: Entry[]): string {
  const [cluster, pool, group, workload, node, instanceId] = (
    ['cluster', 'pool', 'group', 'workload', 'node', 'instanceId'] as const
  ).map((key) => listDistinct(entries.map((entry) => entry[key]))[0]);
  const machine = node && instanceId ? `${node} (${instanceId})` : (node ?? instanceId);
  return [cluster, pool, group, workload && `workload ${workload}`, machine].filter(Boolean).join(' / ') || 'events';
}

export function renderLabel({ action, status, reason, target, size, signal }: Entry): string {
  const troubled = status === 'failed' || status === 'blocked';
  if (signal && !troubled) return `${reason === 'signal-won' ? '*' : ' '} ${signal.name}`;
  const words =
    action === 'hold' && troubled
      ? [target, status]
      : [action, target, size && `from ${size.from} to ${size.to}`, troubled && status];
  return `${troubled ? '!' : findSymbol(action)} ${words.filter(Boolean).join(' ')}`;
}

function findSymbol(action: Entry['action']): string {
  return findTraits(action)?.symbol ?? (action === 'hold' ? '=' : '!');
}

export function renderUnreachable({ cluster, error }: { cluster: string; error: string }): string {
  return renderSection(cluster, [{ label: '! unreachable', text: error, style: 'red' }]);
}
