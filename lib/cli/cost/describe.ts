// The sentences about cost that the terminal and the HTML report share.

import { Document, visit } from 'yaml';
import type { CostBlocker } from '../../cost/blockers.ts';
import type { Settings } from '../../cost/scenarios.ts';
import { sumBy, toCanonical } from '../../primitives/collections.ts';
import { formatPercent } from '../../primitives/format.ts';
import { formatMonthly, HOURS_A_MONTH } from '../../report/cost.ts';
import type { CostBreakdown } from '../../report/cost-breakdown.ts';
import { explainEntry } from '../../report/entries.ts';
import { formatCount } from '../format.ts';
import type { ClusterCost, ScenarioCost } from './estimate.ts';

const NAMED = 3;
const MAX_TYPES = 6;

const SOURCES = { aws: "AWS's price", discounted: "AWS's price less your discount", configured: 'your price' };

export function nameSome(names: string[]): string {
  if (names.length <= NAMED + 1) return names.join(', ');
  return `${names.slice(0, NAMED).join(', ')} and ${names.length - NAMED} others`;
}

export function describeSavings(saves: number, before: number, currency: string): string {
  if (saves === 0) return 'saves nothing';
  const share = before > 0 ? ` (${formatPercent(Math.abs(saves) / before)})` : '';
  return `${saves > 0 ? 'saves' : 'adds'} ${formatMonthly(saves, currency)}${share}`;
}

export function describeEnd({
  nodes = 0,
  unpricedNodes,
  instanceTypes = [],
  evictions = 0,
  isAtRest,
}: ScenarioCost): string {
  const named = instanceTypes.slice(0, MAX_TYPES).map(({ name, nodes: count }) => `${count} ${name}`);
  const others = sumBy(instanceTypes.slice(MAX_TYPES), (each) => each.nodes);
  const types = [...named, ...(others > 0 ? [`${others} of other types`] : [])].join(', ');
  const kinds = [types, unpricedNodes && `${unpricedNodes} without a price`].filter(Boolean).join('; ');
  const end = `${formatCount(nodes, 'node')}${kinds && ` (${kinds})`}, after ${formatCount(evictions, 'eviction')}`;
  return isAtRest ? end : `${end}, and not yet at rest`;
}

/** As lines for a cluster's entry in the configuration. */
export function formatSettings(settings: Settings | undefined): string[] {
  if (!settings) return ['# nothing, since it saves no more'];
  if (Object.keys(settings).length === 0) return ['# it is set already'];
  const document = new Document(settings);
  visit(document, {
    Map: (_key, node, path) => {
      node.flow = path.length > 1;
    },
  });
  return document.toString({ lineWidth: 0 }).trimEnd().split('\n');
}

/** For each scenario that saves more than those before it, the settings that they do not have. */
export function listAddedSettings({ scenarios, hourly: now, nodes }: ClusterCost): (Settings | undefined)[] {
  let best: Partial<ScenarioCost> = { hourly: now, nodes };
  return scenarios.map((scenario) => {
    const { settings, hourly = 0, nodes: count = 0 } = scenario;
    const { settings: before = {}, hourly: lowest = 0, nodes: fewest = 0 } = best;
    // Without prices, only the number of nodes tells.
    if (!settings || hourly > lowest || (hourly === lowest && count >= fewest)) return undefined;
    best = scenario;
    const isNew = (value: unknown, old: unknown[]): boolean =>
      value !== undefined && !old.some((each) => toCanonical(each) === toCanonical(value));
    const pools = settings.pools
      ?.filter((pool) => isNew(pool, before.pools ?? []))
      .map((pool) =>
        before.pools?.some(({ name }) => name === pool.name)
          ? { name: pool.name, instanceTypes: pool.instanceTypes }
          : pool,
      );
    return {
      ...(isNew(settings.mode, [before.mode]) && { mode: settings.mode }),
      ...(isNew(settings.scaling, [before.scaling]) && { scaling: settings.scaling }),
      ...(pools?.length && { pools }),
    };
  });
}

export function describeBlocker({ nodes, nodesHourly, pods, pools, ...why }: CostBlocker, currency: string): string {
  const kept = `${formatCount(nodes.length, 'node')}${pools.length > 0 ? ` of ${nameSome(pools)}` : ''}`;
  const cause = why.reason === 'left-as-it-is' ? why.detail : explainEntry(why);
  const [verb, blamed] = [nodes.length === 1 ? 'stays' : 'stay', pods.length > 0 ? ` for ${nameSome(pods)}` : ''];
  return `${kept}, at ${formatMonthly(nodesHourly, currency)} a month, ${verb}${blamed}: ${cause}.`;
}

export function describePriceUse({ capacityType, zone, os, source }: CostBreakdown['prices'][number]): string {
  return [capacityType === 'spot' ? 'spot' : 'on demand', zone, os && 'Windows', SOURCES[source]]
    .filter(Boolean)
    .join(', ');
}

export function explainPrices({ time, currency, unpriced, priceFailures }: ClusterCost): string[] {
  const names = unpriced.map(({ node, instanceType }) => (instanceType ? `${node} (${instanceType})` : node));
  return [
    `Prices are in ${currency}, as of ${time.slice(0, 16)}Z, for the instances alone. A month is ${HOURS_A_MONTH} hours. Savings Plans and reservations count only as far as "prices" gives them.`,
    ...(names.length > 0
      ? [`No figure includes the ${formatCount(names.length, 'node')} without a price: ${nameSome(names)}.`]
      : []),
    ...priceFailures.map((failure) => `Some prices could not be read: ${failure.replace(/\.$/, '')}.`),
  ];
}
