import type { Entry } from '../planner/plan.ts';
import { explainWithFix } from '../report/entries.ts';
import type { ClusterStatus, DrainSummary, PoolStatus } from '../report/status.ts';
import type { Readings } from './readings.ts';
import { labelOf, styleOf } from './render.ts';
import { paragraph, type Row, section } from './terminal.ts';

const BAR_LENGTH = 10;

export interface FleetStatus {
  version: 1;
  time: string;
  totals: Record<
    'clusters' | 'unreachable' | 'pools' | 'nodes' | 'ready' | 'pendingPods' | 'drains' | 'pauses',
    number
  >;
  clusters: ClusterStatus[];
  unreachable: Readings['unreachable'];
}

export function renderStatus({ time, totals, clusters, unreachable }: FleetStatus): string {
  const counts = [
    counted(totals.clusters, 'cluster') + (totals.unreachable > 0 ? ` (${totals.unreachable} unreachable)` : ''),
    counted(totals.pools, 'pool'),
    `${counted(totals.nodes, 'node')} (${totals.ready} Ready)`,
    counted(totals.pendingPods, 'pending pod'),
    counted(totals.drains, 'drain'),
    totals.pauses > 0 ? counted(totals.pauses, 'pause') : [],
  ];
  const drains = clusters.flatMap(({ id, drains }) =>
    drains.map((drain) => section(drainHeading(id, drain), drainRows(drain))),
  );
  return [
    paragraph(`${counts.flat().join(', ')}, at ${time.slice(0, 19)}Z`, 'bold'),
    ...unreachable.map(({ cluster, error }) =>
      section(cluster, [{ label: '! unreachable', text: error, style: 'red' }]),
    ),
    ...clusters.map((cluster) => section(`${cluster.id} (${cluster.mode})`, clusterRows(cluster, time))),
    ...drains,
  ].join('\n\n');
}

function clusterRows({ pauses, problems, pools, workloads }: ClusterStatus, time: string): Row[] {
  return [
    ...pauses.map(({ pool, workload, covers, since, note }): Row => {
      const what = `${pool ?? workload ?? 'the cluster'}${covers === 'interruptions' ? ', with its interruptions' : ''}`;
      return {
        label: covers === 'released' ? '! released' : '! paused',
        text: `${what}, for ${between(since, time)}${note ? `: ${note}` : ''}`,
        style: 'yellow',
      };
    }),
    ...problems.map(
      (entry): Row => ({ label: labelOf(entry), text: withMachine(entry, explainWithFix(entry)), style: 'red' }),
    ),
    ...pools.flatMap((pool) => poolRows(pool, time)),
    ...workloads.flatMap(({ name, replicas, decisions }): Row[] => [
      { label: `workload ${name}`, text: replicas === undefined ? '' : counted(replicas, 'replica'), style: 'bold' },
      ...decisions.map(decisionRow),
    ]),
  ];
}

function poolRows(
  { name, nodes, ready, desired, min, max, requested, backoff, lastChange, decisions }: PoolStatus,
  time: string,
): Row[] {
  const size = `${counted(nodes, 'node')}${ready < nodes ? ` (${ready} Ready)` : ''}${desired === undefined ? '' : `, desired ${desired} (${min} to ${max})`}`;
  return [
    { label: name, text: `cpu ${bar(requested.cpu)}  memory ${bar(requested.memory)}  ${size}`, style: 'bold' },
    ...(backoff
      ? [{ label: '  backoff', text: `${between(time, backoff.until)} more: ${backoff.cause}`, style: 'red' } as const]
      : []),
    ...(lastChange ? [{ label: '  last', text: `${between(lastChange.at, time)} ago, ${lastChange.text}` }] : []),
    ...decisions.filter(({ reason }) => reason !== 'backing-off').map(decisionRow),
  ];
}

function decisionRow(entry: Entry): Row {
  const isPlain = entry.action === 'hold' && !entry.target && entry.status !== 'blocked';
  return {
    label: '  now',
    text: withMachine(entry, isPlain ? explainWithFix(entry) : `${labelOf(entry)}: ${explainWithFix(entry)}`),
    style: styleOf(entry),
  };
}

function withMachine({ node, instanceId }: Entry, text: string): string {
  return [node ?? instanceId, text].filter(Boolean).join(': ');
}

function drainHeading(cluster: string, { pool, node }: DrainSummary): string {
  return [cluster, pool, node].filter(Boolean).join(' / ');
}

function describeTimeLeft({ secondsLeft, allowsGrace }: DrainSummary): string {
  if (secondsLeft === undefined) return 'no deadline';
  const length = lengthOf(Math.abs(secondsLeft));
  if (allowsGrace) return secondsLeft < 0 ? 'pods have their grace periods' : `budgets hold for ${length} more`;
  return `${length} ${secondsLeft < 0 ? 'past its deadline' : 'left'}`;
}

function drainRows(drain: DrainSummary): Row[] {
  const { phase, reasons, pods, blocked, waits } = drain;
  const left = describeTimeLeft(drain);
  return [
    { label: phase, text: `${reasons.join(', ')}; ${left}; ${counted(pods, 'pod')} on it`, style: 'yellow' },
    ...blocked.map(({ pod, by }): Row => ({ label: 'blocked', text: `${pod}: ${by}`, style: 'red' })),
    ...blocked.slice(0, 1).map(({ fix }) => ({ label: 'fix', text: `${fix}.` })),
    ...waits.map((entry) => ({
      label: entry.status === 'blocked' ? 'blocked' : 'waits',
      text: [entry.target, explainWithFix(entry)].filter(Boolean).join(': '),
      style: entry.status === 'blocked' ? ('red' as const) : undefined,
    })),
  ];
}

function bar(share: number): string {
  const filled = Math.min(BAR_LENGTH, Math.round(share * BAR_LENGTH));
  return `[${'#'.repeat(filled).padEnd(BAR_LENGTH, '.')}] ${`${Math.round(share * 100)}%`.padStart(3)}`;
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

function between(from: string, to: string): string {
  return lengthOf(Math.max(0, Math.round((Date.parse(to) - Date.parse(from)) / 1000)));
}

/** In its two largest units. */
function lengthOf(seconds: number): string {
  const parts = { d: seconds / 86_400, h: (seconds / 3600) % 24, m: (seconds / 60) % 60, s: seconds % 60 };
  const all = Object.entries(parts).map(([unit, amount]) => `${Math.floor(amount)}${unit}`);
  const first = all.findIndex((part) => !part.startsWith('0'));
  return first === -1 ? '0s' : all.slice(first, first + 2).join('');
}
