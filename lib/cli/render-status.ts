import type { Cost } from '../planner/cost.ts';
import type { Entry } from '../planner/plan.ts';
import { describeCost } from '../report/cost.ts';
import { explainWithFix } from '../report/entries.ts';
import type { ClusterStatus, DrainSummary, PoolStatus } from '../report/status.ts';
import type { Readings } from './readings.ts';
import { findStyle, renderLabel } from './render.ts';
import { type Row, renderParagraph, renderSection } from './terminal.ts';

const BAR_LENGTH = 10;

export interface FleetStatus {
  version: 1;
  time: string;
  totals: Record<
    'clusters' | 'unreachable' | 'pools' | 'nodes' | 'ready' | 'pendingPods' | 'drains' | 'pauses',
    number
  > & { cost?: Cost | undefined };
  clusters: ClusterStatus[];
  unreachable: Readings['unreachable'];
}

export function renderStatus({ time, totals, clusters, unreachable }: FleetStatus): string {
  const counts = [
    formatCount(totals.clusters, 'cluster') + (totals.unreachable > 0 ? ` (${totals.unreachable} unreachable)` : ''),
    formatCount(totals.pools, 'pool'),
    `${formatCount(totals.nodes, 'node')} (${totals.ready} Ready)`,
    formatCount(totals.pendingPods, 'pending pod'),
    formatCount(totals.drains, 'drain'),
    totals.pauses > 0 ? formatCount(totals.pauses, 'pause') : [],
    totals.cost ? describeCost(totals.cost, clusters.find(({ currency }) => currency)?.currency) : [],
  ];
  const drains = clusters.flatMap(({ id, drains }) =>
    drains.map((drain) => renderSection(renderDrainHeading(id, drain), renderDrain(drain))),
  );
  return [
    renderParagraph(`${counts.flat().join(', ')}, at ${time.slice(0, 19)}Z`, 'bold'),
    ...unreachable.map(({ cluster, error }) =>
      renderSection(cluster, [{ label: '! unreachable', text: error, style: 'red' }]),
    ),
    ...clusters.map((cluster) => renderSection(renderClusterHeading(cluster), renderCluster(cluster, time))),
    ...drains,
  ].join('\n\n');
}

function renderClusterHeading({ id, mode, cost, currency }: ClusterStatus): string {
  return `${id} (${mode})${cost ? `, ${describeCost(cost, currency)}` : ''}`;
}

function renderCluster(cluster: ClusterStatus, time: string): Row[] {
  const { pauses, problems, consolidations = [], pools, workloads, currency } = cluster;
  return [
    ...pauses.map(({ pool, workload, covers, since, note }): Row => {
      const what = `${pool ?? workload ?? 'the cluster'}${covers === 'interruptions' ? ', with its interruptions' : ''}`;
      return {
        label: covers === 'released' ? '! released' : '! paused',
        text: `${what}, for ${formatRange(since, time)}${note ? `: ${note}` : ''}`,
        style: 'yellow',
      };
    }),
    ...problems.map(
      (entry): Row => ({
        label: renderLabel(entry),
        text: nameMachine(entry, explainWithFix(entry, currency)),
        style: 'red',
      }),
    ),
    ...consolidations.map(
      (entry): Row => ({ label: '~ consolidation', text: explainWithFix(entry, currency), style: 'yellow' }),
    ),
    ...pools.flatMap((pool) => renderPool(pool, time, currency)),
    ...workloads.flatMap(({ name, replicas, decisions }): Row[] => [
      {
        label: `workload ${name}`,
        text: replicas === undefined ? '' : formatCount(replicas, 'replica'),
        style: 'bold',
      },
      ...decisions.map((entry) => renderDecision(entry, currency)),
    ]),
  ];
}

function renderPool(
  { name, nodes, ready, desired, min, max, requested, cost, backoff, lastChange, decisions }: PoolStatus,
  time: string,
  currency: string | undefined,
): Row[] {
  const size = `${formatCount(nodes, 'node')}${ready < nodes ? ` (${ready} Ready)` : ''}${desired === undefined ? '' : `, desired ${desired} (${min} to ${max})`}`;
  return [
    {
      label: name,
      text: `cpu ${renderBar(requested.cpu)}  memory ${renderBar(requested.memory)}  ${size}${cost && nodes > 0 ? `, ${describeCost(cost, currency)}` : ''}`,
      style: 'bold',
    },
    ...(backoff
      ? [
          {
            label: '  backoff',
            text: `${formatRange(time, backoff.until)} more: ${backoff.cause}`,
            style: 'red',
          } as const,
        ]
      : []),
    ...(lastChange ? [{ label: '  last', text: `${formatRange(lastChange.at, time)} ago, ${lastChange.text}` }] : []),
    ...decisions.filter(({ reason }) => reason !== 'backing-off').map((entry) => renderDecision(entry, currency)),
  ];
}

function renderDecision(entry: Entry, currency: string | undefined): Row {
  const why = explainWithFix(entry, currency);
  const isPlain = entry.action === 'hold' && !entry.target && entry.status !== 'blocked';
  return {
    label: '  now',
    text: nameMachine(entry, isPlain ? why : `${renderLabel(entry)}: ${why}`),
    style: findStyle(entry),
  };
}

function nameMachine({ node, instanceId }: Entry, text: string): string {
  return [node ?? instanceId, text].filter(Boolean).join(': ');
}

function renderDrainHeading(cluster: string, { pool, node }: DrainSummary): string {
  return [cluster, pool, node].filter(Boolean).join(' / ');
}

function describeTimeLeft({ secondsLeft, allowsGrace }: DrainSummary): string {
  if (secondsLeft === undefined) return 'no deadline';
  const length = formatLength(Math.abs(secondsLeft));
  if (allowsGrace) return secondsLeft < 0 ? 'pods have their grace periods' : `budgets hold for ${length} more`;
  return `${length} ${secondsLeft < 0 ? 'past its deadline' : 'left'}`;
}

function renderDrain(drain: DrainSummary): Row[] {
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

function renderBar(share: number): string {
  const filled = Math.min(BAR_LENGTH, Math.round(share * BAR_LENGTH));
  return `[${'#'.repeat(filled).padEnd(BAR_LENGTH, '.')}] ${`${Math.round(share * 100)}%`.padStart(3)}`;
}

function formatCount(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

function formatRange(from: string, to: string): string {
  return formatLength(Math.max(0, Math.round((Date.parse(to) - Date.parse(from)) / 1000)));
}

/** In its two largest units. */
function formatLength(seconds: number): string {
  const parts = { d: seconds / 86_400, h: (seconds / 3600) % 24, m: (seconds / 60) % 60, s: seconds % 60 };
  const all = Object.entries(parts).map(([unit, amount]) => `${Math.floor(amount)}${unit}`);
  const first = all.findIndex((part) => !part.startsWith('0'));
  return first === -1 ? '0s' : all.slice(first, first + 2).join('');
}
