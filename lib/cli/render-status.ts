import type { Cost } from '../cluster/cost.ts';
import { describeModes } from '../config/jobs.ts';
import type { Entry } from '../planner/plan.ts';
import { describeCost } from '../report/cost.ts';
import { explainWithFix } from '../report/entries.ts';
import type { ClusterStatus, PoolStatus } from '../report/status.ts';
import { formatCount, formatRange, renderBar, trimTime } from './format.ts';
import type { Readings } from './readings.ts';
import { findStyle, renderLabel, renderUnreachable } from './render.ts';
import { renderDrain, renderDrainHeading } from './render-drain.ts';
import { renderHolds } from './render-holds.ts';
import { renderNodes } from './render-nodes.ts';
import { type Row, renderParagraph, renderSection } from './terminal.ts';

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
    renderParagraph(`${counts.flat().join(', ')}, at ${trimTime(time)}`, 'bold'),
    ...unreachable.map(renderUnreachable),
    ...clusters.map((cluster) => renderSection(renderClusterHeading(cluster), renderCluster(cluster, time))),
    ...clusters.flatMap(({ id, nodeList = [], currency }) =>
      nodeList.length > 0 ? renderSection(`${id} / nodes`, renderNodes(nodeList, time, currency)) : [],
    ),
    ...drains,
  ].join('\n\n');
}

function renderClusterHeading({ id, mode, modes, cost, currency }: ClusterStatus): string {
  return `${id} (${describeModes({ mode, modes })})${cost ? `, ${describeCost(cost, currency)}` : ''}`;
}

function renderCluster(cluster: ClusterStatus, time: string): Row[] {
  const { problems, consolidations = [], unhealthy = [], pools, workloads, currency } = cluster;
  return [
    ...renderHolds(cluster, time),
    ...problems.map(
      (entry): Row => ({
        label: renderLabel(entry),
        text: nameMachine(entry, explainWithFix(entry, currency)),
        style: 'red',
      }),
    ),
    ...unhealthy.map(
      ({ node, faults, why }): Row => ({
        label: '! unhealthy',
        text: `${node}: ${faults.join('; ')}. ${why}`,
        style: 'yellow',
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
  { name, groups = [], nodes, ready, desired, min, max, requested, cost, backoff, lastChange, decisions }: PoolStatus,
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
    ...groups.map((group) => ({
      label: '  group',
      text: `${group.name}: ${formatCount(group.nodes, 'node')}, desired ${group.desired}`,
    })),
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

function nameMachine({ node, instanceId, group }: Entry, text: string): string {
  return [node ?? instanceId ?? group, text].filter(Boolean).join(': ');
}
