import { findTraits } from '../planner/action-traits.ts';
import type { Entry, Plan, Status } from '../planner/plan.ts';
import { distinct, groupBy } from '../primitives/collections.ts';
import { isoTime } from '../primitives/time.ts';
import { explainWithFix, explanationOf } from '../report/entries.ts';
import { printable } from '../text/printable.ts';
import { paragraph, type Style, section } from './terminal.ts';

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
export function renderEntries(entries: Entry[]): string[] {
  const bySubject = groupBy(
    entries,
    ({ cluster, pool, workload, node, instanceId }) => `${cluster} ${node ?? instanceId ?? pool} ${workload}`,
  );
  return [...bySubject.values()].map((own) =>
    section(
      headingOf(own),
      own.map((entry) => ({ label: labelOf(entry), text: explainWithFix(entry), style: styleOf(entry) })),
    ),
  );
}

export function styleOf(entry: Entry): Style | undefined {
  return STYLES[labelOf(entry).charAt(0)];
}

export function renderPlan({ entries, summary }: Plan): string {
  const counts = COUNTS.filter(([status]) => summary[status] > 0).map(
    ([status, words]) => `${summary[status]} ${words}`,
  );
  const changes = summary.planned + summary.done > 0;
  const closing = [
    changes || summary.failed > 0 ? [] : 'No changes.',
    counts.length > 0 ? `${counts.join(', ')}.` : [],
  ];
  return [...renderEntries(entries), paragraph(closing.flat().join(' '), 'bold')].join('\n\n');
}

export function observeNote(clusters: string[]): string {
  const subject = `${clusters.join(', ')} ${clusters.length === 1 ? 'is' : 'are'}`;
  return `${subject} in observe mode, so nothing is changed there. Set "mode: enforce" to let Poolkeeper act.`;
}

export function progressLine(entry: Entry, now: number): string {
  const about = entry.node ?? entry.instanceId ?? entry.pool ?? entry.workload ?? entry.cluster;
  const why = entry.status === 'done' ? '' : `: ${explanationOf(entry)}`;
  return printable([isoTime(now).slice(11, 19), about, `${labelOf(entry)}${why}`].filter(Boolean).join(' '));
}

function headingOf(entries: Entry[]): string {
  const [cluster, pool, workload, node, instanceId] = (
    ['cluster', 'pool', 'workload', 'node', 'instanceId'] as const
  ).map((key) => distinct(entries.map((entry) => entry[key]))[0]);
  const stateNode = node && instanceId ? `${node} (${instanceId})` : (node ?? instanceId);
  return [cluster, pool, workload && `workload ${workload}`, stateNode].filter(Boolean).join(' / ') || 'events';
}

export function labelOf({ action, status, reason, target, size, signal }: Entry): string {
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
