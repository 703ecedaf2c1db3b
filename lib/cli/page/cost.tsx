import type { VNode } from 'preact';
import { sumBy } from '../../primitives/collections.ts';
import { formatPercent } from '../../primitives/format.ts';
import { formatHourly, formatMonthly } from '../../report/cost.ts';
import { describeBlocker, describePriceUse, explainPrices } from '../cost/describe.ts';
import type { ClusterCost } from '../cost/estimate.ts';
import type { FleetCost } from '../cost/fleet.ts';
import { type Bar, Bars } from './bars.tsx';
import { Legend } from './chart.tsx';
import { Card, Missing, Notes, Section, Table, toSentence } from './parts.tsx';
import { Savings } from './savings.tsx';

const MAX_BARS = 8;
const MAX_BLOCKERS = 20;

export function Cost({ clusters }: FleetCost): VNode {
  return (
    <Section id="cost">
      {clusters.map((cluster) => (
        <>
          {clusters.length > 1 && <h3>{cluster.id}</h3>}
          {cluster.nodes > cluster.unpricedNodes ? (
            <Amounts {...cluster} />
          ) : (
            <Missing what="No figures" why={cluster.nodes > 0 ? 'none of its nodes has a price' : 'it has no nodes'} />
          )}
          <Notes texts={[...(cluster.nodes > cluster.unpricedNodes ? cluster.notes : []), ...explainPrices(cluster)]} />
        </>
      ))}
    </Section>
  );
}

function Amounts(cluster: ClusterCost): VNode {
  const { pools, namespaces, idle, blockers, prices, currency } = cluster;
  const toBar = ({ name, hourly, idle: unused = 0 }: Amount): Bar => ({
    name,
    figure:
      formatMonthly(hourly, currency) +
      (unused > 0 && unused < hourly ? `, ${formatPercent(unused / hourly)} idle` : ''),
    parts: [
      ['requested', hourly - unused],
      ['idle', unused],
    ],
  });
  const legend = (
    <Legend
      items={[
        ['requested', 'requested by pods'],
        ['idle', 'idle'],
      ]}
    />
  );
  return (
    <>
      <div class="pair">
        <Savings {...cluster} />
      </div>
      <div class="pair">
        <Card title="By pool, a month">
          <Bars label="Cost by pool" bars={foldRest(pools).map(toBar)} />
          {legend}
        </Card>
        <Card title="By namespace, a month">
          <Bars
            label="Cost by namespace"
            bars={[...foldRest(namespaces), { name: '(idle)', hourly: idle, idle }].map(toBar)}
          />
          {legend}
        </Card>
      </div>
      {blockers.length > 0 && (
        <Card title="What stands in the way of more">
          <Table
            columns={['A month, up to#', 'What', 'To do']}
            rows={blockers
              .slice(0, MAX_BLOCKERS)
              .map((each) => [
                formatMonthly(each.hourly, currency),
                describeBlocker(each, currency),
                each.fix && toSentence(each.fix),
              ])}
          />
          {blockers.length > MAX_BLOCKERS && <p class="note">"poolkeeper cost -o json" lists all {blockers.length}.</p>}
        </Card>
      )}
      <details class="card">
        <summary>
          <strong>Prices used</strong>
        </summary>
        <Table
          columns={['Type', 'Kind of price', 'Nodes#', 'Each#']}
          rows={prices.map((each) => [
            each.instanceType,
            describePriceUse(each),
            each.nodes,
            formatHourly(each.hourly, currency),
          ])}
        />
      </details>
    </>
  );
}

interface Amount {
  name: string;
  hourly: number;
  idle?: number;
}

function foldRest(all: Amount[]): Amount[] {
  const priced = all.filter(({ hourly }) => hourly > 0);
  if (priced.length <= MAX_BARS) return priced;
  const rest = priced.slice(MAX_BARS - 1);
  const [hourly, idle] = [sumBy(rest, (each) => each.hourly), sumBy(rest, (each) => each.idle ?? 0)];
  return [...priced.slice(0, MAX_BARS - 1), { name: `(${rest.length} others)`, hourly, idle }];
}
