import type { DrainSummary } from '../report/drain-summary.ts';
import { explainWithFix } from '../report/entries.ts';
import { formatCount, formatLength } from './format.ts';
import type { Row } from './terminal.ts';

export function renderDrainHeading(cluster: string, { pool, node }: DrainSummary): string {
  return [cluster, pool, node].filter(Boolean).join(' / ');
}

function describeTimeLeft({ secondsLeft, allowsGrace }: DrainSummary): string {
  if (secondsLeft === undefined) return 'no deadline';
  const length = formatLength(Math.abs(secondsLeft));
  if (allowsGrace) return secondsLeft < 0 ? 'pods have their grace periods' : `budgets hold for ${length} more`;
  return `${length} ${secondsLeft < 0 ? 'past its deadline' : 'left'}`;
}

export function renderDrain(drain: DrainSummary): Row[] {
  const { phase, reasons, pods, blocked, waits } = drain;
  const left = describeTimeLeft(drain);
  return [
    { label: phase, text: `${reasons.join(', ')}; ${left}; ${formatCount(pods, 'pod')} on it`, style: 'yellow' },
    ...blocked.map(({ pod, by }): Row => ({ label: 'blocked', text: `${pod}: ${by}`, style: 'red' })),
    ...blocked.slice(0, 1).map(({ fix }) => ({ label: 'fix', text: `${fix}.` })),
    ...waits.map((entry) => ({
      label: entry.status === 'blocked' ? 'blocked' : 'waits',
      text: [entry.target, explainWithFix(entry)].filter(Boolean).join(': '),
      style: entry.status === 'blocked' ? ('red' as const) : undefined,
    })),
  ];
}
