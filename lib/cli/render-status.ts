import type { Cost } from '../cluster/cost.ts';
import type { Entry } from '../planner/plan.ts';
import { describeCost } from '../report/cost.ts';
import { explainWithFix } from '../report/entries.ts';
import type { ClusterStatus, PoolStatus } from '../report/status.ts';
import { formatCount, formatRange } from './format.ts';
import type { Readings } from './readings.ts';
import { findStyle, renderLabel } from './render.ts';
import { renderDrain, renderDrainHeading } from './render-drain.ts';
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

function renderBar(share: number): string {
  const filled = Math.min(BAR_LENGTH, Math.round(share * BAR_LENGTH));
  return `[${'#'.repeat(filled).padEnd(BAR_LENGTH, '.')}] ${`${Math.round(share * 100)}%`.padStart(3)}`;
}
