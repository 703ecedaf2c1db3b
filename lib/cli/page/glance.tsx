import { least } from 'd3-array';
import type { VNode } from 'preact';
import { describeModes } from '../../config/jobs.ts';
import { sumBy } from '../../primitives/collections.ts';
import { formatPercent } from '../../primitives/format.ts';
import { formatHourly, formatMonthly } from '../../report/cost.ts';
import { formatCount } from '../format.ts';
import type { Contents } from './contents.ts';
import { formatNumber, Missing, Section, Table } from './parts.tsx';

const UNKNOWN = 'unknown';

export function Glance({ cost, clusters }: Contents): VNode {
  const { totals, currency, unreachable } = cost;
  const { hourly, idle, unpricedNodes } = totals;
  const [nodes, ready] = [sumBy(clusters, ({ status }) => status.nodes), sumBy(clusters, ({ status }) => status.ready)];
  const [pending, blocked] = [
    sumBy(clusters, ({ status }) => status.pendingPods),
    sumBy(clusters, (each) => each.blocked.length),
  ];
  const isPriced = totals.nodes > unpricedNodes;
  const best = isPriced ? least(totals.scenarios, (each) => each.hourly) : undefined;
  const isCutShort = cost.clusters.some(({ scenarios }) => scenarios.some(({ isTimedOut }) => isTimedOut));
  const unpriced = `${formatCount(unpricedNodes, 'node')} without a price`;
  return (
    <Section id="glance">
      <dl class="figures">
        <Figure
          name="Nodes"
          value={formatNumber(nodes)}
          more={`${ready === nodes ? 'all' : formatNumber(ready)} Ready${pending > 0 ? `, ${formatCount(pending, 'pod')} pending` : ''}`}
        />
        <Figure
          name="Cost a month"
          value={isPriced ? formatMonthly(hourly, currency) : UNKNOWN}
          more={[isPriced && formatHourly(hourly, currency), unpricedNodes > 0 && unpriced]
            .filter(Boolean)
            .join(', and ')}
        />
        <Figure
          name="Idle"
          value={isPriced ? formatPercent(idle / (hourly || 1)) : UNKNOWN}
          more={isPriced ? `${formatMonthly(idle, currency)} a month` : ''}
        />
        <Figure
          name={isCutShort ? 'Could save at least' : 'Could save'}
          tone={best && best.saves > 0 ? 'good' : undefined}
          value={best ? formatMonthly(Math.max(0, best.saves), currency) : UNKNOWN}
          more={best && best.saves > 0 ? `a month (${formatPercent(best.saves / hourly)}), with ${best.name}` : ''}
        />
        <Figure
          name="Blocked now"
          tone={blocked > 0 ? 'bad' : undefined}
          value={clusters.length > 0 ? formatNumber(blocked) : UNKNOWN}
          more={`${formatCount(
            sumBy(clusters, ({ status }) => status.drains.length),
            'drain',
          )} under way`}
        />
      </dl>
      {unreachable.map(({ cluster, error }) => (
        <Missing what={`${cluster} could not be read, and is in no figure`} why={error} />
      ))}
      {clusters.length > 1 && <Clusters cost={cost} clusters={clusters} />}
    </Section>
  );
}

function Figure({
  name,
  value,
  more,
  tone,
}: Record<'name' | 'value' | 'more', string> & { tone?: string | undefined }): VNode {
  return (
    <div class="card">
      <dt>{name}</dt>
      <dd class={`value ${tone ?? ''}`}>{value}</dd>
      <dd class="note">{more}</dd>
    </div>
  );
}

function Clusters({ cost, clusters }: Pick<Contents, 'cost' | 'clusters'>): VNode {
  const rows = clusters.map(({ status, blocked }, index) => {
    const { hourly = 0, nodes, unpricedNodes, scenarios = [] } = cost.clusters[index] ?? {};
    const format = (amount: number | undefined): string =>
      amount === undefined || (nodes && nodes === unpricedNodes) ? UNKNOWN : formatMonthly(amount, cost.currency);
    const cheapest = least(scenarios.flatMap((each) => each.hourly ?? []));
    return [
      status.id,
      describeModes(status),
      status.nodes,
      status.pendingPods,
      blocked.length,
      format(hourly),
      format(cheapest),
    ];
  });
  return (
    <div class="card">
      <Table
        columns={['Cluster', 'Mode', 'Nodes#', 'Pending pods#', 'Blocked#', 'Cost a month#', 'Could cost#']}
        rows={rows}
      />
    </div>
  );
}
