import { formatPercent } from '../../primitives/format.ts';
import { formatHourly, formatMonthly } from '../../report/cost.ts';
import type { NodesCost } from '../../report/cost-breakdown.ts';
import { formatCount, renderBar } from '../format.ts';
import { renderUnreachable } from '../render.ts';
import { type Row, renderParagraph, renderSection } from '../terminal.ts';
import {
  describeBlocker,
  describeEnd,
  describePriceUse,
  describeSavings,
  explainPrices,
  formatSettings,
  listAddedSettings,
} from './describe.ts';
import type { ClusterCost } from './estimate.ts';
import type { FleetCost } from './fleet.ts';

/** Of each list. The JSON has them whole. */
const MAX_ROWS = 15;

export function renderCost({ totals, clusters, unreachable, currency }: FleetCost): string {
  const fleet = totals.scenarios.map(({ name, hourly, saves }) => ({
    label: name,
    text: `${formatMonthly(hourly, currency)} a month, ${describeSavings(saves, totals.hourly, currency)}`,
  }));
  const heading = `${formatCount(clusters.length, 'cluster')}: ${describeTotal(totals, currency)}`;
  return [
    ...clusters.flatMap(renderCluster),
    ...unreachable.map(renderUnreachable),
    ...(clusters.length > 1 ? [renderSection(heading, totals.nodes > totals.unpricedNodes ? fleet : [])] : []),
  ].join('\n\n');
}

function describeTotal({ hourly, idle, nodes, unpricedNodes }: NodesCost, currency: string): string {
  if (nodes === unpricedNodes) return nodes === 0 ? 'no nodes' : `${formatCount(nodes, 'node')} without a price`;
  const amount = `${formatMonthly(hourly, currency)} a month (${formatHourly(hourly, currency)})`;
  const rest = unpricedNodes > 0 ? `, and ${formatCount(unpricedNodes, 'node')} without a price` : '';
  return `${amount} for ${formatCount(nodes - unpricedNodes, 'node')}, ${formatPercent(idle / (hourly || 1))} of it idle${rest}`;
}

function renderCluster(cluster: ClusterCost): string[] {
  const { id, hourly, idle, nodes, unpricedNodes, pools, namespaces, blockers, prices, notes, currency } = cluster;
  const width = formatMonthly(hourly, currency).length + 2;
  const formatAmount = (amount: number, isKnown = true): string =>
    (isKnown ? formatMonthly(amount, currency) : '?').padStart(width);
  const toShareRow = (label: string, amount: number, text: string, isKnown = true): Row => ({
    label,
    text: `${formatAmount(amount, isKnown)}  ${renderBar(amount / (hourly || 1))}  ${text}`,
  });
  const describeUnpriced = (count: number, where: string): string =>
    count > 0 ? `, ${count} ${where} without a price` : '';
  const sections: Record<string, Row[]> = {
    'By pool, a month': limit(pools, (pool) => {
      const isKnown = pool.nodes > pool.unpricedNodes;
      const use = isKnown ? `, ${formatPercent(pool.idle / (pool.hourly || 1))} idle` : '';
      const text = formatCount(pool.nodes, 'node') + describeUnpriced(pool.unpricedNodes, 'of them') + use;
      return toShareRow(pool.name, pool.hourly, text, isKnown);
    }),
    'By namespace, a month': [
      ...limit(namespaces, ({ name, hourly: amount, pods, unpricedPods }) =>
        toShareRow(
          name,
          amount,
          formatCount(pods, 'pod') + describeUnpriced(unpricedPods, 'on nodes'),
          pods > unpricedPods,
        ),
      ),
      ...(nodes > unpricedNodes ? [toShareRow('(idle)', idle, 'what no pod requests')] : []),
    ],
    'What it could cost, a month': renderScenarios(cluster),
    'What stands in the way of more, a month': limit(blockers, (blocker) => ({
      label: `up to ${formatMonthly(blocker.hourly, currency)}`,
      text: `${describeBlocker(blocker, currency)}${blocker.fix ? ` ${blocker.fix}.` : ''}`,
      style: 'yellow',
    })),
    'Prices used': limit(prices, (price) => ({
      label: price.instanceType,
      text: `${formatHourly(price.hourly, currency)} for ${formatCount(price.nodes, 'node')}: ${describePriceUse(price)}`,
    })),
  };
  return [
    renderParagraph(`${id}: ${describeTotal(cluster, currency)}`, 'bold'),
    ...Object.entries(sections).flatMap(([heading, rows]) => (rows.length > 0 ? renderSection(heading, rows) : [])),
    [...notes, ...explainPrices(cluster)].map((text) => renderParagraph(text)).join('\n'),
  ];
}

function renderScenarios(cluster: ClusterCost): Row[] {
  const [{ scenarios, hourly: before, unpricedNodes, currency }, added] = [cluster, listAddedSettings(cluster)];
  return scenarios.flatMap((scenario, index): Row[] => {
    const { name, hourly, saves = 0, lowerBound = 0, unavailable = '' } = scenario;
    if (hourly === undefined) return [{ label: name, text: `no figure: ${unavailable}`, style: 'dim' }];
    const figures = `${formatMonthly(hourly, currency)}, ${describeSavings(saves, before, currency)}. The lower bound is ${formatMonthly(lowerBound, currency)}.`;
    const lines = formatSettings(added[index]);
    return [
      {
        label: name,
        text: unpricedNodes > 0 && before + hourly === 0 ? 'no figure: its nodes have no price' : figures,
        style: 'green',
      },
      { label: '  ends with', text: describeEnd(scenario) },
      ...lines.map((text, line) => ({
        label: line === 0 ? '  to set' : '',
        text,
      })),
    ];
  });
}

function limit<Item>(items: Item[], toRow: (item: Item) => Row): Row[] {
  const rest =
    items.length > MAX_ROWS ? [{ label: '...', text: `${items.length - MAX_ROWS} more, which -o json lists` }] : [];
  return [...items.slice(0, MAX_ROWS).map(toRow), ...rest];
}
